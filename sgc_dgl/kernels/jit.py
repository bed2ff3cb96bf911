"""Compiling with Numba, and keeping the machine code in a cache whose worst failure is another compile."""

import gc
import hashlib
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import torch  # noqa: F401  # isort: skip  (before Numba, so that both use torch's OpenMP threads)
import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile


def jit(function: Callable[..., Any], **options: Any) -> Any:
    """Compile `function` on its first call, without the GIL, and keep the machine code for later processes."""
    compiled = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    with suppress(RuntimeError, OSError):  # Neither the install nor the user's cache folder can be written.
        compiled._cache = _CheckedCache(function)
    compiled.compile = _without_garbage_collection()(compiled.compile)
    return compiled


def kernel(function: Callable[..., Any]) -> Any:
    """`jit` for a function that makes no array. Without reference counts, it is faster to compile and to call."""
    return jit(function, _nrt=False)


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Compiling makes many objects, and each full collection that they set off walks through all of torch's."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _CheckedCache(FunctionCache):
    """Numba stamps code with its own file alone. A kernel also holds the code of those that it calls."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp(), _kernel_sources()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def save_overload(self, types: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(types, compiled)


class _CheckedFiles(IndexDataCacheFile):
    """Code is stored with a checksum of itself and of what it was compiled for.

    That finds damage, and also the work of two processes that compile at once and take the same file name.
    """

    def save(self, key: Any, compiled: Any) -> None:
        code = self._dump(compiled)
        super().save(key, (self._checksum(key, code), code))

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # A damaged pickle can raise anything.
            checksum, code = super().load(key)
            if checksum == self._checksum(key, code):
                return pickle.loads(code)
        return None

    def _load_index(self) -> dict[Any, str]:
        with suppress(Exception):
            return {key: name for key, name in super()._load_index().items() if name.isprintable()}
        return {}

    def _checksum(self, key: Any, code: bytes) -> bytes:
        return hashlib.sha256(repr((key, self._source_stamp, numba.__version__)).encode() + code).digest()


@cache
def _kernel_sources() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
