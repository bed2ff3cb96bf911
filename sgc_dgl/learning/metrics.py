"""The scores that users ask for by name. Higher is better, and one that the labels leave undefined is NaN."""

import math

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics

CLASSIFIER_METRICS = ("auto", "accuracy", "macro_f1", "auc", "average_precision")
RANKING_METRICS = {"auc": metrics.roc_auc_score, "average_precision": metrics.average_precision_score}
RARE = 0.1  # Where one of two classes has a smaller share, accuracy says little.


def automatic_metric(truth: NDArray) -> str:
    """The metric that suits (n,) class codes, or an (n, L) table of 0 and 1."""
    if truth.ndim == 2:
        return "micro_f1"
    counts = np.bincount(truth)
    return "average_precision" if len(counts) == 2 and counts.min() < RARE * len(truth) else "accuracy"


def positive_class(codes: NDArray) -> int:
    """Of the classes 0 and 1, the one that average precision looks for: the rarer, and 1 if they are level."""
    return 0 if np.count_nonzero(codes == 0) < np.count_nonzero(codes == 1) else 1


def score(metric: str, truth: NDArray, predictions: NDArray, weights: NDArray | None = None) -> float:
    """Score (n, C) probabilities, or numbers for `"r2"`.

    Args:
        metric: `"accuracy"`, `"macro_f1"`, `"micro_f1"`, `"auc"`, `"average_precision"` or `"r2"`. With more than two
            classes, a ranking is scored for each class against the rest, and the mean is taken.
        truth: (n,) columns of `predictions`, with -1 for a class that has none, or else an (n, C) table.
        predictions: (n, C).
        weights: (n,).
    """
    if not len(truth):
        return math.nan
    if metric == "r2":
        return float(metrics.r2_score(truth, predictions, sample_weight=weights)) if len(truth) > 1 else math.nan
    if metric in RANKING_METRICS:
        return _ranking_score(metric, truth, predictions, weights)
    predicted = predictions.argmax(1) if truth.ndim == 1 else predictions > 0.5
    if metric == "accuracy":
        is_right = (predicted == truth).reshape(len(truth), -1).all(1)
        return float(np.average(is_right, weights=weights))
    average = metric.removesuffix("_f1")
    return float(metrics.f1_score(truth, predicted, average=average, sample_weight=weights, zero_division=0))


def _ranking_score(metric: str, truth: NDArray, probabilities: NDArray, weights: NDArray | None) -> float:
    columns = range(probabilities.shape[1])
    if truth.ndim == 2:
        members = {column: truth[:, column] != 0 for column in columns}
    else:
        members = {column: truth == column for column in ([positive_class(truth)] if len(columns) == 2 else columns)}
    scores = [
        RANKING_METRICS[metric](is_member, probabilities[:, column], sample_weight=weights)
        for column, is_member in members.items()
        if is_member.any() and not is_member.all()
    ]
    return float(np.mean(scores)) if scores else math.nan
