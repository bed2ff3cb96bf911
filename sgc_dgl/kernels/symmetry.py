"""Telling whether a sparse matrix is symmetric, in one read and without sorting it.

A digest of each entry is added, and that of its mirror image taken away. The total is 0 for a symmetric matrix, and for
any other with a probability of about 2^-64.
"""

from typing import Any

import numpy as np
import torch
from numba.extending import register_jitable
from torch import Tensor

from sgc_dgl.kernels.cpu.memory import as_array
from sgc_dgl.kernels.hashing import scramble
from sgc_dgl.kernels.jit import kernel

CHUNKS, SMALLEST_CHUNK = 32, 2**17


def asymmetry(indptr: Tensor, indices: Tensor, values: Tensor | None) -> int:
    """The total for a CSR matrix. Repeated entries count one by one, not as their sum."""
    bits = None if values is None else values.detach().view(torch.int32 if values.element_size() == 4 else torch.int64)
    if indptr.is_cpu:
        return _asymmetry_by_loop(as_array(indptr), as_array(indices), None if bits is None else as_array(bits))
    return asymmetry_by_tensors(indptr, indices, bits)


def asymmetry_by_tensors(indptr: Tensor, indices: Tensor, bits: Tensor | None) -> int:
    """Each step makes six int64 numbers for an entry, so it takes a chunk of them at a time."""
    total, step = indptr.new_zeros(()), max(SMALLEST_CHUNK, len(indices) // CHUNKS + 1)
    for start in range(0, len(indices), step):
        columns = indices[start : start + step].long()
        rows = torch.searchsorted(indptr, torch.arange(start, start + len(columns), device=indptr.device), right=True)
        total += _difference(
            rows - 1, columns, 0 if bits is None else scramble(bits[start : start + step].long())
        ).sum()
    return int(total)


@kernel
def _asymmetry_by_loop(indptr: np.ndarray, indices: np.ndarray, bits: np.ndarray | None) -> int:
    total = 0
    for row in range(len(indptr) - 1):
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            total += _difference(row, np.int64(indices[entry]), 0 if bits is None else scramble(np.int64(bits[entry])))
    return total


@register_jitable
def _difference(row: Any, column: Any, value: Any) -> Any:
    return scramble((row << 32 | column) ^ value) - scramble((column << 32 | row) ^ value)
