"""Building the operator from two passes over the edges. It holds four bytes for each entry, and no edge list."""

from collections.abc import Iterator

import numpy as np
import torch

from sgc_dgl.graph.normalization import normalize
from sgc_dgl.kernels import Matrix, Pattern
from sgc_dgl.kernels.cpu.sorting import count, place
from sgc_dgl.kernels.jit import jit
from sgc_dgl.tasks.out_of_core.sources import chunks, spans


def max_entries(num_edges: int, nodes: int, directed: bool) -> int:
    """The most entries that building holds: the edges before repeats are merged, and a self-loop for each node."""
    return nodes + (num_edges if directed else 2 * num_edges)


def build_matrix(edges: np.ndarray, nodes: int, directed: bool, device: torch.device) -> Matrix:
    """What `prepare` makes of `edges` by default. Unless `directed`, each listed pair is one edge each way."""
    # A counting sort. `cursors[row + 1]` starts where the row starts, and moves to where it ends, which is `indptr`.
    cursors = np.zeros(nodes + 2, np.int64)
    for rows, _ in _entries(edges, nodes, directed):
        count(rows, cursors[2:])
    np.cumsum(cursors, out=cursors)
    indices, indptr = np.empty(cursors[-1], np.int32), cursors[:-1]
    for rows, columns in _entries(edges, nodes, directed):
        place(rows, columns, cursors[1:], indices, None)
    if not directed:
        _drop_repeats(indptr, indices, np.full(nodes, -1, np.int32))
        indices.resize(indptr[-1], refcheck=False)  # Shrinks in place.
    offsets, neighbours = torch.from_numpy(indptr).to(device), torch.from_numpy(indices).to(device)
    pattern = Pattern(offsets, neighbours, single_use=offsets.is_cpu)  # The budget has no room for a renumbered copy.
    return normalize(pattern, None, "in", torch.float32)


def _entries(edges: np.ndarray, nodes: int, directed: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the rows and columns of the edges, and then of the missing self-loops."""
    lacks_loop = np.ones(nodes, bool)
    for span, chunk in chunks(edges):
        if chunk.min() < 0 or chunk.max() >= nodes:
            outside = (chunk < 0) | (chunk >= nodes)
            edge = np.flatnonzero(outside.any(axis=1))[0]
            raise ValueError(
                f"Edge {span.start + edge} joins nodes {chunk[edge, 0]} and {chunk[edge, 1]}, but the features have "
                f"{nodes} rows. Number the nodes from 0, and give each a row."
            )
        source, target = np.array(chunk.T, np.int32, order="C")
        lacks_loop[source[source == target]] = False
        yield target, source
        if not directed:
            yield source, target
    for span in spans(nodes, row_bytes=8):
        loops = (span.start + np.flatnonzero(lacks_loop[span])).astype(np.int32)
        yield loops, loops


@jit
def _drop_repeats(indptr: np.ndarray, indices: np.ndarray, last_row: np.ndarray) -> None:
    """Keep the first of each row's equal entries, and close up the gaps."""
    start = kept = 0
    for row in range(len(last_row)):
        for entry in range(start, indptr[row + 1]):
            column = indices[entry]
            indices[kept] = column
            kept += 1 if last_row[column] != row else 0
            last_row[column] = row
        start, indptr[row + 1] = indptr[row + 1], kept
