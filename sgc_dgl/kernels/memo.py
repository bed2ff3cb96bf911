"""Keeping what is derived from an immutable object for as long as that object lives."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch

Result = TypeVar("Result")


@contextmanager
def lasting(grad: bool) -> Iterator[None]:
    """Leave `inference_mode`, whose tensors could not be used for training later."""
    with torch.inference_mode(False), torch.set_grad_enabled(grad):
        yield


class Memoizing:
    """Gives a class `memo`. What it keeps stays out of copies and pickles."""

    def memo(self, build: Callable[..., Result], *args: Hashable) -> Result:
        """Return `build(self, *args)`, computed once. The result must not refer back to `self`."""
        kept, key = vars(self).setdefault("_kept", {}), (build, *args)
        if key not in kept:
            with lasting(grad=False):
                kept[key] = build(self, *args)
        return kept[key]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_kept"}
