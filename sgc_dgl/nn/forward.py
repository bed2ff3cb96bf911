"""One forward pass, `Y = (sum_i c[i] S^i X) W + b`, for the layers of either library."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from sgc_dgl.graph import Route
from sgc_dgl.nn.cache import Cache, Payoff
from sgc_dgl.nn.costs import Costs
from sgc_dgl.propagation.autograd import Weights, is_learnt, keeps_own
from sgc_dgl.propagation.binding import Arguments, bind
from sgc_dgl.propagation.call import Call, Result, run_filter
from sgc_dgl.propagation.features import dense_rows
from sgc_dgl.propagation.guards import guarded
from sgc_dgl.propagation.projection import project, select_rows
from sgc_dgl.torch_internals import has_hooks, is_traced


class Parts(NamedTuple):
    """What a layer consists of at the time of a call."""

    hop_weights: Weights
    fc: nn.Linear
    cache: Cache | None = None
    norm: Callable[[Tensor], Tensor] | None = None
    columns: dict[str, slice] | None = None  # Where each node type has a W of its own, its columns of `fc.weight`.
    backend: str = "auto"
    dropout: float = 0.0


def forward(given: Arguments, parts: Parts) -> Result:
    """Apply the filter and the linear map, in the way that costs least."""
    return guarded(_forward, given, parts, caches=parts.cache is not None)


def propagate(given: Arguments, parts: Parts) -> Result:
    """Apply the filter alone."""
    return guarded(_propagate, given, parts)


def linear(fc: nn.Linear, hidden: Tensor, rows: Tensor | None = None) -> Tensor:
    """Apply `fc` with the fast kernel, to all rows or to some."""
    return project(hidden, fc.weight, fc.bias, rows) if _is_plain(fc) else fc(select_rows(hidden, rows))


def _propagate(given: Arguments, parts: Parts) -> Result:
    call = bind(given, len(parts.hop_weights) - 1, keeps_own(parts.hop_weights))
    return call.split(call.propagate(parts.hop_weights, parts.backend, partial(_widen, parts)))


def _forward(given: Arguments, parts: Parts) -> Result:
    fc, weights = parts.fc, parts.hop_weights
    call = bind(given, len(weights) - 1, keeps_own(weights))
    call.feat.dropout = parts.dropout
    costs = Costs(call, fc, len(weights) - 1, _needs_grad(call, weights))
    hidden, route = _look_up(call, parts, costs, is_weighted=given.edge_weight is not None)
    if hidden is not None:
        return call.split(_finish(call, parts, hidden, is_kept=True))
    if parts.norm is not None:
        return call.split(_finish(call, parts, _propagate_all(call, parts), is_kept=False))
    route = route or _route(costs)
    if _is_plain(fc) and (parts.columns or costs.projects_first(route)):
        projected = call.feat.read(route.inputs, partial(_project, parts))
        return call.split(run_filter(route, projected, weights, fc.bias, parts.backend))
    hidden = run_filter(route, call.feat.read(route.inputs, partial(_widen, parts)), weights, None, parts.backend)
    return call.split(linear(fc, hidden))


def _look_up(call: Call, parts: Parts, costs: Costs, is_weighted: bool) -> tuple[Tensor | None, Route | None]:
    """The cached features, where those are the cheapest way, and the route if it took that to tell."""
    cache, weights, route = parts.cache, parts.hop_weights, None
    if cache is None or costs.flows_back or call.blocks is not None or is_traced():
        return None, None
    if not cache.is_worth_trying(call.operator):
        return None, None
    lookup, weighting = costs.lookup(), costs.weighting() if is_weighted else 0
    if call.nodes is not None and parts.norm is None and weighting < lookup:
        route = _route(costs, ceiling=lookup)
    uncached = weighting + costs.projecting_last(route)
    if parts.norm is None and _is_plain(parts.fc):
        uncached = min(uncached, weighting + costs.projecting_first(route))
    if uncached <= lookup:
        return None, route
    miss = lookup + weighting + costs.projecting_last()
    payoff = Payoff(hit=1 - lookup / uncached, miss=max(0, miss / uncached - 1))
    settings = weights.tolist() if isinstance(weights, Tensor) else weights, parts.backend
    return cache.get(call.operator, call.feat, settings, partial(_propagate_all, call, parts), payoff), route


def _route(costs: Costs, ceiling: float = math.inf) -> Route:
    return costs.call.route(costs.k, min(costs.call.feat.example.shape[-1], costs.fc.out_features), ceiling)


def _propagate_all(call: Call, parts: Parts) -> Tensor:
    """Propagate for all nodes, which the cache keeps and `norm` may mix."""
    for_all = Call(call.operator, call.feat, blocks=call.blocks)
    return for_all.propagate(parts.hop_weights, parts.backend, partial(_widen, parts))


def _finish(call: Call, parts: Parts, hidden: Tensor, is_kept: bool) -> Tensor:
    """From the propagated features of all nodes to the wanted rows of the result."""
    nodes = call.nodes
    if call.destinations is not None and nodes is not None:
        first, count = call.destinations
        hidden, nodes = hidden.narrow(0, first, count), nodes - first
    if parts.norm is not None:
        hidden = parts.norm(hidden.clone() if is_kept else hidden)  # `norm` may work in place.
    return linear(parts.fc, hidden, nodes)


def _is_plain(fc: nn.Module) -> bool:
    """Hooks, pruning and adapters act when `fc` is called, so only a plain one may be taken apart."""
    return type(fc) is nn.Linear and not (has_hooks(fc) or "forward" in fc.__dict__)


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
