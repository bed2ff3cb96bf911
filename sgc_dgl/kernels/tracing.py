"""Noticing that one of PyTorch's tools is watching the tensors, and would miss what a kernel does with them."""

from collections.abc import Callable
from typing import Any

import torch
import torch.library
from torch.autograd import forward_ad

HAS_CUSTOM_OPS = hasattr(torch.library, "custom_op")  # torch 2.4 and later


def _probe(owner: Any, name: str) -> Callable[[], Any]:
    """torch has no public way to ask some of these. Where a private one is gone, plain calls still work."""
    return getattr(owner, name, bool)


is_compiling = _probe(torch.compiler, "is_compiling")
is_transforming = _probe(torch._C, "_are_functorch_transforms_active")
_dispatch_modes = _probe(torch._C, "_len_torch_dispatch_stack")
_function_modes = _probe(torch._C, "_len_torch_function_stack")


def is_traced() -> bool:
    """Whether this runs under `torch.compile`, `torch.export`, `torch.func`, forward-mode AD or a dispatch mode."""
    if is_compiling() or is_transforming() or _dispatch_modes() or getattr(forward_ad, "_current_level", -1) >= 0:
        return HAS_CUSTOM_OPS
    return False


def has_wrappers() -> bool:
    """Whether this thread's new tensors would be a tool's stand-ins, and not real ones."""
    return bool(is_transforming() or _dispatch_modes() or (is_compiling() and _function_modes()))
