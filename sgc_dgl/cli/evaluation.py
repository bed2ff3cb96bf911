"""Holding nodes out, and scoring predictions on them. (Importing scikit-learn for this would outlast the training.)"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

HELD_OUT = 0.2


def stratified_split(labels: NDArray, nodes: NDArray[np.bool_], parts: tuple[str, ...], seed: int) -> NDArray:
    """Give a fifth of each class among `nodes` to each of `parts`, and the rest to "train". Other nodes get ""."""
    shuffled = np.random.RandomState(seed).permutation(np.flatnonzero(nodes))  # a stream that NumPy never changes
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    _, starts = np.unique(labels[by_class], return_index=True)
    split = np.where(nodes, "train", "").astype(object)
    for members in np.split(by_class, starts[1:]):
        size = round(HELD_OUT * len(members))
        for i, part in enumerate(parts):
            split[members[i * size : (i + 1) * size]] = part
    return split


def score(truth: NDArray, predicted: NDArray) -> dict[str, Any]:
    """Accuracy, and the mean F1 over the classes that occur in either, as `sklearn.metrics.f1_score` takes it."""
    if not len(truth):
        return {"accuracy": None, "macro_f1": None, "f1_by_class": {}}
    classes, codes = np.unique(np.concatenate([truth, predicted]), return_inverse=True)
    right = truth == predicted
    f1 = 2 * np.bincount(codes[: len(truth)], right, len(classes)) / np.bincount(codes)
    by_class = dict(zip(classes.tolist(), f1.tolist(), strict=True))
    return {"accuracy": float(right.mean()), "macro_f1": float(f1.mean()), "f1_by_class": by_class}
