"""What `fit` tells about a model: how well it did on held-out nodes, and what it relies on."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from sgc_dgl.learning.blending import Blend, Judge
from sgc_dgl.learning.objective import Objective
from sgc_dgl.tasks.nodes.ensemble import LINEAR, Ensemble
from sgc_dgl.tasks.nodes.features import FeatureReader
from sgc_dgl.tasks.nodes.heads.candidates import Reads, as_shares
from sgc_dgl.tasks.nodes.search import Search

CROSS_FIT_PARTS = 5
MAX_CROSS_FITTED = 1000  # With more held-out nodes, the choice among models flatters their score by very little.
PLAIN_METRICS = {Objective.MULTICLASS: "accuracy", Objective.MULTILABEL: "micro_f1", Objective.REGRESSION: "r2"}


class Report(NamedTuple):
    """The estimators' attributes of the same names."""

    metric: str
    validation_score: float
    validation_score_with_labels: float
    validation_score_without_graph: float
    scores_by_k: dict[int, float]
    column_importances: dict[str | int, float]
    label_copies: list[str]

    @classmethod
    def of(cls, search: Search, ensemble: Ensemble, reader: FeatureReader, label_copies: list[str]) -> "Report":
        judge = search.judge
        plain_judge = judge._replace(metric=PLAIN_METRICS[judge.objective])
        by_k = search.linear.val_scores_by_k
        with_labels = _validation_score(search, Reads.LABELS)
        return cls(
            metric=judge.metric,
            validation_score=_validation_score(search, Reads.HOPS) if reader.width else with_labels,
            validation_score_with_labels=with_labels,
            validation_score_without_graph=_validation_score(search, Reads.OWN) if reader.width else math.nan,
            scores_by_k={k: plain_judge.score(scores[:, : judge.val.size]) for k, scores in by_k.items()},
            column_importances=reader.shares_by_column(_importances(search, ensemble.without_labels).numpy()),
            label_copies=label_copies,
        )


def _validation_score(search: Search, reads: Reads) -> float:
    """The score on `val`. Without it, an estimate of the score on nodes that had no say in any choice."""
    judge, scores = search.judge, search.val_scores(reads)
    if not scores:
        return math.nan
    if search.labels.val.size or not CROSS_FIT_PARTS <= judge.val.size <= MAX_CROSS_FITTED:
        return judge.score(search.blended_scores(reads))
    trials = [
        each[:, : judge.val.size]
        for settings, each in search.linear.val_scores_by_trial.items()
        if reads is not Reads.OWN or not settings.k
    ]
    return judge.score(_cross_fitted(judge, scores, trials))


def _cross_fitted(judge: Judge, scores: dict[str, Tensor], linear_trials: list[Tensor]) -> Tensor:
    """Each part's scores from the linear trial and the blend that the other parts choose.

    The best of many models on a few nodes is partly the luckiest, and its score there would be far too high.
    """
    result = torch.empty_like(judge.val.targets)
    parts = torch.arange(judge.val.size, device=result.device) % CROSS_FIT_PARTS
    for part in range(CROSS_FIT_PARTS):
        is_voting = parts != part
        voters = judge._replace(val=judge.val.take(is_voting))
        if linear_trials:
            errors = [voters.error(trial[:, is_voting]) for trial in linear_trials]
            scores = scores | {LINEAR: linear_trials[errors.index(min(errors))]}
        blend = voters.blend({name: each[:, is_voting] for name, each in scores.items()})
        result[:, ~is_voting] = blend.apply(scores.__getitem__)[:, ~is_voting]
    return result


def _importances(search: Search, blend: Blend) -> Tensor:
    """(F,) each head's importances, weighted by its share of the blend."""
    linear = as_shares(search.linear.importances).cpu()
    total = 1e-6 * linear  # This ranks the columns even if no head of the blend has a use for any.
    for name, share in blend.shares.items():
        importances = linear if name == LINEAR else search.candidates[name].importances
        if importances is not None:
            total += share * importances
    return total
