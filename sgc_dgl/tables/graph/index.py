"""From ids, which are text, to node numbers.

A graph's edges name millions of ids, and a general hash table waits for memory at each. Here an id is a few 64-bit
words, so that a whole block is hashed, fetched and compared by a handful of NumPy calls, whose reads overlap.
"""

from functools import cached_property, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sgc_dgl.tables.cells import canonical

_LONGEST_KEY = 256  # bytes


class IdIndex:
    """Finds text among distinct, composed (NFC) `ids`."""

    def __init__(self, ids: pa.Array) -> None:
        self.ids = ids
        lengths = np.diff(_offsets(ids))
        # Keys hold all but the longest few ids, with at least one byte of 0xFF after them, which UTF-8 never has.
        usual_length = np.percentile(lengths[:: len(ids) // 10_000 + 1], 99, method="lower")
        self._n_words = min(int(usual_length), _LONGEST_KEY) // 8 + 1
        self._is_long = lengths >= 8 * self._n_words
        all_set = np.full((8 * self._n_words + 1, 8 * self._n_words), 0xFF, np.uint8)
        self._paddings = np.triu(all_set).view(np.uint64)  # Row i sets the bytes after an id of length i.
        self._keys = self._as_keys(ids)
        # The ids that lose their slot to another go to a further, smaller table, with a hash of its own.
        self._levels: list[tuple[NDArray[np.uint64], NDArray[np.int32]]] = []
        homeless = np.flatnonzero(~self._is_long).astype(np.int32)
        random = np.random.default_rng(0)
        while len(homeless):
            factors = random.integers(2**64, size=self._n_words, dtype=np.uint64) | np.uint64(1)
            table = np.full(4 << len(homeless).bit_length(), homeless[0], np.int32)
            slots = _slots(self._keys.take(homeless, axis=0), factors, len(table))
            table[slots] = homeless
            homeless = homeless[table.take(slots) != homeless]
            self._levels.append((factors, table))

    def find(self, text: pa.Array) -> NDArray[np.int32]:
        """The position of each cell among the ids, or -1. `12.0` finds `12`, unless it is an id itself."""
        found = self._find_keys(self._as_keys(text))
        if len(missing := np.flatnonzero(found < 0)):
            rest = text.take(missing).dictionary_encode()
            spellings = canonical(rest.dictionary)
            again = self._find_keys(self._as_keys(spellings))
            for place in np.flatnonzero(again < 0) if self._unusual else ():
                again[place] = self._unusual.get(spellings[place].as_py(), -1)
            found[missing] = again[rest.indices.to_numpy()]
        return found

    def _find_keys(self, keys: NDArray[np.uint64], level: int = 0) -> NDArray[np.int32]:
        if level == len(self._levels) or not len(keys):
            return np.full(len(keys), -1, np.int32)
        factors, table = self._levels[level]
        found = table.take(_slots(keys, factors, len(table)))
        stored = self._keys.take(found, axis=0)
        wrong = np.flatnonzero(reduce(np.logical_or, (stored != keys).T))  # `any` is slow along short rows.
        found[wrong] = self._find_keys(keys.take(wrong, axis=0), level + 1)
        return found

    @cached_property
    def _unusual(self) -> dict[str, int]:
        """The ids that are too long for a key, or that have a plainer spelling, by that spelling."""
        spellings = canonical(self.ids)
        positions = np.flatnonzero(self._is_long | pc.not_equal(spellings, self.ids).to_numpy(zero_copy_only=False))
        return dict(zip(spellings.take(positions).to_pylist(), positions.tolist(), strict=True))

    def _as_keys(self, text: pa.Array) -> NDArray[np.uint64]:
        size = 8 * self._n_words
        offsets = _offsets(text)
        data = np.frombuffer(text.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]
        padded = np.concatenate([data, np.zeros(size, np.uint8)])
        windows = np.ndarray(len(data) + 1, f"V{size}", padded.data, strides=1)  # Item i is `padded[i : i + size]`.
        keys = windows[offsets[:-1] - offsets[0]].view(np.uint64).reshape(-1, self._n_words)
        keys |= self._paddings.take(np.diff(offsets), axis=0, mode="clip")
        return keys


def _offsets(text: pa.Array) -> NDArray[np.int32]:
    return np.frombuffer(text.buffers()[1], np.int32, len(text) + 1, 4 * text.offset)


def _slots(keys: NDArray[np.uint64], factors: NDArray[np.uint64], n_slots: int) -> NDArray[np.int64]:
    """Multiply-shift hashing (Dietzfelbinger et al., 1997) into `n_slots`, a power of two."""
    return ((keys @ factors) >> np.uint64(65 - n_slots.bit_length())).view(np.int64)
