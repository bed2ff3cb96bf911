"""The three kinds of target, and how a model's (C, n) scores become predictions of each."""

from enum import Enum

from torch import Tensor

from sgc_dgl.learning.losses import BinaryCrossEntropy, CrossEntropy, Loss, SquaredError


class Objective(str, Enum):
    MULTICLASS = "multiclass"  # One of C classes. Scores are logits of chances that add up to 1.
    MULTILABEL = "multilabel"  # Any of C labels. Each score is the logit of its own label.
    REGRESSION = "regression"  # C numbers, each of mean 0 and deviation 1. Scores are the predictions.

    def predictions(self, scores: Tensor) -> Tensor:
        """A new tensor, on the scale of the targets."""
        if self is Objective.MULTICLASS:
            return scores.softmax(0)
        return scores.sigmoid() if self is Objective.MULTILABEL else scores.clone()

    def loss(self, targets: Tensor, weights: Tensor) -> Loss:
        if self is Objective.MULTICLASS:
            return CrossEntropy(targets, weights)
        return BinaryCrossEntropy(targets, weights) if self is Objective.MULTILABEL else SquaredError(targets, weights)
