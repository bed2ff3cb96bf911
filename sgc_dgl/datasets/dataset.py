"""The one shape that every data set is given."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp
import torch
from numpy.typing import NDArray

from sgc_dgl.compat import has_dgl, import_dgl
from sgc_dgl.learning.checks import check_integer
from sgc_dgl.learning.symmetry import symmetrize

if TYPE_CHECKING:
    from dgl import DGLGraph


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A graph whose nodes have features and classes, split three ways. `load` returns one.

    Attributes:
        name: The data set's name.
        edges: (2, E) int64, with each link once in each direction. No self-loops are added.
        feat: (N, F) float32, as published.
        labels: (N,) int64, with -1 where a node has no label.
        n_classes: The number of classes.
        train: A boolean mask of the training nodes.
        val: The same for validation.
        test: The same for testing.
        class_names: The names of the classes, for the packed Cora. Otherwise None.
    """

    name: str
    edges: torch.Tensor
    feat: torch.Tensor
    labels: torch.Tensor
    train: torch.Tensor
    val: torch.Tensor
    test: torch.Tensor
    class_names: tuple[str, ...] | None = None

    @classmethod
    def from_arrays(
        cls, name: str, edges: NDArray, feat: NDArray, labels: NDArray, train: NDArray, val: NDArray, test: NDArray
    ) -> "Dataset":
        """Take undirected int64 edges, and the train, val and test nodes as ids or masks."""
        return cls(
            name=name,
            edges=torch.from_numpy(edges),
            feat=torch.from_numpy(np.require(feat, np.float32, ["C_CONTIGUOUS", "WRITEABLE", "ENSUREARRAY"])),
            labels=torch.from_numpy(np.array(labels, np.int64)),
            train=_mask(train, len(feat)),
            val=_mask(val, len(feat)),
            test=_mask(test, len(feat)),
        )

    @cached_property
    def graph(self) -> "DGLGraph | torch.Tensor":
        """The `DGLGraph`, built on first use. Where DGL is not installed, `edges` stands in for it."""
        if not has_dgl():
            return self.edges
        sources, targets = self.edges.clone()
        return import_dgl("Dataset.graph").graph((sources, targets), num_nodes=len(self.feat))

    @property
    def n_classes(self) -> int:
        return int(self.labels.max()) + 1

    def random_split(self, seed: int, per_class: int = 20, n_val: int = 500, n_test: int = 1000) -> "Dataset":
        """Draw the labelled nodes anew.

        Args:
            seed: Chooses the split, which is the same on every machine.
            per_class: The training nodes of each class.
            n_val: The number of validation nodes.
            n_test: The number of test nodes.

        Returns:
            The same data with other masks.
        """
        for name, count in ("per_class", per_class), ("n_val", n_val), ("n_test", n_test):
            check_integer(name, count)
        labels = self.labels.numpy()
        # NumPy promises that RandomState's stream never changes, so a seed means the same split everywhere.
        random = np.random.RandomState(seed)
        order = random.permutation(np.flatnonzero(labels >= 0))
        members = [order[labels[order] == label] for label in range(self.n_classes)]
        train = np.concatenate([nodes[:per_class] for nodes in members])
        rest = random.permutation(np.setdiff1d(order, train))  # Anew, or val would be short of the rare classes.
        if len(rest) < n_val + n_test:
            raise ValueError(f"n_val + n_test is {n_val + n_test}, but only {len(rest)} labelled nodes are left.")
        val, test = rest[:n_val], rest[n_val : n_val + n_test]
        size = len(labels)
        return replace(self, train=_mask(train, size), val=_mask(val, size), test=_mask(test, size))

    def __repr__(self) -> str:
        return (
            f"Dataset({self.name}: {len(self.feat):,} nodes, {self.edges.shape[1]:,} edges, "
            f"{self.feat.shape[1]:,} features, {self.n_classes} classes, "
            f"split {int(self.train.sum()):,} / {int(self.val.sum()):,} / {int(self.test.sum()):,})"
        )


def undirected(edges: NDArray, num_nodes: int) -> NDArray:
    """Turn a pair that is listed in one direction, in both, or repeatedly into one edge each way."""
    sources, targets = edges
    listed = sp.coo_array((np.ones(len(sources), bool), (sources, targets)), shape=(num_nodes, num_nodes))
    both_ways = symmetrize(listed).tocoo()
    return np.stack([both_ways.row, both_ways.col], dtype=np.int64)


def _mask(nodes: NDArray, num_nodes: int) -> torch.Tensor:
    mask = np.zeros(num_nodes, bool)
    mask[nodes] = True
    return torch.from_numpy(mask)
