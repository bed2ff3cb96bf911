"""Where the tasks compute, on how many threads, and in which precision."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import torch
from threadpoolctl import ThreadpoolController

SMALL_JOB = 200_000  # stored entries of the graph and the features together


def choose_device(device: str | torch.device | None, feat: object = None) -> torch.device:
    """The device that was asked for. None is that of `feat`, and `"auto"` is a CUDA device if there is one."""
    if device is None:
        return feat.device if isinstance(feat, torch.Tensor) else torch.device("cpu")
    if device == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        chosen = torch.device(device)
    except (RuntimeError, TypeError):
        chosen = None
    if chosen is None or chosen.type not in ("cpu", "cuda"):
        raise ValueError(f"device must be 'cpu', 'cuda', 'cuda:N' or 'auto', but is {device!r}.")
    num_gpus = torch.cuda.device_count()
    if chosen.type == "cuda" and (chosen.index or 0) >= num_gpus:
        raise ValueError(
            f"device is {str(chosen)!r}, but torch finds {num_gpus} CUDA devices here. Use 'cpu' or 'auto'."
        )
    return chosen


@contextmanager
def plain_float32(device: torch.device) -> Iterator[None]:
    """Work without gradients and without autocast, whatever mode the caller is in."""
    with torch.no_grad(), torch.autocast(device.type, enabled=False):
        yield


@contextmanager
def threads_for(entries: int) -> Iterator[int]:
    """Hold torch, the kernels, BLAS and OpenMP to one thread if a job has few `entries`. Yield the number of threads.

    A small job gains nothing from more, and where the cores are busy, each of its many short steps would wait for a
    thread that is not running. Only libraries that are already imported are held.
    """
    before = torch.get_num_threads()
    if entries >= SMALL_JOB:
        yield before
        return
    try:
        with thread_pools().limit(limits=1):
            torch.set_num_threads(1)
            yield 1
    finally:
        torch.set_num_threads(before)


def thread_pools() -> ThreadpoolController:
    """The thread pools of the loaded libraries. Finding them takes milliseconds, so it waits for a new import."""
    return _thread_pools(len(sys.modules))


@lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> ThreadpoolController:
    return ThreadpoolController()
