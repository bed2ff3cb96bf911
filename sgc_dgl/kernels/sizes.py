"""Whole-number arithmetic on sizes, for Python and for compiled code alike."""

from numba.extending import register_jitable


@register_jitable
def ceil_div(size: int, part: int) -> int:
    """How many parts it takes to cover `size`."""
    return (size + part - 1) // part


@register_jitable
def round_up(size: int, part: int) -> int:
    """The least multiple of `part` that covers `size`."""
    return ceil_div(size, part) * part


def next_power_of_two(size: int) -> int:
    return 1 << (size - 1).bit_length()
