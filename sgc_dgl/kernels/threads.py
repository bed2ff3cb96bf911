"""Running compiled code on as many threads as torch would use, where that is safe and where it pays."""

import math
import multiprocessing
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from time import perf_counter

import torch  # isort: skip  (before Numba, so that both use torch's OpenMP threads)
import llvmlite.binding
import numba

from sgc_dgl.kernels.cpu.team import ALONE, LEADER, Team

WORTHWHILE = 30e-6  # Seconds of work below which a second thread does not pay.
SMALL = 10e-3  # Seconds of work below which waiting for a busy core can be most of a job.
STALL = 1e-3  # A delay that shows that a thread had to wait for its core.
SHORTEST_REST, LONGEST_REST, AGAIN_WITHIN = 5e-3, 1.0, 50e-3
FORKED_WITHOUT_EXEC = 0x40  # Linux's PF_FORKNOEXEC.


@dataclass
class _Rest:
    """Where other programs hold the cores, small jobs run serially for a while: twice as long after each new stall."""

    length: float = 0.0
    end: float = -math.inf

    def after_a_stall(self, now: float) -> None:
        stalls_again = now - self.end < AGAIN_WITHIN
        self.length = min(2 * self.length, LONGEST_REST) if stalls_again else SHORTEST_REST
        self.end = now + self.length


_PROCESS = os.getpid()
_IN_USE = threading.Lock()
_SERIAL = nullcontext(ALONE)
_rest = _Rest()


def threads(seconds: float) -> AbstractContextManager[Team]:
    """Lend a team of Numba's threads for about `seconds` of one thread's work."""
    wanted = _threads_for(seconds)
    return _SERIAL if wanted == 1 else _lent(wanted, seconds)


@contextmanager
def _lent(wanted: int, seconds: float) -> Iterator[Team]:
    """Without OpenMP, two Python threads that use them at once abort the process. So the second one works alone."""
    if not _IN_USE.acquire(blocking=False):
        yield ALONE
        return
    try:
        parallel_for = _start_threads()
        count, before = min(wanted, numba.config.NUMBA_NUM_THREADS), numba.get_num_threads()
        start = perf_counter()
        try:
            yield Team(LEADER, count, parallel_for)
        finally:
            if count != before:  # The threading layer keeps the last count, for the user's own kernels too.
                numba.set_num_threads(before)
        if seconds < SMALL and (now := perf_counter()) - start > 2 * seconds + STALL:
            _rest.after_a_stall(now)
    finally:
        _IN_USE.release()


def _threads_for(seconds: float) -> int:
    if seconds < WORTHWHILE or (seconds < SMALL and perf_counter() < _rest.end):
        return 1
    if os.getpid() != _PROCESS or _was_forked():  # OpenMP's threads do not survive a fork.
        return 1
    return torch.get_num_threads()


@cache
def _was_forked() -> bool:
    """Ask Linux, since this module may first be loaded after the fork. Other systems have no GNU OpenMP to fear."""
    with suppress(OSError):
        after_the_name = Path("/proc/self/stat").read_bytes().rpartition(b")")[2]
        flags = int(after_the_name.split()[6])
        return bool(flags & FORKED_WITHOUT_EXEC)
    return False


@cache
def _start_threads() -> int:
    """Start Numba's threads, undo what that does to torch and to multiprocessing, and return `Team.parallel_for`."""
    if sys.platform == "darwin" and numba.config.THREADING_LAYER == "default":
        numba.config.THREADING_LAYER = "workqueue"  # A second OpenMP beside torch's can crash there.
    count, start_method = torch.get_num_threads(), multiprocessing.get_start_method(allow_none=True)
    numba.get_num_threads()
    torch.set_num_threads(count)
    multiprocessing.set_start_method(start_method, force=True)
    return llvmlite.binding.address_of_symbol("numba_parallel_for")
