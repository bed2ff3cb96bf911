"""From a list of edges to the operator's file, by a counting sort.

One pass over the edges counts each row's entries. Each further pass places those of as many rows as fit in memory.
The blocks are cut by the counts alone, so the file is the same in any budget.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from typing import Any, BinaryIO

import numpy as np
import torch
from torch import Tensor

from sgc_dgl.graph.normalization import degrees_of, scales_for
from sgc_dgl.kernels import Pattern
from sgc_dgl.kernels.cpu.sorting import count, place
from sgc_dgl.kernels.hashing import STRIDE
from sgc_dgl.kernels.jit import kernel
from sgc_dgl.kernels.sizes import next_power_of_two
from sgc_dgl.progress import progress_bar
from sgc_dgl.questions import Choice, Question
from sgc_dgl.tasks.out_of_core.inputs import EdgeList
from sgc_dgl.tasks.out_of_core.operator import skip_scales, write_block, write_scales
from sgc_dgl.tasks.out_of_core.sources import spans

BLOCK_SIZE = 2**21  # About the entries of a block, where each row counts as two more.
BYTES_PER_NODE = 24  # The offsets and the degrees.
BUILDING_BYTES = BYTES_PER_NODE + 8  # The least for each node, with some room for the entries.
MOST_THREADS = 4  # Each one looks at every edge.
FINISHING_BYTES = 24  # For each entry of a block, while its repeats are dropped.


def write_operator(file: BinaryIO, edges: EdgeList, room: float, progress: bool) -> None:
    """Write the operator of `edges`, in `room` bytes of memory."""
    offsets = np.zeros(edges.nodes + 1, np.int64)
    _for_entries(edges, 0, edges.nodes, lambda rows, _: count(rows, offsets[1:]))
    np.cumsum(offsets, out=offsets)
    bounds = _cut_blocks(offsets)
    largest = int(np.diff(offsets[bounds]).max())
    spare = room - BYTES_PER_NODE * edges.nodes - FINISHING_BYTES * max(0, largest - BLOCK_SIZE)
    capacity = max(largest, int(spare) // edges.entry_bytes)

    sides = {"both": ("in", "out"), "out": ("out",)}.get(edges.degree, ("in",))
    degrees = {side: torch.from_numpy(np.zeros(edges.nodes)) for side in sides}
    skip_scales(file, edges.nodes)
    blocks = _sorted_blocks(edges, offsets, bounds, capacity)
    for first, indptr, entries in progress_bar("Graph", blocks, show=progress, total=len(bounds) - 1):
        pattern, values = _finish_block(edges, first, indptr, entries)
        write_block(file, pattern, values)
        if "in" in degrees:
            degrees["in"][first : first + pattern.size] = degrees_of(pattern, values, "in")
        if "out" in degrees:
            weights = torch.ones(pattern.nnz) if values is None else values
            degrees["out"].index_add_(0, pattern.indices, weights.double())
    for span in spans(edges.nodes, row_bytes=8):
        part = {side: degrees[side][span] for side in sides}
        write_scales(file, edges.nodes, span.start, scales_for(edges.degree, part.__getitem__, torch.float32))


def _cut_blocks(offsets: np.ndarray) -> np.ndarray:
    """The first row of each block, and then the number of rows."""
    sizes = np.arange(0, 2 * len(offsets), 2)
    sizes += offsets
    return np.union1d(sizes.searchsorted(np.arange(0, sizes[-1], BLOCK_SIZE)), len(offsets) - 1)


def _sorted_blocks(
    edges: EdgeList, offsets: np.ndarray, bounds: np.ndarray, capacity: int
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Yield each block's first row, its `indptr` and its entries. This uses up `offsets`."""
    starts = offsets[bounds]
    placed = np.empty(min(capacity, starts[-1]), f"i{edges.entry_bytes}")
    first = 0
    while first < len(bounds) - 1:
        stop = int(starts.searchsorted(starts[first] + capacity, "right")) - 1
        offsets[bounds[first] : bounds[stop]] -= starts[first]
        _for_entries(
            edges, bounds[first], bounds[stop], lambda rows, entries: place(rows, entries, offsets, placed, None)
        )
        for start, (top, bottom) in zip(starts[first:stop] - starts[first], pairwise(bounds[first:]), strict=False):
            indptr = np.concatenate([[0], offsets[top:bottom] - start])  # Each cursor has moved to its row's end.
            yield top, indptr, placed[start : start + indptr[-1], None].view(np.int32)
        first = stop


