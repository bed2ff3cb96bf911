"""A command's folder of results. Its files are replaced together, and only by the command that wrote them.

metrics.json names the command and holds each other file's checksum. A file that it does not vouch for is somebody's
work, and is never replaced.
"""

import hashlib
import json
import os
import signal
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sgc_dgl.atomic import locked, naming, publish, replacing

METRICS = "metrics.json"
Writer = Callable[[Path], None]

# The first release kept no such record. A key of its metrics.json tells the command, and so the files.
_FIRST_RECORDS = {
    "features_only": ("train", ("predictions.csv", "report.png", "model.safetensors", "model.json")),
    "modularity_by_k": ("cluster", ("clusters.csv", "clusters.png")),
}
_FIRST_PREDICTIONS = b"id,prediction,confidence\n"  # how the only file of its `predict` began
_BYTES_AT_ONCE = 2**20


@dataclass(frozen=True)
class Results:
    folder: Path
    command: str

    def check(self, names: Collection[str], inputs: Sequence[Path]) -> None:
        """Refuse, before any work, a folder that cannot take the files `names`."""
        nearest = next(path for path in (self.folder, *self.folder.absolute().parents) if path.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
            raise ValueError(f"--out must be a folder that can be written, but {nearest} is not. Choose another.")
        if self.folder.exists():
            with locked(self.folder):
                self._earlier_files(names, inputs)

    def write(self, writers: Mapping[str, Writer], metrics: Mapping[str, Any]) -> str:
        """Write each file aside, put all of them and metrics.json in place of the earlier results, and say so."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with locked(self.folder), self._scratch() as scratch:
            for name, write in writers.items():
                with naming(self.folder / name, scratch / name), replacing(scratch / name) as path:
                    write(path)
            record = {"command": self.command, **metrics, "files": {name: _sha256(scratch / name) for name in writers}}
            with naming(self.folder / METRICS, scratch / METRICS), replacing(scratch / METRICS) as path:
                write_json(path, record)

            # In this order, even a killed run leaves only files of one run, and a record that vouches for them.
            earlier = self._earlier_files(writers, inputs=())
            with _uninterrupted():
                for path in earlier:
                    path.unlink()
                for name in (METRICS, *writers):
                    publish(scratch / name, self.folder / name)
        return f"Wrote {', '.join([*writers, METRICS])} to {self.folder}."

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        try:
            scratch = TemporaryDirectory(prefix=".unfinished-", dir=self.folder)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.folder)) from error
        with scratch as name:
            yield Path(name)

    def _earlier_files(self, names: Collection[str], inputs: Sequence[Path]) -> list[Path]:
        """The files of this command's last run here, but for the record. Raises if any other is in the way."""
        command, checksums = self._read_record()
        if command not in (None, self.command):
            raise ValueError(f"{self.folder} holds the results of `sgc-dgl {command}`. Choose another --out.")
        if command is None and os.path.lexists(self.folder / METRICS):
            raise self._in_the_way(METRICS, f"was not written by `sgc-dgl {self.command}`")

        earlier = []
        for path in (path for path in self.folder.iterdir() if path.name in names or path.name in checksums):
            if any(file.exists() and path.exists() and file.samefile(path) for file in inputs):
                raise ValueError(f"{path} is an input, and would be replaced. Choose another --out.")
            if path.is_file() and path.name in checksums and checksums[path.name] in (None, _sha256(path)):
                earlier.append(path)
            elif path.name in checksums and path.name in names:
                raise self._in_the_way(path.name, f"has changed since `sgc-dgl {self.command}` wrote it")
            elif path.name in names:
                raise self._in_the_way(path.name, f"was not written by `sgc-dgl {self.command}`")
        return earlier

    def _read_record(self) -> tuple[str | None, dict[str, str | None]]:
        """The command that last wrote here, and its files' checksums, which are None for the first release."""
        if not (self.folder / METRICS).exists():
            is_first = _starts_with(self.folder / "predictions.csv", _FIRST_PREDICTIONS)
            return ("predict", {"predictions.csv": None}) if is_first else (None, {})
        try:
            record = json.loads((self.folder / METRICS).read_bytes())
            if "files" in record:
                return record["command"], dict(record["files"])
            command, names = next(found for key, found in _FIRST_RECORDS.items() if key in record and "data" in record)
        except (ValueError, KeyError, TypeError, StopIteration, IsADirectoryError):
            return None, {}
        return command, dict.fromkeys(names)

    def _in_the_way(self, name: str, why: str) -> ValueError:
        return ValueError(f"{self.folder / name} {why}, and would be replaced. Move it, or choose another --out.")


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    text = json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False)
    path.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")  # A file's name need not be Unicode.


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


def _sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(_BYTES_AT_ONCE):
            digest.update(block)
    return digest.hexdigest()


def _starts_with(path: Path, start: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(start)) == start
