"""Keeping what is derived from an immutable object for as long as that object lives."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import torch

Result = TypeVar("Result")


class Memoizing:
    """Gives a class `memo`. What it keeps stays out of copies and pickles."""

    def memo(self, build: Callable[..., Result], *args: Hashable) -> Result:
        """Return `build(self, *args)`, computed once. The result must not refer back to `self`."""
        kept, key = vars(self).setdefault("_kept", {}), (build, *args)
        if key not in kept:
            # A tensor made under `inference_mode` could not be used for training later.
            with torch.inference_mode(False), torch.no_grad():
                kept[key] = build(self, *args)
        return kept[key]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_kept"}
