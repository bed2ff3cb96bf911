"""What a job is given, checked, and the name that a job takes from it."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
import torch

from sgc_dgl.graph import Nodes, node_ids
from sgc_dgl.kernels.fingerprint import fingerprint
from sgc_dgl.kernels.matrix import MAX_NODES
from sgc_dgl.tasks.out_of_core.sources import Source, chunks, open_array, spans

Edges: TypeAlias = Source | tuple[Source, Source]


class Inputs(NamedTuple):
    edges: np.ndarray  # (E, 2)
    features: np.ndarray  # (N, F)
    rows: np.ndarray | None  # The ids of the rows to keep, or None for all.

    @staticmethod
    def open(edges: Edges, features: Source, rows: Source | Nodes | None) -> "Inputs":
        """Check shapes and types. The values of the edges and features are checked as they are first read."""
        pairs, table = _open_edges(edges), _open_features(features)
        if rows is None:
            return Inputs(pairs, table, None)
        return Inputs(pairs, table, node_ids(open_array(rows, "rows"), len(table), "rows").numpy())

    @property
    def result_shape(self) -> tuple[int, int]:
        num_nodes, width = self.features.shape
        return num_nodes if self.rows is None else len(self.rows), width

    def kept_rows(self, panel: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the rows of `panel` that the result keeps, a chunk at a time."""
        for span in spans(self.result_shape[0], row_bytes=panel[0].nbytes):
            yield panel[span if self.rows is None else self.rows[span]]

    def identify(self, settings: object) -> str:
        """Name a job by its settings and by the contents of its inputs, since sizes and dates can stay the same."""
        contents = [_describe(self.edges, chunks(self.edges)), _describe(self.features, _finite_chunks(self.features))]
        if self.rows is not None:
            contents.append(_describe(self.rows, chunks(self.rows[:, None])))
        return hashlib.sha256(repr((settings, contents)).encode()).hexdigest()[:16]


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


def _open_features(source: Source) -> np.ndarray:
    features = open_array(source, "features")
    if features.ndim != 2 or features.dtype.kind not in "fiub" or features.size == 0 or len(features) > MAX_NODES:
        raise ValueError(
            f"features must be numbers in shape (N, F), with 1 to {MAX_NODES:,} rows and at least one column, "
            f"but are {features.dtype} of shape {features.shape}."
        )
    return features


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
