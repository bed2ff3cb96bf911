"""Keeping what is derived from an immutable object for as long as that object lives."""

from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import torch

from sgc_dgl.torch_internals import has_wrappers

Result = TypeVar("Result")


def lasting(build: Callable[..., Result], *args: Any, grad: bool = False) -> Result:
    """Return `build(*args)`, made of tensors that any later call can use.

    Those of `inference_mode` could not be used for training, nor those of `torch.func` or `torch.export` outside them.
    These tools act on one thread, so another one is out of their reach.
    """
    if has_wrappers():
        with ThreadPoolExecutor(1) as elsewhere:
            return elsewhere.submit(lambda: lasting(build, *args, grad=grad)).result()
    if not torch.is_inference_mode_enabled() and torch.is_grad_enabled() == grad:
        return build(*args)
    with torch.inference_mode(False), torch.set_grad_enabled(grad):
        return build(*args)


class Memoizing:
    """Gives a class `memo`. What it keeps stays out of copies and pickles."""

    def memo(self, build: Callable[..., Result], *args: Hashable) -> Result:
        """Return `build(self, *args)`, computed once. The result must not refer back to `self`."""
        kept, key = vars(self).setdefault("_kept", {}), (build, *args)
        if key not in kept:
            kept[key] = lasting(build, self, *args)
        return kept[key]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_kept"}
