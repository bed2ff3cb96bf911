"""Arrays for the CPU kernels."""

import math

import numpy as np
import torch

from sgc_dgl.kernels.cpu.simd import CACHE_LINE


def empty(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Return an array that starts on a cache line.

    NumPy asks Linux for huge pages and torch does not, which makes fresh memory several times cheaper to touch.
    """
    raw = np.empty(math.prod(shape) * dtype.itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % CACHE_LINE)


def as_array(tensor: torch.Tensor) -> np.ndarray:
    """View a CPU tensor as a contiguous array. bfloat16 becomes uint16."""
    if tensor.dtype == torch.bfloat16:
        return as_array(tensor.detach().view(torch.int16)).view(np.uint16)
    return tensor.contiguous().numpy(force=True)


def as_tensor(array: np.ndarray) -> torch.Tensor:
    """Undo `as_array`."""
    if array.dtype == np.uint16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)
