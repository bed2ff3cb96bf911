"""A command's folder of results, whose files are replaced together and by one process at a time."""

import json
import os
import shutil
import signal
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from sgc_dgl.atomic import file_hash, locked, naming, publish, replacing
from sgc_dgl.cli.ownership import METRICS, earlier_results

Writer = Callable[[Path], None]
_SCRATCH = ".unfinished-sgc-dgl"


@dataclass(frozen=True)
class Results:
    folder: Path
    command: str

    def check(self, names: Collection[str], inputs: Sequence[Path]) -> None:
        """Refuse, before any work, a folder that cannot take the files `names`, or where an input would be lost."""
        nearest = next(path for path in (self.folder, *self.folder.absolute().parents) if path.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
            raise ValueError(f"--out must be a folder that can be written, but {nearest} is not. Choose another.")
        if self.folder.exists():
            with locked(self.folder):
                _refuse_inputs([self.folder / name for name in names], inputs)
                _refuse_inputs(earlier_results(self.folder, self.command, names), inputs)

    def write(self, writers: Mapping[str, Writer], metrics: Mapping[str, Any]) -> str:
        """Write each file aside, put all of them and metrics.json in place of the earlier results, and say so."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with locked(self.folder), self._scratch() as scratch:
            checksums = {name: self._write_aside(scratch / name, write) for name, write in writers.items()}
            record = {"command": self.command, **metrics, "files": checksums}
            self._write_aside(scratch / METRICS, partial(write_json, content=record))

            # In this order, even a killed run leaves only files of one run, and a record that vouches for them.
            earlier = earlier_results(self.folder, self.command, writers)
            with _uninterrupted():
                for path in earlier:
                    path.unlink()
                for name in (METRICS, *writers):
                    publish(scratch / name, self.folder / name)
        return f"Wrote {', '.join([*writers, METRICS])} to {self.folder}."

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        """The lock is held, so whatever is there already was left by a run that was killed."""
        scratch = self.folder / _SCRATCH
        with naming(self.folder, scratch):
            scratch.mkdir(exist_ok=True)
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def _write_aside(self, path: Path, write: Writer) -> str:
        """Return the file's checksum. An error, as from a full disk, names the result and not its scratch file."""
        with naming(self.folder / path.name, path), replacing(path) as unfinished:
            write(unfinished)
        return file_hash(path)


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    text = json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False)
    path.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")  # A file's name need not be Unicode.


def _refuse_inputs(paths: Sequence[Path], inputs: Sequence[Path]) -> None:
    for path in paths:
        if path.exists() and any(file.exists() and file.samefile(path) for file in inputs):
            raise ValueError(f"{path} is an input, and would be replaced. Choose another --out.")


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C until the block has ended."""
    if threading.current_thread() is not threading.main_thread():  # Only that thread gets signals.
        yield
        return
    interrupts = []
    handler = signal.signal(signal.SIGINT, lambda number, _: interrupts.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if interrupts:
        signal.raise_signal(signal.SIGINT)
