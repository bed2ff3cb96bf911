"""What `fit` tells about a model: how well it did on held-out nodes, and which columns it relies on."""

from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from numpy.typing import NDArray
from torch import Tensor

from sgc_dgl.learning.folds import Labels
from sgc_dgl.learning.matrix import FeatureMatrix
from sgc_dgl.learning.selection import select_blend
from sgc_dgl.tasks.nodes.data import Inputs, Problem
from sgc_dgl.tasks.nodes.graph import GraphViews
from sgc_dgl.tasks.nodes.heads import LinearSSGC
from sgc_dgl.tasks.nodes.model import Ensemble
from sgc_dgl.tasks.nodes.search import Search

CROSS_FIT_PARTS = 5
MAX_CROSS_FITTED = 1000  # With more held-out nodes, the choice among models flatters their score by very little.
MAX_PERMUTED = 2000  # The held-out nodes on which importances are measured.
SIGNIFICANT = 2  # standard errors


def validation_predictions(search: Search, ensemble: Ensemble, inputs: Inputs) -> Tensor | None:
    """What the blend on `inputs` predicts for the held-out nodes. None if no head reads so little."""
    problem, logits = search.problem, search.candidates(inputs)
    val, (train, _) = problem.val, problem.folds[0]
    if not logits:
        return None
    has_val = train.size == problem.train.size
    if has_val and inputs is Inputs.HOPS:
        return val.objective.predictions(ensemble.without_labels.apply(logits))
    if has_val and inputs is Inputs.LABELS:
        return ensemble.combine(logits, ensemble.data(problem.data.graph, problem.data.matrix, val.nodes), train)
    if has_val or not CROSS_FIT_PARTS <= val.size <= MAX_CROSS_FITTED:
        return val.objective.predictions(search.blend(inputs).apply(logits))
    trials = search.linear_outcome.logits_by_trial
    allowed = [each for settings, each in trials.items() if inputs is not Inputs.OWN or not settings.k]
    return val.objective.predictions(_cross_fitted(val, logits, allowed, search.metric))


def _cross_fitted(val: Labels, logits: dict[str, Tensor], linear_trials: list[Tensor], metric: str) -> Tensor:
    """Each part's logits from the linear trial and the blend that the other parts choose.

    The best of many models on a few nodes is partly the luckiest, and its score there would be far too high.
    """
    result = torch.empty_like(val.targets)
    parts = torch.arange(val.size, device=result.device) % CROSS_FIT_PARTS
    for part in range(CROSS_FIT_PARTS):
        is_voting = parts != part
        voters = val.take(is_voting)
        if linear_trials:
            logits = logits | {LinearSSGC.key: min(linear_trials, key=lambda trial: voters.error(trial[:, is_voting]))}
        blend = select_blend({title: each[:, is_voting] for title, each in logits.items()}, voters, metric)
        result[:, ~is_voting] = blend.apply(logits)[:, ~is_voting]
    return result


class Importances(NamedTuple):
    shares: dict[str | int, float]  # of each column, the largest first
    unimportant: list[str | int]  # The columns that were permuted, with no clear effect.


def column_importances(search: Search, ensemble: Ensemble, columns: dict[str | int, NDArray]) -> Importances:
    """`columns` has the places of each column's outputs in the matrix.

    A column's importance is the rise in the held-out error when it is permuted. Of many columns, or with nothing held
    out, it is the variance that the column gives the linear model's logits.
    """
    variances, unimportant = search.linear_outcome.variances.cpu().numpy(), []
    sizes = np.array([variances[outputs].sum() for outputs in columns.values()], np.float64)
    if 1 < len(columns) <= search.problem.budget.max_named_columns and search.problem.val.size > 1:
        rises = _rises_when_permuted(search.problem, ensemble, list(columns.values()))
        means, standard_errors = rises.mean(1), rises.std(1) / rises.shape[1] ** 0.5
        sizes = means.clip(min=0) if (means > 0).any() else sizes
        unimportant = list(compress(columns, means <= SIGNIFICANT * standard_errors))
    shares = zip(columns, (sizes / (sizes.sum() or 1)).tolist(), strict=True)
    return Importances(dict(sorted(shares, key=lambda pair: -pair[1])), unimportant)


def _rises_when_permuted(problem: Problem, ensemble: Ensemble, columns: list[NDArray]) -> NDArray:
    """(columns, n) what permuting each column adds to each held-out node's squared error."""
    graph, matrix, val = _neighbourhood(problem, problem.folds[0].val.at_most(MAX_PERMUTED))
    permuted = matrix[np.random.RandomState(problem.seed).permutation(matrix.shape[0])]

    def errors(outputs: NDArray) -> NDArray:
        is_permuted = np.isin(np.arange(matrix.shape[1]), outputs)
        if sp.issparse(matrix):
            mixed = sp.csr_array(matrix * ~is_permuted[None] + permuted * is_permuted[None])
            mixed.eliminate_zeros()
        else:
            mixed = np.where(is_permuted, permuted, matrix)
        predictions = ensemble.predict(ensemble.data(graph, mixed, val.nodes), None)
        problem.tick()
        return ((predictions - val.targets).square() * val.weights).sum(0).double().cpu().numpy()

    return np.array([errors(outputs) for outputs in columns]) - errors(np.empty(0))


def _neighbourhood(problem: Problem, val: Labels) -> tuple[GraphViews, FeatureMatrix, Labels]:
    """The whole graph or, of a large one, `val` with the nodes that are nearest to it."""
    graph, matrix, limit = problem.data.graph, problem.data.matrix, problem.budget.max_subgraph
    if graph.num_nodes <= limit:
        return graph, matrix, val
    val = val.at_most(max(100, int(limit / (1 + graph.given.num_edges / graph.num_nodes) ** 2)))
    is_val = val.targets.new_zeros(graph.num_nodes, 1).index_fill_(0, val.nodes, 1)
    nearness = graph.neighbours.mean(is_val, (1e6, 1e3, 1.0))[:, 0]
    nodes = nearness.topk(limit).indices.sort().values
    places = torch.full((graph.num_nodes,), -1, dtype=torch.int32).index_copy_(
        0, nodes.cpu(), torch.arange(limit, dtype=torch.int32)
    )
    source, target, weight, _ = graph.edges()
    pairs = torch.stack([places[source.cpu()], places[target.cpu()]])
    is_inside = (pairs >= 0).all(0)
    weight = None if weight is None else weight.cpu()[is_inside]
    subgraph = GraphViews(pairs[:, is_inside], weight, limit, graph.device, weight_unit=1.0)
    return subgraph, matrix[nodes.cpu().numpy()], replace(val, nodes=torch.searchsorted(nodes, val.nodes))
