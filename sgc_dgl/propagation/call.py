"""A checked call, and the one way in which all calls run: along a `Route`."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import torch
from torch import Tensor

from sgc_dgl.graph import Operator, Route, route_to
from sgc_dgl.kernels import choose_backend
from sgc_dgl.kernels.horner import Hop, horner
from sgc_dgl.kernels.matrix import summed_dtype
from sgc_dgl.propagation import autograd
from sgc_dgl.propagation.autograd import ONE_HOP, Weights
from sgc_dgl.propagation.features import Features, Reader, dense_rows
from sgc_dgl.propagation.projection import select_rows
from sgc_dgl.torch_internals import is_traced

Result: TypeAlias = Any
"""A tensor, or for a dict of features a dict of them. It is not a union, so that callers need not narrow it."""


@dataclass
class Call:
    """`operator` on `feat`, for the rows `nodes` or down the chain `blocks`."""

    operator: Operator
    feat: Features
    nodes: Tensor | None = None
    blocks: Route | None = None
    outputs: dict[str, int] | None = None  # The rows of each node type, where the result is a dict.
    destinations: tuple[int, int] | None = None  # Between two types: the first destination's row, and their number.

    def route(self, k: int, width: int, ceiling: float = math.inf) -> Route:
        """The cheapest way to make k hops that are `width` wide. See `route_to`."""
        if self.blocks is not None:
            return self.blocks
        if is_traced():
            return Route(self.operator, self.nodes)  # type: ignore[arg-type]  # It stands for its matrix.
        example = self.feat.example
        matrix = self.operator.matrix(example.device, example.dtype)
        if self.nodes is None:
            return Route(matrix)
        return route_to(matrix, self.nodes, k, width, self.feat.reading_cost, ceiling)

    def propagate(self, weights: Weights, backend: str, reader: Reader = dense_rows) -> Tensor:
        """The filter, at the full width of the features."""
        route = self.route(len(weights) - 1, self.feat.example.shape[-1])
        return run_filter(route, self.feat.read(route.inputs, reader), weights, None, backend)

    def split(self, out: Tensor, dim: int = 0) -> Result:
        """Give the result the form that the features had."""
        if self.outputs is None:
            return out
        parts, first = {}, 0
        for node_type, count in self.outputs.items():
            parts[node_type], first = out.narrow(dim, first, count), first + count
        return parts


def run_filter(route: Route, x: Tensor, weights: Weights, bias: Tensor | None, backend: str) -> Tensor:
    """`sum_i weights[i] S^i x + bias` at the end of `route`, where `x` holds the route's inputs."""
    if x.ndim != 2:
        bias = None if bias is None else bias.expand(x.shape[1:]).flatten()
        out = run_filter(route, x.flatten(1), weights, bias, backend)
        return out.reshape(out.shape[0], *x.shape[1:])
    polynomial, summed = _polynomial(backend, x), summed_dtype(x.dtype)
    if isinstance(weights, Tensor):
        weights = weights.to(x.device, summed)
    if not route.chain and route.whole is not None:
        return select_rows(polynomial(route.whole, x, weights, bias), route.members)
    hops = [partial(polynomial, matrix, weights=ONE_HOP) for matrix in route.chain]
    if route.whole is None:
        own, inner = x.to(summed), None
        if hops and not isinstance(weights, Tensor):  # The first hop can scale, which saves a pass over the most rows.
            hops[0], inner = partial(polynomial, route.chain[0], weights=(0.0, weights[-1])), own
    else:
        assert route.members is not None
        inner = polynomial(route.whole, x, weights[len(hops) :]).index_select(0, route.members).to(summed)
        own = x.index_select(0, route.members[: route.chain[0].pattern.size]).to(summed)
    return horner(hops, own, weights, bias, inner).to(x.dtype)


def run_hops(route: Route, x: Tensor, k: int, backend: str) -> Tensor:
    """`x, S x, ..., S^k x` at the end of `route`, stacked. Each is what `run_filter` gives for that hop alone."""
    polynomial, flat = _polynomial(backend, x), x.flatten(1).to(summed_dtype(x.dtype))
    members, whole_hops = None if route.whole is None else route.members, k - len(route.chain)
    hops = _walk(partial(polynomial, route.whole, weights=ONE_HOP), flat, whole_hops)
    if is_traced():  # `vmap` cannot write a batched hop into a tensor that is not batched.
        stacked = torch.stack([select_rows(one, members).to(x.dtype) for one in hops])
    else:
        stacked = x.new_empty(whole_hops + 1, len(x if members is None else members), flat.shape[1])
        for index, hop in enumerate(hops):
            stacked[index] = select_rows(hop, members)
    for matrix in route.chain:
        further = [polynomial(matrix, nearer, ONE_HOP) for nearer in stacked]
        stacked = torch.stack([stacked[0, : matrix.pattern.size], *further])
    return stacked.reshape(*stacked.shape[:2], *x.shape[1:])


def _walk(hop: Hop, x: Tensor, count: int) -> Iterator[Tensor]:
    yield x
    for _ in range(count):
        x = hop(x)
        yield x


def _polynomial(backend: str, x: Tensor) -> Callable[..., Tensor]:
    if is_traced():
        from sgc_dgl.propagation import traced

        return partial(traced.polynomial, backend)
    return partial(autograd.polynomial, choose_backend(backend, x.device))
