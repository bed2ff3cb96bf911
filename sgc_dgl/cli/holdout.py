"""Which labelled nodes `train` learns from, chooses its settings on, and is scored on."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from pandas import DataFrame

from sgc_dgl.cli.understood import is_labelled
from sgc_dgl.learning.matrix import Features
from sgc_dgl.learning.splits import stratified_parts
from sgc_dgl.tables import GraphData
from sgc_dgl.tasks.nodes.copies import find_copied_nodes
from sgc_dgl.tasks.nodes.graph import GraphViews
from sgc_dgl.tasks.nodes.reader import FeatureReader

_FIFTHS = 5
_VAL, _TEST = 1, 3  # Fifths that are not dealt one after the other, so that every class keeps a node in train.
_BANDS = 10  # Numbers are dealt by decile.
_GLANCE = 8  # columns


class Split(NamedTuple):
    """Masks of labelled nodes."""

    train: NDArray[np.bool_]
    val: NDArray[np.bool_]
    test: NDArray[np.bool_]
    scored: NDArray[np.bool_]  # the test nodes or, if there are none, a fifth of train
    known: NDArray[np.bool_]  # those whose labels may help to predict the others

    @classmethod
    def of(cls, data: GraphData, feat: Features | None, labels: NDArray, seed: int) -> "Split":
        """The table's own split, in which only train's labels are known, or else 60 / 20 / 20 of each class."""
        labelled = is_labelled(data)
        if data.split is None:
            fifths = _deal(data, feat, labels, labelled, seed)
            val, test = fifths == _VAL, fifths == _TEST
            return cls(labelled & ~val & ~test, val, test, scored=test, known=labelled & ~test)
        train, val, test = (labelled & (data.split == part) for part in ("train", "val", "test"))
        scored = test if test.any() else _deal(data, feat, labels, train, seed) == _TEST
        return cls(train, val, test, scored, known=train)

    def sample(self, size: int, seed: int) -> NDArray[np.int64] | slice:
        """The scored nodes and up to `size` others, in order. Those of train and val are taken first."""
        others = np.random.RandomState(seed).permutation(np.flatnonzero(~self.scored))
        if len(others) <= size:
            return slice(None)
        labelled_first = others[np.argsort(~(self.train | self.val)[others], kind="stable")]
        return np.union1d(np.flatnonzero(self.scored), labelled_first[:size])

    def parts(self, data: GraphData) -> NDArray:
        """The part that each node played, in a word."""
        is_test = self.test if data.split is None else data.split == "test"
        conditions = [self.train, self.val, is_test, ~is_labelled(data)]
        return np.select(conditions, ["train", "val", "test", "unlabelled"], "unused")


def _deal(
    data: GraphData, feat: Features | None, labels: NDArray, nodes: NDArray[np.bool_], seed: int
) -> NDArray[np.int64]:
    """The fifth that each of `nodes` falls to, and -1 for the other nodes."""
    strata = labels[nodes]
    if strata.dtype.kind == "f":
        n_bands = np.clip(len(strata) // _FIFTHS, 1, _BANDS)
        strata = strata.argsort(kind="stable").argsort() * n_bands // len(strata)
    fifths = np.full(len(labels), -1)
    fifths[nodes] = stratified_parts(strata, _FIFTHS, np.random.RandomState(seed), _copies(data, feat, nodes))
    return fifths


def _copies(data: GraphData, feat: Features | None, nodes: NDArray[np.bool_]) -> NDArray[np.int64] | None:
    """An id for each of `nodes`, equal among copies. A test node's copy in train would flatter the scores."""
    if isinstance(feat, DataFrame):
        some_numbers = feat.select_dtypes(np.float64).iloc[nodes, :_GLANCE]
        if some_numbers.size and not some_numbers.duplicated().any():  # That spares encoding the table.
            return None
    _, matrix = FeatureReader.fit(feat)
    if matrix is None:
        return None
    graph = GraphViews(data.graph, None, len(nodes), torch.device("cpu"))
    return find_copied_nodes(graph, matrix, np.flatnonzero(nodes))
