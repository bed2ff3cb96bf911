"""The folder of finished panels, `<out>.partial`, from which a job resumes and the result is put together.

A panel is the raw rows of some columns, in a file named `<job>.<first column>-<end column>.panel`. It gets that name
only once it is whole, so the names are all the state there is. The job holds the lock on `out` meanwhile.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sgc_dgl.atomic import naming, publish, replacing
from sgc_dgl.tasks.out_of_core.sources import spans


@dataclass(frozen=True)
class Store:
    out: Path
    shape: tuple[int, int]
    dtype: np.dtype

    @property
    def folder(self) -> Path:
        return self.out.with_name(f"{self.out.name}.partial")

    def disk_needed(self, num_values: int) -> int:
        """The bytes still needed: the panels, and beside them first the features' `num_values`, then the result."""
        result = self._bytes(range(self.shape[1]))
        used = sum(path.stat().st_size for path in self._files())
        return result + max(4 * num_values, result) - used

    def resume(self, job: str) -> list[range]:
        """Drop all but the whole panels of `job`, and return the runs of columns that are left to do."""
        self.folder.mkdir(exist_ok=True)
        finished = self._finished(job)
        for path in self._files():
            if path not in finished:
                path.unlink(missing_ok=True)
        return self._gaps(finished.values())

    def write(self, job: str, columns: range, parts: Iterator[np.ndarray]) -> None:
        """Keep a panel that arrives in parts, from the top."""
        path = self.folder / f"{job}.{columns.start}-{columns.stop}.panel"
        with replacing(path) as scratch, scratch.open("wb") as file:
            for part in parts:
                self._check_range(part)
                file.write(part.astype(self.dtype, copy=False).data)

    def assemble(self, job: str) -> None:
        """Join the panels into `out`, which appears in one step, and clear them away."""
        finished = self._finished(job)
        if self._gaps(finished.values()):
            raise OSError(f"Panels are missing from {self.folder}. Run the same command again to go on.")
        scratch = self.folder / f"{job}.whole.panel"
        with naming(self.out, scratch), scratch.open("wb") as file:
            header = {"descr": self.dtype.str, "fortran_order": False, "shape": self.shape}
            np.lib.format.write_array_header_1_0(file, header)
            for span in spans(self.shape[0], row_bytes=self.shape[1] * self.dtype.itemsize):
                file.write(self._read_rows(finished, span).data)
        publish(scratch, self.out)
        for path in self._files():
            path.unlink()
        with suppress(OSError):  # Someone else's files are in it.
            self.folder.rmdir()

    def _files(self) -> list[Path]:
        """All that any job wrote here, whole or not."""
        return list(self.folder.glob("*.panel"))

    def _bytes(self, columns: range) -> int:
        return self.shape[0] * len(columns) * self.dtype.itemsize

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
        gaps.append(range(covered, self.shape[1]))
        return [gap for gap in gaps if gap]

    def _check_range(self, part: np.ndarray) -> None:
        largest = np.finfo(self.dtype).max
        if not -largest <= part.min() <= part.max() <= largest:
            advice = "Write it as float32." if self.dtype == np.float16 else "Scale the features down."
            raise ValueError(f"The result is too large for {self.dtype}. {advice}")

    def _read_rows(self, panels: dict[Path, range], span: slice) -> np.ndarray:
        rows = np.empty((span.stop - span.start, self.shape[1]), self.dtype)
        for path, columns in panels.items():
            offset = span.start * len(columns) * self.dtype.itemsize
            part = np.fromfile(path, self.dtype, count=len(rows) * len(columns), offset=offset)
            rows[:, columns.start : columns.stop] = part.reshape(len(rows), len(columns))
        return rows
