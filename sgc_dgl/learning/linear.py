"""Logistic regression, with one class an example or several labels."""

from torch import Tensor

from sgc_dgl.learning.losses import BinaryCrossEntropy, CrossEntropy
from sgc_dgl.learning.solver import TOLERANCE, Design, Linear, fit_linear


def probabilities(logits: Tensor, multilabel: bool) -> Tensor:
    """Turn (..., C, n) logits into each label's own chance, or into chances that add up to 1 over the classes."""
    return logits.sigmoid() if multilabel else logits.softmax(-2)


def fit_logistic(
    design: Design,
    targets: Tensor,
    weights: Tensor,
    l2: float,
    *,
    start: Linear | None = None,
    multilabel: bool = False,
    tolerance: float = TOLERANCE,
) -> Linear:
    """Fit (C, n) `targets`, which are chances. `weights` is (n,), or (C, n) for multi-label targets."""
    loss = BinaryCrossEntropy(targets, weights) if multilabel else CrossEntropy(targets, weights)
    return fit_linear(design, loss, l2, start=start, tolerance=tolerance)
