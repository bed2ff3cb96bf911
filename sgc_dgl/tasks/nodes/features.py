"""From a matrix, a DataFrame or nothing to the features that the heads read, in the same way at every call."""

from collections.abc import Sized
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sgc_dgl.graph import Graph, read_edges
from sgc_dgl.graph.edges import is_edge_list
from sgc_dgl.learning import columns
from sgc_dgl.learning.matrix import FeatureMatrix, Features, check_features, is_frame, values
from sgc_dgl.learning.taming import Taming
from sgc_dgl.tasks.nodes.links import Links

if TYPE_CHECKING:
    from pandas import DataFrame

    from sgc_dgl.learning.columns import ColumnEncoder

LARGE = 5e8  # Numbers that one hop or product reads. Past this, the search tries less.


class Inputs(NamedTuple):
    """A graph with its features."""

    links: Links
    matrix: FeatureMatrix

    @classmethod
    def read(
        cls,
        graph: Graph,
        edge_weight: Tensor | None,
        matrix: FeatureMatrix | None,
        n_rows: int | None,
        device: torch.device,
    ) -> "Inputs":
        """With no `matrix`, a node's one feature is its degree."""
        links = Links(graph, edge_weight, n_rows, device)
        return cls(links, links.neighbours.degrees.log1p().cpu().numpy() if matrix is None else matrix)

    def without_edges(self) -> "Inputs":
        no_edges = np.empty((2, 0), np.int64)
        return self._replace(links=Links(no_edges, None, self.links.num_nodes, self.device))

    @property
    def device(self) -> torch.device:
        return self.links.device

    @property
    def n_entries(self) -> int:
        return self.links.given.num_edges + values(self.matrix).size

    @property
    def is_large(self) -> bool:
        n_rows, width = self.matrix.shape
        n_stored = n_rows if isinstance(self.matrix, np.ndarray) else self.matrix.nnz
        return (self.links.given.num_edges + n_stored) * min(width, 128) > LARGE


class FeatureReader(NamedTuple):
    """What `fit` learnt about `feat`."""

    width: int  # of the matrix, and 0 if there are no usable features
    taming: Taming | None = None
    encoder: "ColumnEncoder | None" = None
    names: list[str] | None = None  # of all the DataFrame's columns

    @classmethod
    def fit(cls, feat: Features | None) -> tuple["FeatureReader", FeatureMatrix | None]:
        """Return the reader, and what it makes of `feat`."""
        if feat is None:
            return cls(0), None
        if is_frame(feat):
            frame: DataFrame = feat
            encoder = columns.ColumnEncoder(keep_tails=True)
            matrix = encoder.fit_transform(frame)
            width = matrix.shape[1]
            return cls(width, encoder=encoder, names=list(map(str, frame.columns))), matrix if width else None
        matrix = check_features(feat)
        taming = Taming.fit(matrix)
        return cls(matrix.shape[1], taming), taming.apply(matrix)

    def read(self, feat: Features | None) -> FeatureMatrix | None:
        if not self.width:
            return None
        if feat is None:
            raise ValueError("feat is None, but this model was fitted with features. Pass the same columns.")
        if self.encoder is not None:
            return self.encoder.transform(feat if is_frame(feat) else self._as_frame(feat))
        matrix = check_features(feat)
        _check_width(matrix, self.width)
        return matrix if self.taming is None else self.taming.apply(matrix)

    def shares_by_column(self, importances: NDArray) -> dict[str | int, float]:
        """Add up the (F,) `importances` of each column that the user gave, as shares, with the largest first."""
        totals: dict[str | int, float]
        if self.encoder is None:
            totals = (
                {} if self.taming is None else dict(enumerate(np.bincount(self.taming.sources, importances).tolist()))
            )
        else:
            totals = {name: float(importances[place].sum()) for name, place in self.encoder.slices_.items()}
        whole = sum(totals.values()) or 1
        return {name: totals[name] / whole for name in sorted(totals, key=totals.__getitem__, reverse=True)}

    def label_copies(self, feat: Features | None, labels: NDArray, nodes: NDArray, numeric: bool) -> list[str]:
        """The DataFrame's feature columns that alone give the `labels` of `nodes`."""
        if self.encoder is None or labels.ndim > 1:
            return []
        frame: DataFrame = feat
        is_feature = [name in self.encoder.kinds_ for name in self.names or ()]
        return columns.label_copies(frame.iloc[nodes, is_feature], labels, np.arange(len(nodes)), numeric=numeric)

    def _as_frame(self, feat: Features) -> "DataFrame":
        """A matrix has no names, so its columns are taken in the order of the DataFrame that `fit` was given."""
        from pandas import DataFrame

        matrix = check_features(feat)
        _check_width(matrix, len(self.names or ()))
        return DataFrame(matrix if isinstance(matrix, np.ndarray) else matrix.toarray(), columns=self.names)


def count_nodes(graph: Graph, feat: Features | None, labels: object, at_least: int = 0) -> int | None:
    """The number of nodes, where the graph may not tell it: the last nodes of a list of edges may have none."""
    if feat is not None:
        return np.shape(feat)[0]
    if not is_edge_list(graph):
        return None
    return len(labels) if isinstance(labels, Sized) else max(at_least, read_edges(graph).num_nodes)


def _check_width(matrix: FeatureMatrix, width: int) -> None:
    if matrix.shape[1] != width:
        raise ValueError(f"feat must have the {width:,} columns that fit was given, but has {matrix.shape[1]:,}.")
