"""Choosing the penalty, and the sharpness that turns scores into probabilities, on held-out training documents.

The trial fits leave the graph out. That is several times as fast, and the graph, having seen the held-out documents'
word pairs, would flatter them.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from sgc_dgl.learning.losses import CrossEntropy
from sgc_dgl.learning.splits import stratified_parts
from sgc_dgl.tasks.text.documents import Examples
from sgc_dgl.tasks.text.near_copies import find_near_copies
from sgc_dgl.tasks.text.training import TrainingSet

PENALTIES = (0.1, 0.3, 1.0, 3.0, 10.0)  # l2 times the number of documents
USUAL_PENALTY, USUAL_SHARPNESS = 1.0, 3.0
SHARPNESSES = np.geomspace(0.25, 32, 50).tolist()
LEAST_GAIN = 0.01  # A smaller share of the held-out loss is noise, and no reason to leave the usual penalty.
HELD_OUT_PARTS = 5
FEWEST_HELD_OUT, MOST_HELD_OUT = 40, 5000  # Fewer say too little, and more add nothing.


class Tuning(NamedTuple):
    l2: float
    sharpness: float  # probabilities = softmax(sharpness * scores)


class Calibration(NamedTuple):
    log_loss: float
    sharpness: float


def tune(examples: Examples, l2: float | None, seed: int, tick: Callable[[], object]) -> Tuning:
    """Walk from the usual penalty towards a lower held-out log-loss. A given `l2` is kept."""
    size = len(examples.classes)
    is_held_out = _held_out(examples, np.random.RandomState(seed))
    train, val = examples.take(~is_held_out), examples.take(is_held_out)
    if len(val.classes) < FEWEST_HELD_OUT:
        return Tuning(l2 or USUAL_PENALTY / size, USUAL_SHARPNESS)
    training_set = TrainingSet(train, None, seed)

    @cache
    def trial(penalty: float) -> Calibration:
        model = training_set.fit(penalty / len(train.classes), tick)
        return calibrate(model.scores(val.counts), val.classes, val.weights)

    if l2 is not None:
        return Tuning(l2, trial(l2 * size).sharpness)
    usual = PENALTIES.index(USUAL_PENALTY)
    best = USUAL_PENALTY
    for further in reversed(PENALTIES[:usual]), PENALTIES[usual + 1 :]:
        for penalty in further:
            if trial(penalty).log_loss > (1 - LEAST_GAIN) * trial(best).log_loss:
                break
            best = penalty
        if best != USUAL_PENALTY:
            break
    return Tuning(best / size, trial(best).sharpness)


def calibrate(scores: NDArray, classes: NDArray, weights: NDArray) -> Calibration:
    """The lowest log-loss of `softmax(sharpness * scores)`, and the sharpness that gives it.

    The targets allow for one mistake (Platt, 1999), so that a clean sheet does not lead to certainty.
    """
    logits = torch.from_numpy(scores).T.contiguous()
    doubt = 1 / (len(classes) + 2)
    is_true_class = torch.arange(len(logits))[:, None] == torch.from_numpy(classes)
    targets = is_true_class.float() * (1 - doubt) + doubt / len(logits)
    log_loss = CrossEntropy(targets, torch.from_numpy(weights))
    return min(Calibration(float(log_loss(logits * sharpness)), sharpness) for sharpness in SHARPNESSES)


def _held_out(examples: Examples, random: np.random.RandomState) -> NDArray[np.bool_]:
    """About a fifth of each class. Near copies stay on one side, or they would pass for successes."""
    n_parts = max(HELD_OUT_PARTS, len(examples.classes) // MOST_HELD_OUT)
    parts = stratified_parts(examples.classes, n_parts, random, find_near_copies(examples.counts, random))
    sizes = np.bincount(parts[parts >= 0], minlength=n_parts)
    return parts == np.argsort(sizes, kind="stable")[n_parts // 2]  # One large group can swell a part.
