"""The problem that heads are tried on, and what each trial gives back."""

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

from torch import Tensor

from sgc_dgl.learning.blending import Judge
from sgc_dgl.learning.calibration import Calibration, calibrate
from sgc_dgl.learning.folds import Fold, Labelled
from sgc_dgl.tasks.nodes.features import Inputs
from sgc_dgl.tasks.nodes.heads.evidence import Head


class Reads(str, Enum):
    """How much a head looks at. A blend that may read one kind may read those before it too."""

    OWN = "own columns"
    SHAPE = "graph shape"
    HOPS = "hops"
    LABELS = "hops and labels"

    def includes(self, other: "Reads") -> bool:
        order = list(Reads)
        return order.index(other) <= order.index(self)


class Candidate(NamedTuple):
    """A head that was tuned on the folds, but need not have learnt from all of train yet."""

    reads: Reads
    val_scores: Tensor  # (C, n), calibrated
    calibration: Calibration
    importances: Tensor | None  # (F,), as shares of all that it reads
    finish: Callable[[], Head]


class Study(NamedTuple):
    inputs: Inputs
    train: Labelled
    folds: list[Fold]
    judge: Judge  # of the folds' held-out nodes, in turn
    reach: int  # the most hops that a head may look
    seed: int
    tick: Callable[[], object]

    def candidate(
        self, reads: Reads, val_scores: Tensor, importances: Tensor | None, finish: Callable[[], Head]
    ) -> Candidate:
        calibration = calibrate(val_scores, self.judge.val, self.judge.objective, self.folds[0].train)
        self.tick()
        return Candidate(reads, calibration.apply(val_scores), calibration, importances, finish)


def as_shares(importances: Tensor) -> Tensor:
    return importances / importances.sum().clamp_min(1e-30)
