"""The labels that may be read, and the folds to validate on. No other module sees the user's labels."""

import math
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from sgc_dgl.graph import Nodes, node_ids
from sgc_dgl.learning.folds import Fold, Labelled
from sgc_dgl.learning.labels import check_labels
from sgc_dgl.learning.objective import Objective
from sgc_dgl.learning.splits import stratified_parts
from sgc_dgl.tasks.nodes.coding import ClassWeight, Coding

HELD_OUT_PARTS = 5  # Without val, each fold holds out a fifth of train,
ENOUGH_VAL = 500  # and folds are added until this many nodes have been held out.
MAX_VAL = 20_000  # Models are compared on at most this many nodes.


class Labels(NamedTuple):
    objective: Objective
    class_weights: Tensor  # (C,)
    train: Labelled
    val: Labelled

    @classmethod
    def encode(
        cls,
        coding: Coding,
        truth: NDArray,
        nodes: NDArray,
        n_train: int,
        class_weight: ClassWeight,
        device: torch.device,
    ) -> "Labels":
        """`nodes` are those of train, and then those of val."""
        targets = coding.targets(truth).to(device)
        class_weights = coding.class_weights(class_weight, targets[:, :n_train])
        extra = (class_weights[:, None] - 1) * targets
        weights = 1 + (extra if coding.objective is Objective.MULTILABEL else extra.sum(0, keepdim=True))
        everyone = Labelled(torch.as_tensor(nodes, device=device), targets, weights)
        train, val = map(everyone.take, np.split(np.arange(len(nodes)), [n_train]))
        return cls(coding.objective, class_weights, train, val)

    def folds(self, copies: NDArray | None, random: np.random.RandomState) -> list[Fold]:
        """Train against val or, without val, parts of train against the rest. Equal `copies` share a part."""
        if self.val.size:
            return [Fold(self.train, self.val.at_most(MAX_VAL, random))]
        parts = stratified_parts(self._strata(), HELD_OUT_PARTS, random, copies)
        n_folds = math.ceil(ENOUGH_VAL * HELD_OUT_PARTS / self.train.size)
        held_out = [parts == part for part in range(HELD_OUT_PARTS) if (parts == part).any()][:n_folds]
        nobody = np.zeros(self.train.size, bool)
        return [
            Fold(self.train.take(~is_held_out), self.train.take(is_held_out).at_most(MAX_VAL, random))
            for is_held_out in held_out or [nobody]
        ]

    def _strata(self) -> NDArray:
        """The groups to spread evenly over the parts: classes, or runs of neighbouring numbers."""
        targets = self.train.targets.cpu().numpy()
        if self.objective is Objective.MULTICLASS:
            return targets.argmax(0)
        if self.objective is Objective.MULTILABEL:
            return np.zeros(self.train.size, int)
        ranks = targets[0].argsort(kind="stable").argsort()
        return ranks * max(1, min(10, self.train.size // 20)) // self.train.size


def split_nodes(train: Nodes, val: Nodes | None, size: int) -> tuple[NDArray, NDArray]:
    """The checked, sorted ids of `train` and `val`."""
    train_ids = sorted_ids(train, size, "train")
    val_ids = train_ids[:0] if val is None else sorted_ids(val, size, "val")
    if not len(train_ids):
        raise ValueError("train holds no nodes. Give the ids, or a mask, of the nodes whose labels to learn from.")
    shared = np.intersect1d(train_ids, val_ids)
    if len(shared):
        raise ValueError(f"train and val overlap in {len(shared):,} nodes, first node {shared[0]}. Keep each in one.")
    return train_ids, val_ids


def read_known(
    coding: Coding, labels: ArrayLike | None, known: Nodes | None, size: int, device: torch.device
) -> Labelled | None:
    """The labels at `known`, or None if there are none. Those of a class that the model lacks tell it nothing."""
    if (labels is None) != (known is None):
        raise ValueError("labels and known go together: known is a mask, or the ids, of the labels that may be used.")
    if labels is None or known is None:
        return None
    nodes = sorted_ids(known, size, "known")
    if not len(nodes):
        return None
    truth = coding.truth(check_labels(labels, size, nodes, advice="Leave nodes with no label out of known."))
    if coding.objective is Objective.MULTICLASS:
        if (truth < 0).all():
            raise ValueError("No label at known is among the model's classes_. Spell them as they were in fit.")
        nodes, truth = nodes[truth >= 0], truth[truth >= 0]
    return unweighted(nodes, coding.targets(truth).to(device))


def unweighted(nodes: NDArray, targets: Tensor) -> Labelled:
    return Labelled(torch.tensor(nodes, device=targets.device), targets, targets.new_ones(1, len(nodes)))


def sorted_ids(nodes: Nodes, size: int, name: str) -> NDArray:
    return np.unique(node_ids(nodes, size, name).cpu().numpy())
