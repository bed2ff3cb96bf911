"""Arrays for the CPU kernels."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from sgc_dgl.kernels.cpu.simd import CACHE_LINE
from sgc_dgl.kernels.jit import kernel
from sgc_dgl.torch_internals import has_wrappers


def empty(shape: tuple[int, ...], dtype: np.dtype, allocate: Callable[..., np.ndarray] = np.empty) -> np.ndarray:
    """Return an array that starts on a cache line. With `np.zeros` to `allocate` it, it holds zeros.

    NumPy asks Linux for huge pages and torch does not, which makes fresh memory several times cheaper to touch.
    """
    raw = allocate(math.prod(shape) * dtype.itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, raw, _to_next_line(raw))


@kernel
def _to_next_line(raw: np.ndarray) -> int:
    """Python takes ten times as long to find an array's address."""
    return int(-np.int64(raw.ctypes.data) % CACHE_LINE)


def as_array(tensor: torch.Tensor) -> np.ndarray:
    """View a CPU tensor as a contiguous array. bfloat16 becomes uint16."""
    if tensor.dtype == torch.bfloat16:
        return as_array(tensor.detach().view(torch.int16)).view(np.uint16)
    return tensor.contiguous().numpy(force=tensor.requires_grad or tensor.is_neg())


def quick(tensor: torch.Tensor) -> Any:
    """`tensor` for code that suits NumPy and torch alike. On the CPU it is NumPy's view, which has less overhead."""
    return tensor.numpy() if tensor.is_cpu and not has_wrappers() else tensor


def as_dtype(tensor: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """`tensor.to(dtype)`, which takes microseconds to find that it has nothing to do."""
    return tensor if tensor.dtype == dtype else tensor.to(dtype)


def as_tensor(array: np.ndarray) -> torch.Tensor:
    """Undo `as_array`."""
    if array.dtype == np.uint16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)
