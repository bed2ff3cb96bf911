"""What a job needs of memory and disk, and the widest panel that fits."""

import math
import re
import shutil
from pathlib import Path
from typing import NamedTuple

import psutil
import torch

from sgc_dgl.kernels import Matrix

WIDTHS = (64, 32, 16, 8, 4)
FULL_SPEED_WIDTH = 16  # Below it, each halving nearly doubles the time.
RESERVE = {"cpu": 200e6, "cuda": 900e6}  # For the compiler, its libraries and the chunks in flight.
_POWERS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4}


def parse_size(size: str | int) -> int:
    """Read a number of bytes, or text such as `4GB` (4 * 10^9) or `512MiB`."""
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i)?)?b?", str(size).strip().lower())
    if match is None:
        raise ValueError(f"max_memory must be a size such as 4GB, 512MiB or a number of bytes, but is {size!r}.")
    number, prefix, binary = match.groups(default="")
    base = 1024 if binary else 1000
    return int(float(number) * base ** _POWERS[prefix])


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
        buffers = min(self.hops, 2) if self.device.type == "cpu" else 0
        operator = 4 * entries + 12 * self.nodes
        propagating = 4 * self.nodes * width * (1 + buffers)
        building = 32 * self.nodes
        return self.held + operator + max(propagating, building)

    def check(self, max_entries: int) -> None:
        """Refuse a limit that not even the narrowest panel fits."""
        least = self.needed(max_entries, WIDTHS[-1])
        if least > self.limit:
            fast = self.needed(max_entries, FULL_SPEED_WIDTH)
            margin = 20e6  # The next process may start a little larger.
            raise ValueError(
                f"max_memory is {self.limit / 1e9:g}GB, but this job needs {_gigabytes(least + margin)} "
                f"({_gigabytes(fast + margin)} for full speed), "
                f"of which the process takes {_gigabytes(self.held)} before it starts."
            )

    def width(self, matrix: Matrix, ranks_on_card: int) -> int:
        """The widest panel that fits beside `matrix`, on the host and on the card."""
        entries, free_on_card = matrix.pattern.nnz, math.inf
        if self.device.type == "cuda":
            torch.cuda.empty_cache()
            free_on_card = 0.9 * torch.cuda.mem_get_info(self.device)[0] / ranks_on_card
        column_on_card = 4 * (4 * self.nodes + entries / 64)  # Input, result, two buffers and partial sums.
        for width in WIDTHS:
            if self.needed(entries, width) <= self.limit and width * column_on_card <= free_on_card:
                return width
        return WIDTHS[-1]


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
