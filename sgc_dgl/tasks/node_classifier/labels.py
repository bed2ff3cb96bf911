"""Labels of any kind as numeric targets, and the folds to validate on. Only `read_labels` sees the user's labels."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sgc_dgl.graph import node_ids
from sgc_dgl.learning.checks import MAX_CLASSES

ClassWeight = str | Mapping[Any, float] | None

HELD_OUT_PARTS = 5  # Without val, each fold holds out a fifth of train,
ENOUGH_VAL = 500  # and folds are added until this many nodes have been held out.
MAX_FOLD = 20_000  # Settings are compared on at most this many nodes a side. The winner then learns from all.


class Labelled(NamedTuple):
    """Some nodes with their targets."""

    nodes: Tensor  # (n,)
    targets: Tensor  # (C, n) chances
    weights: Tensor  # (1, n), or (C, n) for multi-label targets

    def take(self, positions: NDArray) -> "Labelled":
        index = torch.as_tensor(positions, device=self.nodes.device)
        return Labelled(self.nodes[index], self.targets[:, index], self.weights[:, index])

    @staticmethod
    def join(*parts: "Labelled") -> "Labelled":
        return Labelled(*(torch.cat(field, -1) for field in zip(*parts, strict=True)))


class Fold(NamedTuple):
    train: Labelled
    val: Labelled


class Labels(NamedTuple):
    classes: NDArray
    class_weights: Tensor  # (C,)
    multilabel: bool
    train: Labelled
    val: Labelled

    def folds(self, random: np.random.RandomState) -> list[Fold]:
        """Train against val or, without val, parts of train against the rest, with each class spread evenly."""
        if len(self.val.nodes):
            return [Fold(_at_most(self.train, random), _at_most(self.val, random))]
        count = len(self.train.nodes)
        group = np.zeros(count, int) if self.multilabel else self.train.targets.argmax(0).cpu().numpy()
        part = np.empty(count, int)
        part[np.lexsort((random.permutation(count), group))] = np.arange(count) % HELD_OUT_PARTS
        part[np.bincount(group)[group] == 1] = -1  # A class's only example is never held out.
        return [
            Fold(*(_at_most(self.train.take(np.flatnonzero(side)), random) for side in (part != i, part == i)))
            for i in range(min(HELD_OUT_PARTS, math.ceil(ENOUGH_VAL * HELD_OUT_PARTS / count)))
        ]


def read_labels(
    labels: Any, train: Any, val: Any, class_weight: ClassWeight, size: int, device: torch.device
) -> Labels:
    """Check the split of `size` nodes, and read the labels of `train` and `val` and no others."""
    train_ids = _ids(train, size, "train")
    val_ids = train_ids[:0] if val is None else _ids(val, size, "val")
    if not len(train_ids):
        raise ValueError("train holds no nodes. Give the ids, or a mask, of the nodes whose labels to learn from.")
    if len(shared := np.intersect1d(train_ids, val_ids)):
        raise ValueError(f"train and val overlap in {len(shared):,} nodes, first node {shared[0]}. Keep each in one.")
    nodes = np.concatenate([train_ids, val_ids])
    known = _labels_of(labels, nodes, size)
    multilabel = known.ndim == 2

    classes = np.arange(known.shape[1]) if multilabel else np.unique(known[: len(train_ids)])
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"labels has {len(classes):,} classes in train, and the limit is {MAX_CLASSES:,}.")
    # A val node of a class that train lacks matches no row, so it counts as a mistake of every setting.
    targets = torch.as_tensor(known.T != 0 if multilabel else known == classes[:, None], device=device).float()
    class_weights = _class_weights(class_weight, classes, targets[:, : len(train_ids)], multilabel)
    extra = (class_weights[:, None] - 1) * targets
    weights = 1 + (extra if multilabel else extra.sum(0, keepdim=True))
    everyone = Labelled(torch.as_tensor(nodes, device=device), targets, weights)
    train_part, val_part = map(everyone.take, np.split(np.arange(len(nodes)), [len(train_ids)]))
    return Labels(classes, class_weights, multilabel, train_part, val_part)


def _ids(nodes: Any, size: int, name: str) -> NDArray:
    return np.unique(node_ids(nodes, size, name).cpu().numpy())


def _labels_of(labels: Any, nodes: NDArray, size: int) -> NDArray:
    if not hasattr(labels, "__len__") or len(labels) != size:
        found = f"{len(labels):,}" if hasattr(labels, "__len__") else repr(labels)
        raise ValueError(f"labels must have an entry for each of the {size:,} nodes, but has {found}.")
    if isinstance(labels, Tensor):
        known = labels.detach().cpu()[torch.from_numpy(nodes)].numpy()
    else:
        # As objects, so that a gap elsewhere in a list cannot change the type of the labels that count.
        known = np.asarray(labels, dtype=object if isinstance(labels, list | tuple) else None)[nodes]
    known = known[:, 0] if known.shape[1:] == (1,) else known
    if known.dtype == object:
        usable = np.array([isinstance(label, str | Real | np.bool_) and label == label for label in known.flat])
        _refuse_gaps(~usable.reshape(known.shape), nodes)
        if len({isinstance(label, str) for label in known.flat}) > 1:
            raise TypeError("labels mixes text and numbers. Make them all text, or all numbers.")
        known = np.array(known.tolist())
    if known.dtype.kind not in "biufU":
        raise TypeError(f"labels must be numbers or text, but holds {known.dtype}.")
    if known.dtype.kind == "f":
        _refuse_gaps(~np.isfinite(known), nodes)
    if known.ndim > 2 or (known.ndim == 2 and not np.isin(known, (0, 1)).all()):
        raise ValueError("labels must be one class a node or, for multi-label targets, an (N, L) table of 0 and 1.")
    return known


def _refuse_gaps(gaps: NDArray, nodes: NDArray) -> None:
    if len(lacking := nodes[gaps.reshape(len(nodes), -1).any(1)]):
        raise ValueError(
            f"labels is missing for {len(lacking):,} nodes of train and val, first node {lacking[0]}. "
            "Leave nodes with no label out of both."
        )


def _class_weights(class_weight: ClassWeight, classes: NDArray, targets: Tensor, multilabel: bool) -> Tensor:
    """The weight of each class or, for multi-label targets, of each label's positive examples."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        counts, total = targets.sum(1), targets.shape[1]
        return ((total - counts).clamp_min(1) if multilabel else total / len(classes)) / counts.clamp_min(1)
    given = {} if class_weight is None else class_weight
    if not isinstance(given, Mapping):
        raise ValueError(f"class_weight must be 'balanced' or a dict from class to weight, but is {class_weight!r}.")
    for label, weight in given.items():
        if label not in classes.tolist():
            raise ValueError(f"class_weight names {label!r}, but the classes in train are {classes}.")
        if not (isinstance(weight, Real) and 0 < weight < math.inf):
            raise ValueError(f"class_weight must hold positive numbers, but gives {label!r} the weight {weight!r}.")
    return targets.new_tensor([given.get(label, 1.0) for label in classes.tolist()])


def _at_most(labelled: Labelled, random: np.random.RandomState) -> Labelled:
    count = len(labelled.nodes)
    return labelled if count <= MAX_FOLD else labelled.take(np.sort(random.permutation(count)[:MAX_FOLD]))
