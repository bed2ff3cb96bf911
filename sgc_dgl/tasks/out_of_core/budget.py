"""What a job needs of memory and disk, and the widest panel that fits."""

import math
import re
import shutil
from pathlib import Path
from typing import NamedTuple

import psutil
import torch

from sgc_dgl.kernels import Matrix

WIDTHS = (64, 32, 16, 8, 4)  # Below 16 columns, each halving nearly doubles the time.
RESERVE = {"cpu": 200e6, "cuda": 900e6}  # For the compiler, its libraries and the chunks in flight.
_UNITS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4}


def parse_size(size: str | int) -> int:
    """Read a number of bytes, or text such as `4GB` (4 * 10^9) or `512MiB`."""
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i)?)?b?", str(size).strip().lower())
    if match is None:
        raise ValueError(f"max_memory must be a size such as 4GB, 512MiB or a number of bytes, but is {size!r}.")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** _UNITS[match[2] or ""])


class Budget(NamedTuple):
    """The memory of one rank. `held` is what the process takes apart from the job."""

    limit: int
    held: float
    nodes: int
    hops: int
    device: torch.device

    @staticmethod
    def measure(limit: str | int, nodes: int, hops: int, device: torch.device) -> "Budget":
        torch.zeros(1, device=device)  # Start CUDA, so that it is counted.
        held = psutil.Process().memory_info().rss + RESERVE[device.type]
        return Budget(parse_size(limit), held, nodes, hops, device)

    def needed(self, entries: int, width: int) -> float:
        """The peak in bytes: the operator, and beside it a panel with up to two buffers, or the work of building."""
        panels = 1 + min(self.hops, 2) if self.device.type == "cpu" else 1
        return self.held + 4 * entries + self.nodes * (12 + max(4 * width * panels, 32))

    def check(self, most_entries: int) -> None:
        """Refuse a limit that not even the narrowest panel fits."""
        if self.needed(most_entries, WIDTHS[-1]) > self.limit:
            least, fast = (_gigabytes(self.needed(most_entries, width) + 20e6) for width in (WIDTHS[-1], 16))
            raise ValueError(
                f"max_memory is {self.limit / 1e9:g}GB, but this job needs {least} ({fast} for full speed), "
                f"of which the process takes {_gigabytes(self.held)} before it starts."
            )

    def width(self, matrix: Matrix, ranks_on_card: int) -> int:
        """The widest panel that fits beside `matrix`, on the host and on the card."""
        entries, room = matrix.pattern.nnz, math.inf
        if self.device.type == "cuda":
            torch.cuda.empty_cache()
            room = 0.9 * torch.cuda.mem_get_info(self.device)[0] / ranks_on_card
        on_card = 4 * (4 * self.nodes + entries / 64)  # For each column: input, result, two buffers, partial sums.
        fitting = (width for width in WIDTHS if self.needed(entries, width) <= self.limit and on_card * width <= room)
        return next(fitting, WIDTHS[-1])


def check_disk(folder: Path, needed: int) -> None:
    """Refuse a disk that has less than `needed` bytes free."""
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise OSError(
            f"The job needs {_gigabytes(needed)} of disk in {folder}, but {free / 1e9:.2f}GB is free. "
            "Make room, write elsewhere, or keep fewer rows or float16."
        )


def _gigabytes(size: float) -> str:
    return f"{math.ceil(size / 1e7) / 100:.2f}GB"
