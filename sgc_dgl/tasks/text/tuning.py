"""Choosing the penalty, and the sharpness that turns scores into chances, on held-out training documents.

The trial fits leave the graph out. That is several times as fast, and the graph, having seen the held-out documents'
word pairs, would flatter them.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from numpy.typing import NDArray

from sgc_dgl.tasks.text.model import Problem

PENALTIES = (0.1, 0.3, 1.0, 3.0, 10.0)  # l2 times the number of documents
USUAL_PENALTY, USUAL_SHARPNESS = 1.0, 3.0
HELD_OUT_PARTS = 5
FEWEST_HELD_OUT, MOST_HELD_OUT = 40, 5000  # Fewer say too little, and more add nothing.


class Tuning(NamedTuple):
    l2: float
    sharpness: float  # chances = softmax(sharpness * scores)


def tune(counts: sp.csr_array, classes: NDArray, l2: float | None, seed: int, tick: Callable[[], object]) -> Tuning:
    """Walk from the usual penalty towards a lower held-out log-loss. A given `l2` is kept."""
    size = len(classes)
    held_out = _held_out(classes, np.random.RandomState(seed))
    if held_out.sum() < FEWEST_HELD_OUT:
        return Tuning(l2 or USUAL_PENALTY / size, USUAL_SHARPNESS)
    problem, unseen = Problem(counts[~held_out], classes[~held_out], None, seed), counts[held_out]
    trials: dict[float, tuple[float, float]] = {}

    def loss(penalty: float) -> float:
        if penalty not in trials:
            scores = problem.solve(penalty / len(problem.classes), tick).scores(unseen)
            trials[penalty] = calibrate(scores, classes[held_out])
        return trials[penalty][0]

    if l2 is not None:
        loss(l2 * size)
        return Tuning(l2, trials[l2 * size][1])
    place = PENALTIES.index(USUAL_PENALTY)
    for way in (-1, 1):
        while 0 <= place + way < len(PENALTIES) and loss(PENALTIES[place + way]) < loss(PENALTIES[place]):
            place += way
    return Tuning(PENALTIES[place] / size, trials[PENALTIES[place]][1])


def calibrate(scores: NDArray, classes: NDArray) -> tuple[float, float]:
    """The lowest log-loss of `softmax(sharpness * scores)`, and the sharpness that gives it.

    The targets allow for one mistake (Platt, 1999), so that a clean sheet does not lead to certainty.
    """
    logits, targets = torch.from_numpy(scores), torch.from_numpy(classes)
    doubt = 1 / (len(classes) + 2)
    return min(
        (float(torch.nn.functional.cross_entropy(logits * sharpness, targets, label_smoothing=doubt)), sharpness)
        for sharpness in np.geomspace(0.25, 32, 50).tolist()
    )


def _held_out(classes: NDArray, random: np.random.RandomState) -> NDArray:
    """A mask of about a fifth of each class, which never takes a class's first document."""
    order = np.lexsort((random.permutation(len(classes)), classes))
    places = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    parts = max(HELD_OUT_PARTS, len(classes) // MOST_HELD_OUT)
    mask = np.zeros(len(classes), bool)
    mask[order] = places % parts == parts // 2
    return mask
