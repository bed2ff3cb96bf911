"""The store behind `cached=True`."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from torch import Tensor

from sgc_dgl.graph import Operator
from sgc_dgl.kernels.fingerprint import fingerprint
from sgc_dgl.kernels.memo import lasting
from sgc_dgl.propagation.features import Features

GRAPHS = 4  # Those that were used last keep their propagated features.
ALLOWANCE = 0.03  # The share of an uncached call's time that may go into filling the cache in vain.


class Payoff(NamedTuple):
    """What a hit saves and what a miss adds, in the time of an uncached call."""

    hit: float
    miss: float


class Cache:
    """The propagated features of a few graphs, each with a fingerprint of all that they came from.

    A miss can take as long as many uncached calls, and some programs never repeat an input. So a miss adds to a debt,
    which hits pay off, and uncached calls slowly too. While that is more than one miss, nothing new is stored.
    Copies and pickles start empty.
    """

    def __init__(self) -> None:
        self._entries: dict[Hashable, tuple[object, Tensor]] = {}  # The last used stands last.
        self._debt = self._most_debt = 0.0

    def is_worth_trying(self, operator: Operator) -> bool:
        """Whether `get` could return anything."""
        self._debt = max(0.0, self._debt - ALLOWANCE)
        return self._debt <= self._most_debt or (bool(self._entries) and operator.structure() in self._entries)

    def get(
        self, operator: Operator, feat: Features, settings: object, compute: Callable[[], Tensor], payoff: Payoff
    ) -> Tensor | None:
        """Return what `compute` gives or gave for these arguments, or None if the debt forbids calling it."""
        parts = {name: fingerprint(part) for name, part in feat.parts.items()}
        graph, key = operator.structure(), (operator.fingerprint(), parts, feat.counts, settings)
        entry = self._entries.get(graph)
        if entry is not None and entry[0] == key:
            self._debt -= payoff.hit
        else:
            del entry  # Free the old features before the new ones are made.
            self._entries.pop(graph, None)
            if self._debt > self._most_debt:
                return None
            self._debt, self._most_debt = self._debt + payoff.miss, payoff.miss
            entry = key, lasting(compute)
        others = [item for item in self._entries.copy().items() if item[0] != graph]  # Another thread may change it.
        self._entries = dict([*others[1 - GRAPHS :], (graph, entry)])
        return entry[1]

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, ()
