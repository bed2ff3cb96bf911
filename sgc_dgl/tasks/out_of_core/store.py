"""The folder of finished panels, `<out>.partial`, from which a job resumes and the result is put together.

A panel is the raw rows of some columns, in a file named `<job>.<first column>-<end column>.panel`. It gets that name
only once it is whole, so the names are all the state there is.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sgc_dgl.atomic import publish, replacing
from sgc_dgl.tasks.out_of_core.sources import spans


@dataclass(frozen=True)
class Store:
    out: Path
    shape: tuple[int, int]
    dtype: np.dtype

    @property
    def folder(self) -> Path:
        return self.out.with_name(f"{self.out.name}.partial")

    def files(self) -> list[Path]:
        """All that any job wrote here, whole or not."""
        return list(self.folder.glob("*.panel"))

    def finished(self, job: str) -> dict[Path, range]:
        """The whole panels of `job`, with their columns."""
        found = {}
        for path in self.files():
            if match := re.fullmatch(rf"{job}\.(\d+)-(\d+)\.panel", path.name):
                columns = range(int(match[1]), int(match[2]))
                if path.stat().st_size == self.shape[0] * len(columns) * self.dtype.itemsize:
                    found[path] = columns
        return found

    def resume(self, job: str) -> list[range]:
        """Drop all but the whole panels of `job`, and return the runs of columns that are left to do."""
        self.folder.mkdir(exist_ok=True)
        finished, left = self.finished(job), np.ones(self.shape[1], np.int8)
        for path in self.files():
            if path in finished:
                left[finished[path]] = 0
            else:
                path.unlink()
        bounds = np.flatnonzero(np.diff(left, prepend=0, append=0)).tolist()
        return [range(*pair) for pair in zip(bounds[::2], bounds[1::2], strict=True)]

    def write(self, job: str, columns: range, parts: Iterator[np.ndarray]) -> None:
        """Keep a panel that arrives in parts, from the top."""
        path = self.folder / f"{job}.{columns.start}-{columns.stop}.panel"
        with replacing(path) as scratch, scratch.open("wb") as file:
            for part in parts:
                with np.errstate(over="raise"):
                    try:
                        file.write(part.astype(self.dtype, copy=False).data)
                    except FloatingPointError as error:
                        raise ValueError("The result is too large for float16. Write it as float32.") from error

    def assemble(self, job: str) -> None:
        """Join the panels into `out`, which appears in one step, and clear them away."""
        finished, (rows, width) = self.finished(job), self.shape
        if sorted(column for columns in finished.values() for column in columns) != list(range(width)):
            raise OSError(f"Panels are missing from {self.folder}. Is another job writing there? Run this one again.")
        scratch = self.folder / f"{job}.whole.panel"
        with scratch.open("wb") as file:
            header = {"descr": self.dtype.str, "fortran_order": False, "shape": self.shape}
            np.lib.format.write_array_header_1_0(file, header)
            for span in spans(rows, width * self.dtype.itemsize):
                chunk = np.empty((span.stop - span.start, width), self.dtype)
                for path, columns in finished.items():
                    offset = span.start * len(columns) * self.dtype.itemsize
                    part = np.fromfile(path, self.dtype, len(chunk) * len(columns), offset=offset)
                    chunk[:, columns.start : columns.stop] = part.reshape(len(chunk), -1)
                file.write(chunk.data)
        publish(scratch, self.out)
        for path in self.files():
            path.unlink()
        with suppress(OSError):  # Someone else's files are in it.
            self.folder.rmdir()
