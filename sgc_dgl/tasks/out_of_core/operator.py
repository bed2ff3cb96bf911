"""The operator as a file, which is built once, and which each hop of each rank reads in order.

It starts with the float32 scales of all rows, and then those of all columns. Blocks of rows follow, each as the lengths
of its CSR arrays and then those arrays: `indptr`, `indices`, and `values` if there are weights.
"""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import torch
from torch import Tensor

from sgc_dgl.kernels import Matrix, Pattern
from sgc_dgl.tasks.out_of_core.inputs import EdgeList

ROWS, COLUMNS = 0, 1
_ARRAYS = np.int64, np.int32, np.float32


def operator_bytes(edges: EdgeList) -> int:
    """The most that the file can hold, apart from a few bytes for each block."""
    return 16 * edges.nodes + edges.entry_bytes * edges.max_entries


def skip_scales(file: BinaryIO, nodes: int) -> None:
    file.seek(8 * nodes)


def write_scales(file: BinaryIO, nodes: int, first: int, scales: tuple[Tensor, Tensor]) -> None:
    """Write the scales of the rows and of the columns from `first` on."""
    for side, scale in enumerate(scales):
        file.seek(4 * (side * nodes + first))
        file.write(scale.numpy().data)


def write_block(file: BinaryIO, pattern: Pattern, values: Tensor | None) -> None:
    arrays = pattern.indptr, pattern.indices, torch.empty(0) if values is None else values
    file.write(np.array([len(array) for array in arrays], np.int64).data)
    for array in arrays:
        file.write(array.numpy().data)


@dataclass
class StoredOperator:
    """`S = diag(r) A diag(c)`, read to `device`. If `is_resident`, the first hop keeps the blocks for the others."""

    path: Path
    nodes: int
    device: torch.device
    is_resident: bool
    _kept: list[Matrix] | None = None

    def scales(self, side: int, span: slice) -> Tensor:
        """Part of r for `ROWS`, or of c for `COLUMNS`."""
        offset = 4 * (side * self.nodes + span.start)
        return torch.from_numpy(np.fromfile(self.path, np.float32, span.stop - span.start, offset=offset)).to(
            self.device
        )

    def blocks(self) -> Iterable[Matrix]:
        """`diag(r) A`, some rows at a time, from the top."""
        if not self.is_resident:
            return _reading_ahead(self._read_blocks())
        self._kept = self._kept or list(self._read_blocks())
        return self._kept

    def _read_blocks(self) -> Iterator[Matrix]:
        ones, first = torch.ones(1, dtype=torch.float32, device=self.device).expand(self.nodes), 0
        ones = ones if ones.is_cpu else ones.contiguous()  # Only a GPU's kernel reads them.
        with self.path.open("rb") as file:
            skip_scales(file, self.nodes)
            while first < self.nodes:
                arrays = zip(_ARRAYS, np.fromfile(file, np.int64, len(_ARRAYS)), strict=True)
                indptr, indices, values = (torch.from_numpy(np.fromfile(file, *one)).to(self.device) for one in arrays)
                pattern = Pattern(indptr, indices, single_use=True, width=self.nodes)
                row_scale = self.scales(ROWS, slice(first, first + pattern.size))
                yield Matrix(pattern, values if len(values) else None, row_scale, ones)
                first += pattern.size


def _reading_ahead(blocks: Iterator[Matrix]) -> Iterator[Matrix]:
    """Read each block while the one before it is in use."""
    with ThreadPoolExecutor(1) as reader:
        upcoming = reader.submit(next, blocks, None)
        while (block := upcoming.result()) is not None:
            upcoming = reader.submit(next, blocks, None)
            yield block
