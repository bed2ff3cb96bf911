"""One progress bar for all long work."""

from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress_bar(title: str, steps: Iterable | None = None, *, show: bool = True, **options: Any) -> tqdm:
    """A bar that appears after a second, leaves nothing behind, and stays silent unless it writes to a terminal."""
    return tqdm(steps, desc=title, disable=None if show else True, delay=1, leave=False, **options)
