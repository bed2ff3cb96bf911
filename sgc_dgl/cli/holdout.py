"""Which labelled nodes `train` learns from, chooses its settings on, and is scored on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sgc_dgl.cli.understood import is_labelled
from sgc_dgl.learning.splits import stratified_parts
from sgc_dgl.tables import GraphData
from sgc_dgl.tasks.nodes import copied_nodes

_FIFTHS = 5
_VAL, _TEST = 1, 3  # Fifths that are not dealt one after the other, so that every class keeps a node in train.
_BANDS = 10  # Numbers are dealt by decile.


class Split(NamedTuple):
    """Masks of labelled nodes."""

    train: NDArray[np.bool_]
    val: NDArray[np.bool_]
    test: NDArray[np.bool_]
    scored: NDArray[np.bool_]  # the test nodes or, if there are none, a fifth of train
    known: NDArray[np.bool_]  # those whose labels may help to predict the others

    @classmethod
    def of(cls, data: GraphData, labels: NDArray, seed: int) -> "Split":
        """The table's own split, in which only train's labels are known, or else 60 / 20 / 20 of each class."""
        labelled = is_labelled(data)
        if data.split is None:
            fifths = _deal(data, labels, labelled, seed)
            val, test = fifths == _VAL, fifths == _TEST
            return cls(labelled & ~val & ~test, val, test, scored=test, known=labelled & ~test)
        train, val, test = (labelled & (data.split == part) for part in ("train", "val", "test"))
        scored = test if test.any() else _deal(data, labels, train, seed) == _TEST
        return cls(train, val, test, scored, known=train)

    def sample(self, size: int, seed: int) -> NDArray[np.int64]:
        """The scored nodes and up to `size` others, in order. Those of train and val are taken first."""
        others = np.random.RandomState(seed).permutation(np.flatnonzero(~self.scored))
        labelled_first = others[np.argsort(~(self.train | self.val)[others], kind="stable")]
        return np.union1d(np.flatnonzero(self.scored), labelled_first[:size])

    def parts(self, data: GraphData) -> NDArray:
        """The part that each node played, in a word."""
        is_test = self.test if data.split is None else data.split == "test"
        conditions = [self.train, self.val, is_test, ~is_labelled(data)]
        return np.select(conditions, ["train", "val", "test", "unlabelled"], "unused")


def _deal(data: GraphData, labels: NDArray, nodes: NDArray[np.bool_], seed: int) -> NDArray[np.int64]:
    """The fifth that each of `nodes` falls to, and -1 for the other nodes."""
    strata = labels[nodes] if labels.ndim == 1 else np.zeros(nodes.sum(), int)
    if strata.dtype.kind == "f":
        n_bands = np.clip(len(strata) // _FIFTHS, 1, _BANDS)
        strata = strata.argsort(kind="stable").argsort() * n_bands // len(strata)
    fifths = np.full(len(labels), -1)
    copies = copied_nodes(
        data.graph, data.inputs, np.flatnonzero(nodes)
    )  # A test node's copy would flatter the scores.
    fifths[nodes] = stratified_parts(strata, _FIFTHS, np.random.RandomState(seed), copies)
    return fifths
