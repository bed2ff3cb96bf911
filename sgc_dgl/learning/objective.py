"""The three kinds of target, and how a model's (C, n) logits become predictions of each."""

from enum import Enum

from torch import Tensor

from sgc_dgl.learning.losses import BinaryCrossEntropy, CrossEntropy, Loss, SquaredError


class Objective(str, Enum):
    MULTICLASS = "multiclass"  # One of C classes. The probabilities add up to 1.
    MULTILABEL = "multilabel"  # Any of C labels. Each has its own probability.
    REGRESSION = "regression"  # C numbers, each of mean 0 and deviation 1. The logits are the predictions.

    def predictions(self, logits: Tensor) -> Tensor:
        """A new tensor, on the scale of the targets."""
        if self is Objective.MULTICLASS:
            return logits.softmax(0)
        return logits.sigmoid() if self is Objective.MULTILABEL else logits.clone()

    def loss(self, targets: Tensor, weights: Tensor) -> Loss:
        if self is Objective.MULTICLASS:
            return CrossEntropy(targets, weights)
        return BinaryCrossEntropy(targets, weights) if self is Objective.MULTILABEL else SquaredError(targets, weights)
