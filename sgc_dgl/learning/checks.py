"""The limits and argument checks that several tasks share."""

from numbers import Integral

MAX_CLASSES = 2000


def check_integer(name: str, value: int, least: int = 0) -> None:
    """Refuse what is not an integer from `least` to the largest seed that NumPy takes."""
    if not (isinstance(value, Integral) and least <= value < 2**32):
        raise ValueError(f"{name} must be an integer from {least} to 2**32 - 1, but is {value!r}.")
