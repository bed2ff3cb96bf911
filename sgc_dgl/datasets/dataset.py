"""The one shape that every data set is given."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from sgc_dgl.compat import has_dgl, import_dgl


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A graph whose nodes have features and classes, split three ways."""

    name: str
    edges: torch.Tensor  # (2, E) int64; each pair of neighbours stands once in each direction
    feat: torch.Tensor  # (N, F) float32, as published
    labels: torch.Tensor  # (N,) int64; -1 where a node has no label
    train: torch.Tensor  # (N,) bool, like val and test
    val: torch.Tensor
    test: torch.Tensor
    class_names: tuple[str, ...] | None = None

    @classmethod
    def from_arrays(cls, name: str, edges: NDArray, feat: NDArray, labels: NDArray, *splits: NDArray) -> "Dataset":
        """Take undirected int64 edges, and the train, val and test nodes as ids or masks."""
        return cls(
            name,
            torch.from_numpy(edges),
            torch.from_numpy(np.require(feat, np.float32, ["C", "W", "E"])),
            torch.from_numpy(np.array(labels, np.int64)),
            *_masks(len(feat), *splits),
        )

    @cached_property
    def graph(self) -> Any:
        """The `DGLGraph`, built on first use. Where DGL is not installed, `edges` stands in for it."""
        if not has_dgl():
            return self.edges
        return import_dgl("Dataset.graph").graph(tuple(self.edges.clone()), num_nodes=len(self.feat))

    @property
    def n_classes(self) -> int:
        return int(self.labels.max()) + 1

    def random_split(self, seed: int, per_class: int = 20, n_val: int = 500, n_test: int = 1000) -> "Dataset":
        """The same data with labelled nodes drawn anew: `per_class` of each class to train on, then val and test."""
        labels = self.labels.numpy()
        # NumPy promises that RandomState's stream never changes, so a seed means the same split everywhere.
        random = np.random.RandomState(seed)
        order = random.permutation(np.flatnonzero(labels >= 0))
        train = np.concatenate([order[labels[order] == label][:per_class] for label in range(self.n_classes)])
        rest = random.permutation(np.setdiff1d(order, train))  # Anew, or val would be short of the rare classes.
        if len(rest) < n_val + n_test:
            raise ValueError(f"n_val + n_test is {n_val + n_test}, but only {len(rest)} labelled nodes are left.")
        masks = _masks(len(labels), train, rest[:n_val], rest[n_val : n_val + n_test])
        return replace(self, train=masks[0], val=masks[1], test=masks[2])

    def __repr__(self) -> str:
        return (
            f"Dataset({self.name}: {len(self.feat):,} nodes, {self.edges.shape[1]:,} edges, "
            f"{self.feat.shape[1]:,} features, {self.n_classes} classes, "
            f"split {int(self.train.sum()):,} / {int(self.val.sum()):,} / {int(self.test.sum()):,})"
        )


def undirected(edges: NDArray, num_nodes: int) -> NDArray:
    """Turn a pair that is listed in one direction, in both, or repeatedly into one edge each way."""
    from scipy.sparse import csr_array

    listed = csr_array((np.ones(edges.shape[1], bool), (edges[0], edges[1])), shape=(num_nodes, num_nodes))
    both = (listed + listed.T).tocoo()
    return np.stack([both.row, both.col], dtype=np.int64)


def _masks(num_nodes: int, *splits: NDArray) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    masks = np.zeros((3, num_nodes), bool)
    for mask, nodes in zip(masks, splits, strict=True):
        mask[nodes] = True
    train, val, test = map(torch.from_numpy, masks)
    return train, val, test
