"""One forward pass, `Y = (sum_i c[i] S^i X) W + b`, for the layers of either library."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from sgc_dgl.nn.cache import Cache
from sgc_dgl.nn.order import is_plain, projects_first
from sgc_dgl.propagation.autograd import Weights, is_learnt, keeps_own
from sgc_dgl.propagation.binding import Arguments, bind
from sgc_dgl.propagation.call import Call, Result, run_filter
from sgc_dgl.propagation.features import dense_rows
from sgc_dgl.propagation.guards import guarded
from sgc_dgl.propagation.projection import project, select_rows
from sgc_dgl.torch_internals import is_traced


class Parts(NamedTuple):
    """What a layer consists of at the time of a call."""

    hop_weights: Weights
    fc: nn.Linear
    cache: Cache | None = None
    norm: Callable[[Tensor], Tensor] | None = None
    columns: dict[str, slice] | None = None  # Where each node type has a W of its own, its columns of `fc.weight`.
    backend: str = "auto"


def forward(given: Arguments, parts: Parts) -> Result:
    """Apply the filter and the linear map, in the order that costs less."""
    return guarded(_forward, given, parts, caches=parts.cache is not None)


def propagate(given: Arguments, parts: Parts) -> Result:
    """Apply the filter alone."""
    return guarded(_propagate, given, parts)


def linear(fc: nn.Linear, hidden: Tensor) -> Tensor:
    """Apply `fc` with the fast kernel."""
    return project(hidden, fc.weight, fc.bias) if is_plain(fc) else fc(hidden)


def _propagate(given: Arguments, parts: Parts) -> Result:
    call = bind(given, len(parts.hop_weights) - 1, keeps_own(parts.hop_weights))
    return call.split(call.propagate(parts.hop_weights, parts.backend, partial(_widen, parts)))


def _forward(given: Arguments, parts: Parts) -> Result:
    fc, weights = parts.fc, parts.hop_weights
    k = len(weights) - 1
    call = bind(given, k, keeps_own(weights))
    flows_back = _needs_grad(call, weights)
    cache = None if flows_back or call.blocks is not None or is_traced() else parts.cache
    if cache is not None or parts.norm is not None:
        return call.split(linear(fc, _normed(call, parts, cache)))
    route = call.route(k, min(call.feat.example.shape[-1], fc.out_features))
    if is_plain(fc) and (parts.columns or projects_first(fc, call, route, k, flows_back)):
        projected = call.feat.read(route.inputs, partial(_project, parts))
        return call.split(run_filter(route, projected, weights, fc.bias, parts.backend))
    hidden = run_filter(route, call.feat.read(route.inputs, partial(_widen, parts)), weights, None, parts.backend)
    return call.split(linear(fc, hidden))


def _normed(call: Call, parts: Parts, cache: Cache | None) -> Tensor:
    """Propagate for all nodes, which the cache keeps and `norm` may mix, and only then pick the wanted rows."""
    weights, nodes = parts.hop_weights, call.nodes
    compute = partial(
        Call(call.operator, call.feat, blocks=call.blocks).propagate, weights, parts.backend, partial(_widen, parts)
    )
    if cache is None:
        hidden = compute()
    else:
        settings = weights.tolist() if isinstance(weights, Tensor) else weights, parts.backend
        hidden = cache.get(call.operator, call.feat, settings, compute)
    if call.destinations is not None and nodes is not None:
        first, count = call.destinations
        hidden, nodes = hidden.narrow(0, first, count), nodes - first
    if parts.norm is not None:
        hidden = parts.norm(hidden if cache is None else hidden.clone())  # `norm` may work in place.
    return select_rows(hidden, nodes)


def _project(parts: Parts, feat: Tensor, rows: Tensor | None, node_type: str | None) -> Tensor:
    columns = _columns_of(parts, feat, node_type)
    return project(feat, parts.fc.weight if columns is None else parts.fc.weight[:, columns], None, rows)


def _widen(parts: Parts, feat: Tensor, rows: Tensor | None, node_type: str | None) -> Tensor:
    """Put a type's features in its own columns, with zeros in the others'."""
    columns, hidden = _columns_of(parts, feat, node_type), dense_rows(feat, rows, node_type)
    if columns is None:
        return hidden
    return nn.functional.pad(hidden, (columns.start, parts.fc.in_features - columns.stop))


def _columns_of(parts: Parts, feat: Tensor, node_type: str | None) -> slice | None:
    if parts.columns is None:
        return None
    if node_type not in parts.columns:
        found = "a tensor" if node_type is None else f"given for {node_type!r}"
        raise ValueError(f"feat must be a dict with keys from in_feats, {list(parts.columns)}, but is {found}.")
    columns = parts.columns[node_type]
    if feat.shape[-1] != columns.stop - columns.start:
        expected = columns.stop - columns.start
        raise ValueError(f"feat[{node_type!r}] is {feat.shape[-1]} wide, but in_feats gives it {expected}.")
    return columns


def _needs_grad(call: Call, weights: Weights) -> bool:
    """Whether a gradient must flow back through the hops, on whichever side of W they are."""
    if not torch.is_grad_enabled():
        return False
    return is_learnt(weights) or call.operator.needs_grad or any(map(is_learnt, call.feat.parts.values()))
