"""How good a trial's predictions on the validation nodes are.

Accuracy on a few hundred nodes moves by a point or two by chance, and a search would chase that. So trials are ranked
by accuracy less the Brier score, which also sees how near each miss was. Chances are calibrated first, or else a
strongly regularised model would lose just for being modest.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from sgc_dgl.tasks.linear import Linear, probabilities
from sgc_dgl.tasks.node_classifier.labels import Labelled

SPREADS = (0.25, 0.5, 0.75, 1.0, 1.4, 2.0, 2.8, 4.0, 6.0, 9.0)
SHIFTS = (0.0, 0.5, 1.0, 2.0)


class Score(NamedTuple):
    merit: float
    accuracy: float  # Micro-F1 for multi-label targets.
    gain: float
    shift: Tensor | float

    def calibrate(self, fit: Linear) -> Linear:
        return Linear(fit.weight * self.gain, fit.bias * self.gain + self.shift)


def score(logits: Tensor, val: Labelled, train: Labelled, multilabel: bool) -> Score:
    """Calibrate (C, n) `logits` of the `val` nodes, and score them."""
    if not len(val.nodes):
        return Score(0.0, float("nan"), 1.0, 0.0)
    weights = val.weights / val.weights.sum(1, keepdim=True)

    def brier(candidates: Tensor) -> Tensor:
        return ((probabilities(candidates, multilabel) - val.targets).square_() * weights).sum((1, 2))

    spread = float((logits if multilabel else logits - logits.mean(0)).square().mean().sqrt())
    gains = logits.new_tensor(SPREADS) / max(spread, 1e-4)
    error, best = brier(gains[:, None, None] * logits).min(0)
    gain = float(gains[best])
    logits = logits * gain
    if multilabel:
        hits = (logits > 0) * val.targets * weights
        accuracy = float(2 * hits.sum() / (((logits > 0) + val.targets) * weights).sum().clamp_min(1e-30))
        return Score(-float(error), accuracy, gain, 0.0)

    taught = (train.targets * train.weights).sum(1) / train.weights.sum()
    predicted = (logits.softmax(0) * weights).sum(1)
    shifts = logits.new_tensor(SHIFTS)[:, None, None] * ((predicted + 1e-3) / (taught + 1e-3)).log()[:, None]
    error, best = brier(logits + shifts).min(0)
    accuracy = float((val.targets.gather(0, (logits + shifts[best]).max(0, keepdim=True).indices) * weights).sum())
    return Score(-float(error), accuracy, gain, shifts[best])
