"""One progress bar for all long work."""

import os
import threading
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


class _Bar(tqdm):
    """tqdm with a thread's lock. Its own is multiprocessing's, and making that fixes the program's start method."""

    monitor_interval = 0  # No watcher thread, which would outlive the bar.


def _renew_lock() -> None:
    _Bar.set_lock(threading.RLock())


_renew_lock()
if hasattr(os, "register_at_fork"):  # A thread that holds the lock does not follow into a forked child.
    os.register_at_fork(after_in_child=_renew_lock)


def progress_bar(title: str, steps: Iterable | None = None, *, show: bool = True, **options: Any) -> tqdm:
    """A bar that appears after a second, leaves nothing behind, and stays silent unless it writes to a terminal."""
    return _Bar(steps, desc=title, disable=None if show else True, delay=1, leave=False, **options)
