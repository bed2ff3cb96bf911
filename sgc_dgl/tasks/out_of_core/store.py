"""The folder `<out>.partial`, from which a job resumes and the result is put together.

A panel is the raw rows of some columns, result after result, in a file named `<job>.<first column>-<end column>.panel`.
The operator is `<job>.<its size>.operator`. A file gets its name only once it is whole, so the names are all the state
there is. The job holds the lock on `out` meanwhile.
"""

import math
import re
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from sgc_dgl.atomic import naming, publish, replacing
from sgc_dgl.tasks.out_of_core.sources import spans


@dataclass(frozen=True)
class Store:
    out: Path
    shape: tuple[int, ...]  # (rows, columns), or (results, rows, columns)
    dtype: np.dtype

    @property
    def folder(self) -> Path:
        return self.out.with_name(f"{self.out.name}.partial")

    @property
    def _num_rows(self) -> int:
        """Of all results together."""
        return math.prod(self.shape[:-1])

    def disk_needed(self, working_bytes: int) -> int:
        """The bytes still needed: the panels, and beside them first the job's `working_bytes`, then the result."""
        result = self._bytes(range(self.shape[-1]))
        used = sum(path.stat().st_size for path in self._files())
        return result + max(working_bytes, result) - used

    def resume(self, job: str) -> list[range]:
        """Drop all but the whole files of `job`, and return the runs of columns that are left to do."""
        self.folder.mkdir(exist_ok=True)
        finished, operator = self._finished(job), self.operator(job)
        for path in self._files():
            if path not in finished and path != operator:
                path.unlink(missing_ok=True)
        return self._gaps(finished.values())

    def operator(self, job: str) -> Path | None:
        """The operator's file, if it is there and whole."""
        found = self.folder.glob(f"{job}.*.operator")
        return next((path for path in found if path.suffixes[0] == f".{path.stat().st_size}"), None)

    def write_operator(self, job: str, write: Callable[[BinaryIO], None]) -> Path:
        """Keep the operator that `write` writes, and return its file."""
        scratch = self.folder / f".{uuid.uuid4().hex}.operator"
        try:
            with naming(self.folder, scratch), scratch.open("wb") as file:
                write(file)
            path = self.folder / f"{job}.{scratch.stat().st_size}.operator"
            publish(scratch, path)
            return path
        finally:
            scratch.unlink(missing_ok=True)

    def write(self, job: str, columns: range, results: Iterator[tuple[int, Iterator[np.ndarray]]]) -> None:
        """Keep a panel. Its results arrive with their numbers, in any order, and each in parts from the top."""
        path = self.folder / f"{job}.{columns.start}-{columns.stop}.panel"
        with replacing(path) as scratch, scratch.open("wb") as file:
            for number, parts in results:
                file.seek(number * self.shape[-2] * len(columns) * self.dtype.itemsize)
                for part in parts:
                    self._check_range(part)
                    file.write(part.astype(self.dtype, copy=False).data)

    def assemble(self, job: str) -> None:
        """Join the panels into `out`, which appears in one step, and clear them away."""
        finished = self._finished(job)
        if self._gaps(finished.values()):
            raise OSError(f"Panels are missing from {self.folder}. Run the same command again to go on.")
        for path in self.folder.glob("*.operator"):  # Its room is needed.
            path.unlink()
        scratch = self.folder / f"{job}.whole.panel"
        with naming(self.out, scratch), scratch.open("wb") as file:
            header = {"descr": self.dtype.str, "fortran_order": False, "shape": self.shape}
            np.lib.format.write_array_header_1_0(file, header)
            for span in spans(self._num_rows, row_bytes=self.shape[-1] * self.dtype.itemsize):
                file.write(self._read_rows(finished, span).data)
        publish(scratch, self.out)
        self.clear()

    def clear(self) -> None:
        for path in self._files():
            path.unlink(missing_ok=True)
        with suppress(OSError):  # Someone else's files are in it.
            self.folder.rmdir()

    def _files(self) -> list[Path]:
        """All that any job wrote here, whole or not."""
        return [*self.folder.glob("*.panel"), *self.folder.glob("*.operator")]

    def _bytes(self, columns: range) -> int:
        return self._num_rows * len(columns) * self.dtype.itemsize

    def _finished(self, job: str) -> dict[Path, range]:
        """The whole panels of `job`, with their columns."""
        found = {}
        for path in self._files():
            if match := re.fullmatch(rf"{job}\.(\d+)-(\d+)\.panel", path.name):
                columns = range(int(match[1]), int(match[2]))
                if path.stat().st_size == self._bytes(columns):
                    found[path] = columns
        return found

    def _gaps(self, panels: Iterable[range]) -> list[range]:
        """The runs of columns in none of `panels`. These may overlap, if a rank outlived its job."""
        gaps, covered = [], 0
        for columns in sorted(panels, key=lambda columns: columns.start):
            gaps.append(range(covered, columns.start))
            covered = max(covered, columns.stop)
        gaps.append(range(covered, self.shape[-1]))
        return [gap for gap in gaps if gap]

    def _check_range(self, part: np.ndarray) -> None:
        largest = np.finfo(self.dtype).max
        if not -largest <= part.min() <= part.max() <= largest:
            advice = "Write it as float32." if self.dtype == np.float16 else "Scale the features down."
            raise ValueError(f"The result is too large for {self.dtype}. {advice}")

    def _read_rows(self, panels: dict[Path, range], span: slice) -> np.ndarray:
        rows = np.empty((span.stop - span.start, self.shape[-1]), self.dtype)
        for path, columns in panels.items():
            offset = span.start * len(columns) * self.dtype.itemsize
            part = np.fromfile(path, self.dtype, count=len(rows) * len(columns), offset=offset)
            rows[:, columns.start : columns.stop] = part.reshape(len(rows), len(columns))
        return rows
