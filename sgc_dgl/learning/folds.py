"""Labelled nodes, the folds that they are split into, and what a learner gives back from those."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


class Labelled(NamedTuple):
    """Some nodes with their targets."""

    nodes: Tensor  # (n,)
    targets: Tensor  # (C, n): chances, or standardised numbers
    weights: Tensor  # (1, n), or (C, n) for multi-label targets

    @property
    def size(self) -> int:
        return len(self.nodes)

    def take(self, positions: NDArray | Tensor) -> "Labelled":
        """Those at some positions, or where a mask is true."""
        index = torch.as_tensor(positions, device=self.nodes.device)
        return Labelled(self.nodes[index], self.targets[:, index], self.weights[:, index])

    def at_most(self, limit: int, random: np.random.RandomState) -> "Labelled":
        """All of them, or a sample in the same order."""
        return self if self.size <= limit else self.take(np.sort(random.permutation(self.size)[:limit]))

    def mean(self) -> Tensor:
        """The (C, 1) weighted mean of the targets."""
        return (self.targets * self.weights).sum(1, keepdim=True) / self.weights.sum(1, keepdim=True)

    @staticmethod
    def join(*parts: "Labelled") -> "Labelled":
        return Labelled(*(torch.cat(field, -1) for field in zip(*parts, strict=True)))


class Fold(NamedTuple):
    train: Labelled
    val: Labelled


class Examples(NamedTuple):
    """Labelled nodes, each with a row of features."""

    rows: Tensor  # (n, F), perhaps in half precision
    labelled: Labelled


class Split(NamedTuple):
    """A fold with its rows."""

    train: Examples
    val: Examples


class Predictor(Protocol):
    """What a learner of rows has learnt."""

    def scores(self, rows: Tensor) -> Tensor:
        """The (C, n) scores of (n, F) rows."""


class Tuned(NamedTuple):
    """A learner whose settings were chosen on some splits."""

    val_scores: Tensor  # (C, n) for the held-out nodes of each split in turn
    importances: Tensor  # (F,) how much the first split's fit relies on each column
    finish: Callable[[Examples], Predictor]  # learns from all of train, with those settings


def held_out(splits: Sequence[Split]) -> Labelled:
    return Labelled.join(*(split.val.labelled for split in splits))
