"""The back ends. Each is one module with the two functions of `Backend`, and knows nothing of graphs or gradients."""

import os
import shutil
import sysconfig
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol, cast

import torch
from torch import Tensor

from sgc_dgl.compat import import_dgl
from sgc_dgl.kernels.matrix import Matrix, Pattern

__all__ = ["Backend", "Matrix", "Pattern", "check_backend", "choose_backend"]

_MODULES = {"dgl": "message_passing", "torch": "sparse_product", "numba": "cpu.hops", "triton": "gpu.hops"}


class Backend(Protocol):
    """Dense arguments are two-dimensional, not empty, and on the matrix's device. They are never written to."""

    def polynomial(self, matrix: Matrix, x: Tensor, weights: Sequence[float] | Tensor, bias: Tensor | None) -> Tensor:
        """`sum_i weights[i] S^i x + bias`, summed in the matrix's dtype and returned in that of `x`.

        A matrix that is not square makes one hop, and `weights[0]` is 0.
        """

    def edge_dots(self, pattern: Pattern, left: Tensor, right: Tensor) -> Tensor:
        """`left[row] . right[column]` for each entry, which is the gradient of a hop with respect to the values."""


def check_backend(name: str) -> None:
    """Refuse a name that is no back end's."""
    if name != "auto" and name not in _MODULES:
        raise ValueError(f"backend must be 'auto' or one of {tuple(_MODULES)}, but is {name!r}.")


@cache
def choose_backend(name: str, device: torch.device) -> Backend:
    """Return the back end `name`, or the fastest on `device` for `"auto"`. One that cannot run there raises."""
    check_backend(name)
    if name == "auto":
        name = "numba" if device.type == "cpu" else "triton" if triton_runs_on(device) else "torch"
    elif name == "dgl":
        import_dgl("backend='dgl'")
    elif name == "triton" and find_spec("triton") is None:
        raise ImportError("backend='triton' needs Triton, which is not installed. Install it, or use backend='auto'.")
    interpreted = os.environ.get("TRITON_INTERPRET") == "1"
    needed = {"numba": "cpu", "triton": device.type if interpreted else "cuda"}.get(name, device.type)
    if device.type != needed:
        raise ValueError(f"backend={name!r} runs on {needed}, but feat is on {device}. Move it, or use backend='auto'.")
    return cast(Backend, import_module(f"{__name__}.{_MODULES[name]}"))


@cache
def triton_runs_on(device: torch.device) -> bool:
    """Triton needs an NVIDIA GPU from Ampere on, and a C compiler and Python's headers for its launchers."""
    return (
        device.type == "cuda"
        and torch.version.hip is None
        and torch.cuda.get_device_capability(device) >= (8, 0)
        and find_spec("triton") is not None
        and not import_module("triton").__version__.startswith("2.")
        and any(map(shutil.which, (os.environ.get("CC", "gcc"), "clang")))
        and _has_python_headers()
    )


def _has_python_headers() -> bool:
    scheme = sysconfig.get_default_scheme().replace("posix_local", "posix_prefix")  # As Triton does, for Debian.
    return Path(sysconfig.get_path("include", scheme), "Python.h").exists()
