"""How good a model's scores on held-out nodes are.

Accuracy on a few hundred nodes moves by a point or two by chance, and a search would chase that. So models are ranked
by the squared error of their predictions, which for chances is the Brier score, and also sees how near each miss was.
Chances are calibrated first, or else a strongly regularised model would lose just for being modest.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from sgc_dgl.learning.folds import Labelled
from sgc_dgl.learning.objective import Objective

SPREADS = (0.25, 0.5, 0.75, 1.0, 1.4, 2.0, 2.8, 4.0, 6.0, 9.0)  # Root mean squares to try for the logits.
LEANS = (0.0, 0.5, 1.0, 2.0)
CLEAR_LEAD = 1.5  # standard errors


class Calibration(NamedTuple):
    """`gain * scores + shift`, and the error that is left."""

    error: float
    gain: float = 1.0
    shift: Tensor | float = 0.0

    def apply(self, scores: Tensor) -> Tensor:
        return (scores * self.gain).add_(torch.as_tensor(self.shift, device=scores.device))


def node_errors(scores: Tensor, val: Labelled, objective: Objective) -> Tensor:
    """Each node's part of the weighted mean squared error."""
    shares = val.weights / val.weights.sum(1, keepdim=True)
    return objective.predictions(scores).sub_(val.targets).square_().mul_(shares).sum(0)


def error(scores: Tensor, val: Labelled, objective: Objective) -> float:
    return float(node_errors(scores, val, objective).sum())


def is_clearly_better(scores: Tensor, rival: Tensor, val: Labelled, objective: Objective) -> bool:
    """Tell whether `scores` leads `rival` by more than chance would explain."""
    leads = node_errors(rival, val, objective) - node_errors(scores, val, objective)
    return val.size > 1 and bool(leads.mean() > CLEAR_LEAD * leads.std() / val.size**0.5)


def calibrate(scores: Tensor, val: Labelled, objective: Objective, train: Labelled | None = None) -> Calibration:
    """Calibrate the (C, n) `scores` of `val`. Without `train`, only the gain is chosen. With no nodes, all tie."""
    if objective is Objective.REGRESSION or not val.size:
        return Calibration(error(scores, val, objective))
    centred = scores - scores.mean(0) if objective is Objective.MULTICLASS else scores
    spread = max(float(centred.square().mean().sqrt()), 1e-4)
    gains = [wanted / spread for wanted in SPREADS] + [1.0]
    least, gain = min((error(scores * gain, val, objective), gain) for gain in gains)
    if train is None or objective is Objective.MULTILABEL:
        return Calibration(least, gain)

    # Training sets often have as many nodes of each class, and graphs do not. Lean towards the predicted shares.
    scores = scores * gain
    predicted = val._replace(targets=scores.softmax(0)).mean()
    shift = torch.log((predicted + 1e-3) / (train.mean() + 1e-3))
    least, lean = min((error(scores + lean * shift, val, objective), lean) for lean in LEANS)
    return Calibration(least, gain, lean * shift)
