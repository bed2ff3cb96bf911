"""A 64-bit digest of a tensor's contents, in one read.

A tensor's version counter misses writes through `.data`, NumPy and fused optimisers, so only its bytes can say that it
is unchanged. Each word is offset by its position and scrambled one-to-one (SplitMix64), and the results are added.
A change to one word always shows, and any other is missed with a chance of about 2^-64.
"""

from collections.abc import Hashable

import numpy as np
import torch
from numba import prange
from torch import Tensor

from sgc_dgl.kernels import triton_runs_on
from sgc_dgl.kernels.jit import jit, parallel_jit
from sgc_dgl.kernels.threads import threads
from sgc_dgl.torch_internals import coo_parts

STRIDE, FIRST, SECOND = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64)
WORD_SECONDS, BLOCK = 1e-9, 2048


def fingerprint(tensor: Tensor | None) -> Hashable:
    """Return a value that is equal for tensors of equal layout, shape, dtype, device and bytes."""
    if tensor is None:
        return None
    tensor = tensor.detach()
    if tensor.layout == torch.sparse_csr:
        parts = [tensor.crow_indices(), tensor.col_indices(), tensor.values()]
    elif tensor.layout != torch.strided:
        parts = [*coo_parts(tensor.to_sparse_coo())]
    else:
        parts = [tensor]
    return tensor.layout, tensor.shape, tensor.dtype, tensor.device, *map(_digest, parts)


def _digest(tensor: Tensor) -> Hashable:
    if tensor.numel() == 0:
        return None
    raw = tensor.contiguous().view(-1).unsqueeze(1).view(torch.uint8).view(-1)
    raw = raw.clone() if raw.storage_offset() % 8 else raw
    whole = len(raw) // 8 * 8
    words, tail = raw[:whole].view(torch.int64), tuple(raw[whole:].tolist())
    if triton_runs_on(words.device):
        return _mix_on_card(words), tail
    array = words.numpy(force=True).view(np.uint64)
    with threads(len(array) * WORD_SECONDS) as count:
        return int(_mix(array, 0) if count == 1 else _mix_threaded(array, count)), tail


def _mix_on_card(words: Tensor) -> int:
    from sgc_dgl.kernels.gpu.kernels import digest

    sums = words.new_empty(len(words) // BLOCK + 1)
    with torch.cuda.device_of(words):
        digest[(len(sums),)](words, sums, len(words), int(STRIDE), int(FIRST), int(SECOND), BLOCK)
    return int(sums.sum())


@jit
def _mix(words: np.ndarray, first: int) -> np.uint64:
    total = np.uint64(0)
    for at in range(len(words)):
        word = words[at] + np.uint64(first + at) * STRIDE
        word = (word ^ word >> np.uint64(30)) * FIRST
        word = (word ^ word >> np.uint64(27)) * SECOND
        total += word ^ word >> np.uint64(31)
    return total


@parallel_jit
def _mix_threaded(words: np.ndarray, count: int) -> np.uint64:
    total = np.uint64(0)
    for thread in prange(count):
        first = len(words) * thread // count
        total += _mix(words[first : len(words) * (thread + 1) // count], first)
    return total
