"""A 64-bit digest of a tensor's contents, in one read.

A tensor's version counter misses writes through `.data`, NumPy and fused optimisers, so only its bytes can say that it
is unchanged. Each word is offset by its position and scrambled one-to-one (SplitMix64), and the results are added.
A change to one word always shows, and any other is missed with a probability of about 2^-64.
"""

from collections.abc import Hashable

import numpy as np
import torch
from torch import Tensor

from sgc_dgl.kernels import triton_runs_on
from sgc_dgl.kernels.cpu.simd import item
from sgc_dgl.kernels.cpu.team import LEADER, Team, fork, share
from sgc_dgl.kernels.hashing import STRIDE, UNSIGNED, scramble
from sgc_dgl.kernels.jit import kernel
from sgc_dgl.kernels.threads import threads
from sgc_dgl.torch_internals import coo_parts

WORD_SECONDS = 1e-9
BLOCK, CHUNK = 2048, 2**24  # The words that a Triton program takes, and that torch takes at a time.


def fingerprint(tensor: Tensor | None) -> Hashable:
    """Return a value that is equal for tensors of equal layout, shape, dtype, device and bytes."""
    if tensor is None:
        return None
    tensor = tensor.detach()
    return tensor.layout, tensor.shape, tensor.dtype, tensor.device, *map(_digest, _arrays(tensor))


def _arrays(tensor: Tensor) -> tuple[Tensor, ...]:
    if tensor.layout in (torch.sparse_csr, torch.sparse_bsr):
        return tensor.crow_indices(), tensor.col_indices(), tensor.values()
    if tensor.layout in (torch.sparse_csc, torch.sparse_bsc):
        return tensor.ccol_indices(), tensor.row_indices(), tensor.values()
    return coo_parts(tensor) if tensor.layout == torch.sparse_coo else (tensor,)


def _digest(tensor: Tensor) -> Hashable:
    if tensor.numel() == 0:
        return None
    raw = tensor.contiguous().view(-1).unsqueeze(1).view(torch.uint8).view(-1)
    raw = raw.clone() if raw.storage_offset() % 8 else raw
    whole = len(raw) // 8 * 8
    words, tail = raw[:whole].view(torch.int64), tuple(raw[whole:].tolist())
    if triton_runs_on(words.device):
        return _mix_on_gpu(words), tail
    if not words.is_cpu:
        return int(sum(_mix_by_tensors(words, first) for first in range(0, len(words), CHUNK))), tail
    with threads(len(words) * WORD_SECONDS) as team:
        sums = np.empty(team.size, np.int64)
        _mix(team, words.numpy(force=True), sums)
    return int(sums.sum()), tail


def _mix_by_tensors(words: Tensor, first: int) -> Tensor:
    chunk = words[first : first + CHUNK]
    return scramble(chunk + torch.arange(first, first + len(chunk), device=words.device) * STRIDE).sum()


def _mix_on_gpu(words: Tensor) -> int:
    from sgc_dgl.kernels.gpu.kernels import digest

    sums = words.new_empty(len(words) // BLOCK + 1)
    with torch.cuda.device_of(words):
        digest[(len(sums),)](words, sums, len(words), *UNSIGNED, BLOCK)
    return int(sums.sum())


@kernel
def _mix(team: Team, words: np.ndarray, sums: np.ndarray) -> None:
    if team.thread == LEADER:
        return fork(team, words, sums)
    start, stop = share(team, len(words))
    total = 0
    for at in range(start, stop):
        total += scramble(item(words, at) + at * STRIDE)
    sums[team.thread] = total
