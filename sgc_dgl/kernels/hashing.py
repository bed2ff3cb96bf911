"""SplitMix64 (Steele, Lea and Flood, 2014), on the signed integers that Numba, NumPy and torch all have."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

UNSIGNED = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB
STRIDE, FIRST, SECOND = np.array(UNSIGNED, np.uint64).view(np.int64).tolist()


@register_jitable
def scramble(word: Any) -> Any:
    """Map int64 numbers, arrays or tensors one-to-one, so that every bit affects every other."""
    word = (word ^ _shifted(word, 30)) * FIRST
    word = (word ^ _shifted(word, 27)) * SECOND
    return word ^ _shifted(word, 31)


@register_jitable
def _shifted(word: Any, bits: int) -> Any:
    """`word >> bits`, with zeros shifted in."""
    return (word >> bits) & ((1 << (64 - bits)) - 1)
