"""A weighted mean of several models' scores, chosen greedily on held-out nodes (Caruana et al., ICML 2004)."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sgc_dgl.learning import metrics
from sgc_dgl.learning.calibration import calibrate, error, is_clearly_better
from sgc_dgl.learning.folds import Labelled
from sgc_dgl.learning.objective import Objective

PICKS = 10  # So a model has at least a tenth of the blend, or is left out.
FEW_NODES = 150  # On fewer, the best of many blends is often just the luckiest.
TILTS = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)


class Blend(NamedTuple):
    """`gain * sum_m shares[m] * scores[m] + shift`."""

    shares: dict[str, float]
    gain: float = 1.0
    shift: Tensor | float = 0.0

    def apply(self, scores_of: Callable[[str], Tensor]) -> Tensor:
        """Ask for one model's scores at a time, so that only two sets are ever held."""
        (first, first_share), *others = self.shares.items()
        total = scores_of(first) * (self.gain * first_share)
        for name, share in others:
            total.add_(scores_of(name), alpha=self.gain * share)
        return total.add_(torch.as_tensor(self.shift, device=total.device))


class Judge(NamedTuple):
    """Held-out nodes, and what is asked of the scores that models give them."""

    val: Labelled
    objective: Objective
    metric: str
    slack: float = 0.0  # A blend of fewer picks is preferred if its error is within this share of the best.

    def error(self, scores: Tensor) -> float:
        return error(scores, self.val, self.objective)

    def score(self, scores: Tensor) -> float:
        """The figure in `metric`."""
        targets, weights = self.val.targets, self.val.weights
        if self.objective is Objective.MULTICLASS:
            truth = torch.where(targets.any(0), targets.argmax(0), -1)
        else:
            truth = targets.T
        node_weights = weights[0].double().cpu().numpy() if len(weights) == 1 else None
        predictions = self.objective.predictions(scores).T
        return metrics.score(self.metric, truth.cpu().numpy(), predictions.cpu().numpy(), node_weights)

    def blend(self, scores: Mapping[str, Tensor]) -> Blend:
        """The best blend of calibrated (C, n) `scores`. On few nodes, the first model stays unless clearly beaten."""
        blend = Blend(self._shares(scores))
        if len(blend.shares) > 1:
            blend = blend._replace(gain=calibrate(blend.apply(scores.__getitem__), self.val, self.objective).gain)
        if self.metric == "macro_f1" and self.val.size:
            blend = blend._replace(shift=self._favour_for_rare_classes(blend.apply(scores.__getitem__)))
        return blend

    def _shares(self, scores: Mapping[str, Tensor]) -> dict[str, float]:
        """Add one model at a time, perhaps the same again, and keep the best of the sets on the way."""
        picks: list[str] = []
        costs = []
        total = torch.zeros_like(next(iter(scores.values())))
        for count in range(1, PICKS + 1 if len(scores) > 1 else 2):
            cost_with = {name: self._cost((total + own) / count) for name, own in scores.items()}
            picks.append(min(cost_with, key=cost_with.__getitem__))
            costs.append(cost_with[picks[-1]])
            total += scores[picks[-1]]
        good_enough = min(costs) + self.slack * self.error(total / len(picks))
        kept = picks[: int(np.argmax(np.array(costs) <= good_enough)) + 1]
        shares = {name: count / len(kept) for name, count in Counter(kept).most_common()}
        first = next(iter(scores))
        blended = Blend(shares).apply(scores.__getitem__)
        if self.val.size < FEW_NODES and not is_clearly_better(blended, scores[first], self.val, self.objective):
            return {first: 1.0}
        return shares

    def _cost(self, scores: Tensor) -> float:
        """The squared error, less the metric where that ranks two classes. Other metrics are too coarse to steer by."""
        ranking = self.score(scores) if self.metric in metrics.RANKING_METRICS and len(scores) <= 2 else math.nan
        return self.error(scores) - (0 if math.isnan(ranking) else ranking)

    def _favour_for_rare_classes(self, scores: Tensor) -> Tensor:
        """The shift, some way towards making all classes equally common, that gives the best score."""
        shares = self.val._replace(targets=self.objective.predictions(scores)).mean().clamp(1e-4, 1 - 1e-4)
        rarity = -shares.log() if self.objective is Objective.MULTICLASS else -shares.logit()
        return rarity * max(TILTS, key=lambda tilt: self.score(scores + tilt * rarity))
