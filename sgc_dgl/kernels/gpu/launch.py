"""Launching a Triton kernel without its dispatcher, which takes longer than a hop on a small graph."""

from collections.abc import Hashable
from typing import Any

import triton
from packaging.version import Version

# Earlier compiled kernels take other arguments than their source does.
_DIRECT = Version(triton.__version__) >= Version("3.3")
_compiled: dict[Hashable, Any] = {}


def launch(kernel: Any, variant: Hashable, grid: tuple[int, int, int], **arguments: Any) -> None:
    """Run `kernel`. `variant` must differ wherever Triton would compile it differently."""
    args = [arguments[name] for name in kernel.arg_names]
    compiled = _compiled.get(variant)
    if compiled is not None:
        compiled[grid](*args)
    else:
        compiled = kernel[grid](*args, enable_fp_fusion=True)  # The interpreter returns None.
        _compiled[variant] = compiled if _DIRECT else None
