"""Writing a file so that it is either whole or as it was."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path beside `path`, with the same suffix, which takes its place if the block succeeds."""
    target = Path(path)
    scratch = target.with_name(f".{uuid.uuid4().hex}.{target.name}")
    try:
        yield scratch
        publish(scratch, target)
    finally:
        scratch.unlink(missing_ok=True)


def publish(scratch: Path, target: Path) -> None:
    """Flush the finished file `scratch` to disk, then give it the name `target` in one step."""
    with scratch.open("r+b") as file:
        os.fsync(file.fileno())
    scratch.replace(target)
