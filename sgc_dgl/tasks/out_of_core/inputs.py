"""What a job is given, checked, and the name that a job takes from it."""

import hashlib
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch

from sgc_dgl.graph import Nodes, check_normalization, node_ids
from sgc_dgl.graph.normalization import check_weight_values
from sgc_dgl.kernels.fingerprint import fingerprint
from sgc_dgl.kernels.matrix import MAX_NODES
from sgc_dgl.tasks.out_of_core.sources import Source, chunks, open_array

Edges: TypeAlias = Source | tuple[Source, Source]
_EDGE_BYTES = 16


class EdgeList(NamedTuple):
    """A graph as it is listed, and how to read it."""

    pairs: np.ndarray  # (E, 2)
    weights: np.ndarray | None  # (E, 1)
    nodes: int
    directed: bool
    sum_weights: bool
    self_loops: str
    degree: str

    @property
    def max_entries(self) -> int:
        """The entries before any repeat is dropped, with a self-loop for each node."""
        return self.nodes + len(self.pairs) * (1 if self.directed else 2)

    @property
    def entry_bytes(self) -> int:
        return 4 if self.weights is None else 8

    def chunks(self) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
        """Yield some pairs at a time, with their weights in float32."""
        weights = None if self.weights is None else chunks(self.weights, _EDGE_BYTES)
        for _, pairs in chunks(self.pairs, _EDGE_BYTES):
            yield pairs, None if weights is None else next(weights)[1][:, 0].astype(np.float32)


class Inputs(NamedTuple):
    edges: EdgeList
    features: np.ndarray  # (N, F)
    rows: np.ndarray | None  # The ids of the rows to keep, or None for all.

    @staticmethod
    def open(
        edges: Edges, weights: Source | None, features: Source, rows: Source | Nodes | None, **choices: Any
    ) -> "Inputs":
        """Check shapes and types. `identify` checks the values. `choices` are the last fields of `EdgeList`."""
        pairs, table = _open_edges(edges), _open_features(features)
        edge_list = EdgeList(
            pairs, None if weights is None else _open_weights(weights, len(pairs)), len(table), **choices
        )
        check_normalization(edge_list.self_loops, edge_list.degree)
        ids = None if rows is None else node_ids(open_array(rows, "rows"), len(table), "rows").numpy()
        return Inputs(edge_list, table, ids)

    def identify(self, settings: object) -> str:
        """Name a job by its settings and by the contents of its inputs, since sizes and dates can stay the same."""
        pairs, weights, nodes, *choices = self.edges
        contents = [_describe(pairs, _checked_pairs(pairs, nodes))]
        if weights is not None:
            contents.append(_describe(weights, _checked_weights(weights)))
        contents.append(_describe(self.features, _finite_chunks(self.features)))
        if self.rows is not None:
            contents.append(_describe(self.rows, chunks(self.rows[:, None])))
        return hashlib.sha256(repr((settings, choices, contents)).encode()).hexdigest()[:16]


def _open_edges(source: Edges) -> np.ndarray:
    """An array of shape (2, 2) is read as (2, E), as `propagate` reads it."""
    if isinstance(source, tuple):  # What `graph.edges()` returns.
        source = np.stack([open_array(ends, "edges") for ends in source])
    edges = open_array(source, "edges")
    if edges.ndim != 2 or 2 not in edges.shape or edges.dtype.kind not in "iu":
        raise ValueError(
            f"edges must be integers in shape (2, E) or (E, 2), but are {edges.dtype} of shape {edges.shape}."
        )
    return edges.T if len(edges) == 2 else edges


def _open_weights(source: Source, num_edges: int) -> np.ndarray:
    weights = open_array(source, "edge_weight")
    if weights.shape not in ((num_edges,), (num_edges, 1)) or weights.dtype.kind not in "fiub":
        raise ValueError(
            f"The weights must be one number for each listed edge, in shape ({num_edges},) or ({num_edges}, 1), "
            f"but are {weights.dtype} of shape {weights.shape}."
        )
    return weights.reshape(num_edges, 1)


def _open_features(source: Source) -> np.ndarray:
    features = open_array(source, "features")
    if features.ndim != 2 or features.dtype.kind not in "fiub" or features.size == 0 or len(features) > MAX_NODES:
        raise ValueError(
            f"features must be numbers in shape (N, F), with 1 to {MAX_NODES:,} rows and at least one column, "
            f"but are {features.dtype} of shape {features.shape}."
        )
    return features


def _checked_pairs(pairs: np.ndarray, nodes: int) -> Iterator[tuple[slice, np.ndarray]]:
    for span, chunk in chunks(pairs):
        if chunk.min() < 0 or chunk.max() >= nodes:
            edge = np.flatnonzero(((chunk < 0) | (chunk >= nodes)).any(axis=1))[0]
            raise ValueError(
                f"Edge {span.start + edge} joins nodes {chunk[edge, 0]} and {chunk[edge, 1]}, but the features have "
                f"{nodes} rows. Number the nodes from 0, and give each a row."
            )
        yield span, chunk


def _checked_weights(weights: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    for span, chunk in chunks(weights):
        as_used = torch.from_numpy(chunk[:, 0].astype(np.float64)).float()
        check_weight_values(as_used, torch.arange(span.start, span.stop))
        yield span, chunk


def _finite_chunks(features: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """As `chunks`, but refuse a value that is not finite in float32, which each hop would spread to more rows."""
    for span, chunk in chunks(features):
        with np.errstate(over="ignore"):
            finite = np.isfinite(chunk.astype(np.float32, copy=False))
        if not finite.all():
            row, column = np.argwhere(~finite)[0]
            raise ValueError(
                f"Row {span.start + row} of the features holds {chunk[row, column]} in column {column}, which would "
                "spread to its neighbours. Replace it with a number that is finite in float32."
            )
        yield span, chunk


def _describe(array: np.ndarray, parts: Iterator[tuple[slice, np.ndarray]]) -> list[object]:
    """The form of `array`, and a fingerprint of each of its `parts`."""
    description: list[object] = [array.shape, array.dtype.str, array.strides]
    for _, chunk in parts:
        as_stored = chunk.flatten(order="K").view(np.uint8)
        description.append(fingerprint(torch.from_numpy(as_stored)))
    return description
