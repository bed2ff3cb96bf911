"""Writing a file so that it is either whole or as it was, and so that only one process writes it at a time."""

import hashlib
import logging
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path beside `path`, with the same suffixes, which takes its place if the block succeeds."""
    target = Path(path)
    scratch = target.with_name(f".{uuid.uuid4().hex}{''.join(target.suffixes[-2:])}")
    with naming(target, scratch):
        try:
            yield scratch
            publish(scratch, target)
        finally:
            scratch.unlink(missing_ok=True)


def publish(scratch: Path, target: Path) -> None:
    """Flush the finished file `scratch` to disk, then give it the name `target` in one step."""
    with naming(target, scratch):
        with scratch.open("r+b") as file:
            os.fsync(file.fileno())
        scratch.replace(target)


@contextmanager
def naming(path: Path, scratch: Path | None = None) -> Iterator[None]:
    """Make an `OSError` name `path`, if it names `scratch` or, as on a full disk, no file at all."""
    try:
        yield
    except OSError as error:
        if error.filename is not None and str(error.filename) != str(scratch):
            raise
        if error.errno is not None:
            raise OSError(error.errno, error.strerror, str(path)) from error
        if type(error) is OSError and str(path) not in str(error):  # NumPy only says how much it wrote.
            raise OSError(f"Could not write {path}: {error}") from error
        raise


@contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[None]:
    """Wait until no other process or thread holds the file or folder `path`, and hold it. It need not exist yet.

    The operating system holds the lock, so a killed process is in nobody's way. Do not nest two locks on one path.
    """
    import filelock

    file = _lock_file(Path(path))
    lock = filelock.FileLock(file, mode=0o666)  # Other accounts may share the folder.
    with naming(Path(path), file):
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            logging.getLogger(__name__).warning("Waiting for another process that is writing %s.", path)
            lock.acquire()
    try:
        yield
    finally:
        # Deleting before releasing is safe, as filelock starts again when it finds that it locked a deleted file.
        # On Windows, filelock deletes the file itself.
        if os.name == "posix":
            with suppress(OSError):  # Another account's killed run may have left it.
                file.unlink()
        lock.release()


def file_hash(path: Path) -> str:
    """The SHA-256 of a file, which tells whether it is still as it was written."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def _lock_file(path: Path) -> Path:
    """The lock lies beside `path`, or inside a folder whose parent cannot be written."""
    if path.is_dir():
        path = path.resolve()
        if not path.name or not os.access(path.parent, os.W_OK):
            return path / ".lock"
    return path.with_name(f".{path.name}.lock")
