"""The store behind `cached=True`."""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from sgc_dgl.graph import Operator
from sgc_dgl.kernels.fingerprint import fingerprint
from sgc_dgl.kernels.memo import lasting
from sgc_dgl.propagation.features import Features


class Cache:
    """The last propagated features, with a fingerprint of all that they came from. Copies and pickles start empty."""

    def __init__(self) -> None:
        self._entry: tuple[object, Tensor] | None = None

    def get(self, operator: Operator, feat: Features, settings: object, compute: Callable[[], Tensor]) -> Tensor:
        """Return what `compute` gives, which is called only if one of the other arguments has changed."""
        key = (
            operator.fingerprint(),
            {name: fingerprint(part) for name, part in feat.parts.items()},
            feat.counts,
            settings,
        )
        entry = self._entry  # Read once: another thread may replace it.
        if entry is None or entry[0] != key:
            self._entry = entry = None  # Free the old features before the new ones are made.
            self._entry = entry = key, lasting(compute)
        return entry[1]

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, ()
