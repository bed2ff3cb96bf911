"""How good a trial's predictions on the validation nodes are.

Accuracy on a few hundred nodes moves by a point or two by chance, and a search would chase that. So trials are ranked
by the Brier score, the squared error of the chances, which also sees how near each miss was. The chances are
calibrated first, or else a strongly regularised model would lose just for being modest.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from sgc_dgl.learning.linear import Linear, probabilities
from sgc_dgl.tasks.node_classifier.labels import Labelled

SPREADS = (0.25, 0.5, 0.75, 1.0, 1.4, 2.0, 2.8, 4.0, 6.0, 9.0)  # Root mean squares to try for the logits.
SHIFTS = (0.0, 0.5, 1.0, 2.0)


class Score(NamedTuple):
    error: float
    accuracy: float  # Micro-F1 for multi-label targets.
    gain: float
    shift: Tensor | float

    def calibrate(self, fit: Linear) -> Linear:
        return Linear(fit.weight * self.gain, fit.bias * self.gain + self.shift)


def score(logits: Tensor, val: Labelled, train: Labelled, multilabel: bool) -> Score:
    """Calibrate the (C, n) `logits` of the `val` nodes, and score them. With no such nodes, all trials tie."""
    if not len(val.nodes):
        return Score(0.0, math.nan, 1.0, 0.0)
    weights = val.weights / val.weights.sum(1, keepdim=True)

    def brier(candidate: Tensor) -> float:
        return float(probabilities(candidate, multilabel).sub_(val.targets).square_().mul_(weights).sum())

    spread = max(float((logits if multilabel else logits - logits.mean(0)).square().mean().sqrt()), 1e-4)
    error, gain = min((brier(logits * (wanted / spread)), wanted / spread) for wanted in SPREADS)
    logits = logits * gain
    if multilabel:
        found, claimed = ((logits > 0) * val.targets * weights).sum(), (((logits > 0) + val.targets) * weights).sum()
        return Score(error, float(2 * found / claimed.clamp_min(1e-30)), gain, 0.0)

    # Training sets often have as many nodes of each class, and graphs do not. Lean towards the predicted shares.
    taught = (train.targets * train.weights).sum(1, keepdim=True) / train.weights.sum()
    predicted = (logits.softmax(0) * weights).sum(1, keepdim=True)
    lean = torch.log((predicted + 1e-3) / (taught + 1e-3))
    error, shift = min((brier(logits + shift * lean), shift) for shift in SHIFTS)
    right = val.targets.gather(0, (logits + shift * lean).max(0, keepdim=True).indices)
    return Score(error, float((right * val.weights).double().sum() / val.weights.double().sum()), gain, shift * lean)
