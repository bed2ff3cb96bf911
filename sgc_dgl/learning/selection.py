"""Comparing models on held-out nodes: calibration, a paired test, and greedy ensemble selection.

Accuracy on a few hundred nodes moves by a point or two by chance, and a search would chase that. So models are ranked
by squared error, which also sees how near each miss was. Probabilities are calibrated first, or else a strongly
regularised model would lose just for being modest.
"""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from sgc_dgl.learning.folds import Labels
from sgc_dgl.learning.metrics import RANKING_METRICS
from sgc_dgl.learning.objective import Objective

SPREADS = (0.25, 0.5, 0.75, 1.0, 1.4, 2.0, 2.8, 4.0, 6.0, 9.0)  # Root mean squares to try for the logits.
PRIOR_CORRECTIONS = (0.0, 0.5, 1.0, 2.0)
LOGIT_ADJUSTMENTS = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
CLEAR_LEAD = 1.5  # standard errors
PICKS = 10  # So a model has at least a tenth of the blend, or is left out.
FEW_NODES = 150  # On fewer, the best of many blends is often just the luckiest.


@dataclass(frozen=True)
class Calibration:
    """`gain * logits + shift`."""

    gain: float = 1.0
    shift: Tensor = field(default_factory=lambda: torch.zeros((), dtype=torch.float32))

    def apply(self, logits: Tensor) -> Tensor:
        return (logits * self.gain).add_(self.shift.to(logits.device))


@dataclass(frozen=True)
class Blend:
    """A weighted mean of several models' calibrated logits, which is calibrated again."""

    shares: dict[str, float]
    calibration: Calibration = field(default_factory=Calibration)

    def apply(self, logits: Mapping[str, Tensor]) -> Tensor:
        return self.calibration.apply(sum(share * logits[name] for name, share in self.shares.items()))  # type: ignore[arg-type]


def calibrate(logits: Tensor, val: Labels, train: Labels | None = None) -> Calibration:
    """Choose a temperature for the (C, n) `logits` of `val`. Given `train`, also correct for its class shares."""
    if val.objective is Objective.REGRESSION or not val.size:
        return Calibration()
    centred = logits - logits.mean(0) if val.objective is Objective.MULTICLASS else logits
    spread = max(float(centred.square().mean().sqrt()), 1e-4)
    gain = min([*(wanted / spread for wanted in SPREADS), 1.0], key=lambda gain: (val.error(logits * gain), gain))
    if train is None or val.objective is Objective.MULTILABEL:
        return Calibration(gain)
    # Training sets often have as many nodes of each class, and graphs do not.
    logits = logits * gain
    shift = torch.log((val.mean(logits.softmax(0)) + 1e-3) / (train.mean() + 1e-3))
    return Calibration(gain, shift * min(PRIOR_CORRECTIONS, key=lambda size: val.error(logits + size * shift)))


def calibrated_error(logits: Tensor, val: Labels) -> float:
    return val.error(calibrate(logits, val).apply(logits))


def is_clearly_better(logits: Tensor, rival: Tensor, val: Labels) -> bool:
    """Tell whether `logits` leads `rival` by more than chance would explain."""
    leads = val.errors(rival) - val.errors(logits)
    return val.size > 1 and bool(leads.mean() > CLEAR_LEAD * leads.std() / val.size**0.5)


def select_blend(logits: Mapping[str, Tensor], val: Labels, metric: str, slack: float = 0.0) -> Blend:
    """The best blend of calibrated `logits` (Caruana et al., ICML 2004).

    A blend of fewer picks is preferred if its error is within the share `slack` of the best. The first model stays
    alone unless it is clearly beaten, where nodes are few, and for numbers, which only a linear model extrapolates.
    """
    first = next(iter(logits))
    blend = Blend(_greedy_shares(logits, val, metric, slack))
    prefers_first = val.size < FEW_NODES or val.objective is Objective.REGRESSION
    if prefers_first and not is_clearly_better(blend.apply(logits), logits[first], val):
        blend = Blend({first: 1.0})
    if len(blend.shares) > 1:
        blend = Blend(blend.shares, calibrate(blend.apply(logits), val))
    if metric == "macro_f1" and val.size:
        blend = Blend(blend.shares, Calibration(blend.calibration.gain, _logit_adjustment(blend.apply(logits), val)))
    return blend


def _greedy_shares(logits: Mapping[str, Tensor], val: Labels, metric: str, slack: float) -> dict[str, float]:
    """Add one model at a time, perhaps the same again, and keep the best of the sets on the way."""
    picks, costs = [], []
    total = torch.zeros_like(val.targets)
    for count in range(1, PICKS + 1 if len(logits) > 1 else 2):
        cost_with = {name: _cost((total + own) / count, val, metric) for name, own in logits.items()}
        picks.append(min(cost_with, key=cost_with.__getitem__))
        costs.append(cost_with[picks[-1]])
        total += logits[picks[-1]]
    good_enough = min(costs) + slack * val.error(total / len(picks))
    kept = picks[: int(np.argmax(np.array(costs) <= good_enough)) + 1]
    return {name: count / len(kept) for name, count in Counter(kept).most_common()}


def _cost(logits: Tensor, val: Labels, metric: str) -> float:
    """The squared error, less the metric where that ranks two classes. Other metrics are too coarse to steer by."""
    ranks_two = metric in RANKING_METRICS and len(logits) <= 2
    ranking = val.score(metric, val.objective.predictions(logits)) if ranks_two else math.nan
    return val.error(logits) - (0 if math.isnan(ranking) else ranking)


def _logit_adjustment(logits: Tensor, val: Labels) -> Tensor:
    """The shift, some way towards making all classes equally common, that gives the best macro-F1."""
    predictions = val.objective.predictions
    shares = val.mean(predictions(logits)).clamp(1e-4, 1 - 1e-4)
    rarity = -shares.log() if val.objective is Objective.MULTICLASS else -shares.logit()
    return rarity * max(LOGIT_ADJUSTMENTS, key=lambda size: val.score("macro_f1", predictions(logits + size * rarity)))
