"""Compiling with Numba, and running the result on as many threads as torch would use."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import torch  # isort: skip  (before Numba, so that both use torch's OpenMP threads)
import numba
from numba.core.caching import FunctionCache

_PROCESS = os.getpid()
_THREADS_IN_USE = threading.Lock()


class _CheckedCache(FunctionCache):
    """Two processes that compile at once can file one's code under the other's types. Such code is compiled again."""

    def load_overload(self, types: Any, context: Any) -> Any:
        found = super().load_overload(types, context)
        return found if found is not None and found.signature.args == tuple(types) else None


def jit(function: Callable[..., Any], **options: Any) -> Any:
    """Compile `function` on its first call, without the GIL, and keep the machine code for later processes."""
    compiled = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    with suppress(RuntimeError):  # Neither the install nor the user's cache folder can be written.
        compiled._cache = _CheckedCache(function)
    return compiled


def parallel_jit(function: Callable[..., Any]) -> Any:
    """`jit` for a function with a `prange`. Call it only inside `threads`, and only when that gives several."""
    return jit(function, parallel=True)


@contextmanager
def threads(worthwhile: bool) -> Iterator[int]:
    """Lend Numba's threads and say how many there are. With 1, the caller must run serial code.

    Threads do not survive a fork, and without OpenMP two Python threads that use them at once abort the process.
    So a forked child gets 1, and so does whoever finds them busy.
    """
    wanted = torch.get_num_threads() if worthwhile and os.getpid() == _PROCESS else 1
    if wanted == 1 or not _THREADS_IN_USE.acquire(blocking=False):
        yield 1
        return
    try:
        count, before = min(wanted, _start_threads()), numba.get_num_threads()
        numba.set_num_threads(count)
        try:
            yield count
        finally:
            numba.set_num_threads(before)
    finally:
        _THREADS_IN_USE.release()


@cache
def _start_threads() -> int:
    """Start Numba's threads, which overwrites torch's count, and return the most that can be used."""
    count = torch.get_num_threads()
    numba.get_num_threads()
    torch.set_num_threads(count)
    return numba.config.NUMBA_NUM_THREADS