def _for_entries(edges: EdgeList, first: int, stop: int, use: Callable[[np.ndarray, np.ndarray], None]) -> None:
    """Call `use` with the entries of some rows, a chunk of the edges at a time. Each thread has rows of its own.

    It gets their rows, and for each entry one number that holds its column, and then the bits of any weight.
    """

    def use_share(source: np.ndarray, target: np.ndarray, bits: np.ndarray | None, top: int, bottom: int) -> None:
        rows = np.empty(2 * len(source) + 1, np.int32)
        entries = np.empty((len(rows), edges.entry_bytes // 4), np.int32)
        found = _select(source, target, bits, not edges.directed, top, bottom - top, rows, entries)
        use(rows[:found], entries[:found].view(f"i{edges.entry_bytes}").ravel())

    bounds = np.linspace(first, stop, min(torch.get_num_threads(), MOST_THREADS) + 1).astype(np.int64).tolist()
    with ThreadPoolExecutor(len(bounds) - 1) as pool:
        for pairs, weights in edges.chunks():
            source, target = np.array(pairs.T, np.int32, order="C")
            bits = None if weights is None else weights.view(np.int32)
            list(pool.map(partial(use_share, source, target, bits), bounds[:-1], bounds[1:]))


def _finish_block(
    edges: EdgeList, first: int, indptr: np.ndarray, entries: np.ndarray
) -> tuple[Pattern, Tensor | None]:
    """Drop the repeats, unless they add up, and add the self-loops."""
    kept = np.empty((entries.shape[1], len(entries) + len(indptr)), np.int32)
    drops_repeats = not (edges.directed or edges.sum_weights)
    places = np.full(next_power_of_two(max(4096, 2 * int(np.diff(indptr).max()))) * drops_repeats, -1, np.int32)
    adds_loop = edges.self_loops != "none", edges.self_loops == "always"
    row, entry, earlier = _finish_rows(first, indptr, entries, places, adds_loop, kept)
    if row >= 0:
        one, other = np.array([kept[1, earlier], entries[entry, 1]]).view(np.float32)
        raise Question(
            f"The edge between nodes {row} and {entries[entry, 0]} has two weights, {one!s} and {other!s}.",
            Choice("to add them up", sum_weights=True),
            Choice("if each direction has its own", directed=True),
        )
    indices, *bits = torch.from_numpy(kept[:, : indptr[-1]])
    return Pattern(torch.from_numpy(indptr), indices, width=edges.nodes), bits[0].view(torch.float32) if bits else None


@kernel
def _select(
    source: np.ndarray,
    target: np.ndarray,
    bits: np.ndarray | None,
    mirrors: bool,
    first: int,
    size: int,
    rows: np.ndarray,
    entries: np.ndarray,
) -> int:
    """Each entry is written, and then counted only if it is wanted, since a branch on that would be a guess."""
    found = np.uint64(0)
    for edge in range(len(source)):
        for is_mirrored in (False, True):
            row, column = (source[edge], target[edge]) if is_mirrored else (target[edge], source[edge])
            rows[found], entries[found, 0] = row, column
            is_wanted = (np.uint64(row - first) < np.uint64(size)) & (not is_mirrored or (mirrors & (row != column)))
            if bits is not None:
                entries[found, 1] = bits[edge]
                is_wanted &= bits[edge] > 0  # An edge of weight 0, or of -0, is no edge.
            found += np.uint64(is_wanted)
    return int(found)


_ONE = int(np.float32(1).view(np.int32))


@kernel
def _finish_rows(
    first: int,
    indptr: np.ndarray,
    entries: np.ndarray,
    places: np.ndarray,
    adds_loop: tuple[bool, bool],
    kept: np.ndarray,
) -> tuple[int, int, Any]:
    """Fill `kept` and rewrite `indptr`. Return a row, an entry and a kept one whose weights conflict, or -1 for each.

    `places` is a hash table of where each of a row's columns was kept, or is empty if repeats stay. `adds_loop` says
    whether to add one to a row that has none, and to a row that has.
    """
    start = count = 0
    is_weighted, mask = len(kept) > 1, len(places) - 1
    for row in range(len(indptr) - 1):
        row_start, has_loop = count, False
        for entry in range(start, indptr[row + 1]):
            column = entries[entry, 0]
            has_loop |= column == first + row
            if len(places):
                slot = (column * STRIDE >> 32) & mask
                while places[slot] >= row_start and kept[0, places[slot]] != column:
                    slot = (slot + 1) & mask
                if places[slot] >= row_start:
                    if is_weighted and kept[1, places[slot]] != entries[entry, 1]:
                        return first + row, entry, places[slot]
                    continue
                places[slot] = count
            kept[-1, count], kept[0, count] = entries[entry, -1], column
            count += 1
        if adds_loop[int(has_loop)]:
            kept[-1, count], kept[0, count] = _ONE, first + row
            count += 1
        start, indptr[row + 1] = indptr[row + 1], count
    return -1, -1, -1
