"""Labelled nodes, how well some logits fit them, and the folds that they are split into."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sgc_dgl.learning import metrics
from sgc_dgl.learning.losses import Loss
from sgc_dgl.learning.objective import Objective
from sgc_dgl.learning.splits import stratified_parts


@dataclass(frozen=True)
class Labels:
    """Some nodes with their targets. Logits for them have the shape of `targets`."""

    objective: Objective
    nodes: Tensor  # (n,)
    targets: Tensor  # (C, n) probabilities, or standardised numbers
    weights: Tensor  # (1, n), or (C, n) for multi-label targets

    @property
    def size(self) -> int:
        return len(self.nodes)

    def take(self, positions: NDArray | Tensor) -> "Labels":
        """Those at some positions, or where a mask is true."""
        index = torch.as_tensor(positions, device=self.nodes.device)
        return Labels(self.objective, self.nodes[index], self.targets[:, index], self.weights[:, index])

    def at_most(self, limit: int) -> "Labels":
        """All of them, or a fixed sample in the same order."""
        if self.size <= limit:
            return self
        return self.take(np.sort(np.random.RandomState(0).permutation(self.size)[:limit]))

    @staticmethod
    def join(parts: Sequence["Labels"]) -> "Labels":
        fields = ([getattr(part, name) for part in parts] for name in ("nodes", "targets", "weights"))
        return Labels(parts[0].objective, *(torch.cat(tensors, -1) for tensors in fields))

    def mean(self, values: Tensor | None = None) -> Tensor:
        """The (C, 1) weighted mean of the targets, or of other (C, n) `values`."""
        values = self.targets if values is None else values
        return (values * self.weights).sum(1, keepdim=True) / self.weights.sum(1, keepdim=True)

    def loss(self) -> Loss:
        return self.objective.loss(self.targets, self.weights)

    def errors(self, logits: Tensor) -> Tensor:
        """Each node's part of the weighted mean squared error, which for probabilities is the Brier score."""
        shares = self.weights / self.weights.sum(1, keepdim=True)
        return self.objective.predictions(logits).sub_(self.targets).square_().mul_(shares).sum(0)

    def error(self, logits: Tensor) -> float:
        return float(self.errors(logits).sum())

    def score(self, metric: str, predictions: Tensor) -> float:
        """The figure in `metric`, for (C, n) probabilities or numbers."""
        truth = self.targets.T
        if self.objective is Objective.MULTICLASS:
            truth = torch.where(self.targets.any(0), self.targets.argmax(0), -1)
        weights = self.weights[0].double().cpu().numpy() if len(self.weights) == 1 else None
        return metrics.score(metric, truth.cpu().numpy(), predictions.T.cpu().numpy(), weights)


class Fold(NamedTuple):
    train: Labels
    val: Labels


def split_folds(labels: Labels, n_parts: int, n_folds: int, seed: int, copies: NDArray | None = None) -> list[Fold]:
    """Hold out each of the first `n_folds` of `n_parts` stratified parts. Equal `copies` share a part."""
    parts = stratified_parts(_strata(labels, n_parts), n_parts, np.random.RandomState(seed), copies)
    held_out = [parts == part for part in range(n_parts) if (parts == part).any()][:n_folds]
    nobody = np.zeros(labels.size, bool)
    return [Fold(labels.take(~is_held_out), labels.take(is_held_out)) for is_held_out in held_out or [nobody]]


def _strata(labels: Labels, n_parts: int) -> NDArray:
    """The groups to spread evenly over the parts: classes, or runs of numbers that are about as far from the mean."""
    targets = labels.targets.cpu().numpy()
    if labels.objective is Objective.MULTICLASS:
        return targets.argmax(0)
    if labels.objective is Objective.MULTILABEL:
        return np.zeros(labels.size, int)
    ranks = abs(targets[0]).argsort(kind="stable")[::-1].argsort()
    return ranks // n_parts
