"""What a job needs of memory and disk, and the fastest way that fits."""

import math
import re
import shutil
from pathlib import Path
from typing import NamedTuple

import psutil
import torch

from sgc_dgl.kernels.cpu.panels import panel_lanes
from sgc_dgl.tasks.out_of_core.ranks import ranks_on_gpu, ranks_on_machine

WIDTHS = (64, 32, 16, 8, 4)
FULL_SPEED_WIDTH = 16  # Below it, each halving nearly doubles the time.
RESERVE = {"cpu": 200e6, "cuda": 900e6}  # For the compiler, its libraries and the chunks in flight.
GPU_OVERHEAD = 5  # What a back end may keep on a GPU, as a multiple of the operator's file.
_POWERS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4}


def parse_size(size: str | int) -> int:
    """Read a number of bytes, or text such as `4GB` (4 * 10^9) or `512MiB`."""
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i)?)?b?", str(size).strip().lower())
    if match is None:
        raise ValueError(f"max_memory must be a size such as 4GB, 512MiB or a number of bytes, but is {size!r}.")
    number, prefix, binary = match.groups(default="")
    base = 1024 if binary else 1000
    return int(float(number) * base ** _POWERS[prefix])


class Plan(NamedTuple):
    """How to spend the memory."""

    width: int  # Of a panel.
    is_resident: bool  # Whether the operator stays in memory between hops.


class Budget(NamedTuple):
    """The memory of one rank. `held` is what the process takes apart from the job."""

    limit: int
    held: float
    device: torch.device

    @staticmethod
    def measure(limit: str | int, device: torch.device) -> "Budget":
        torch.zeros(1, device=device)  # Start CUDA, so that it is counted.
        return Budget(parse_size(limit), psutil.Process().memory_info().rss + RESERVE[device.type], device)

    @property
    def room(self) -> float:
        """What the job may use: the rest of the limit, unless the machine has less."""
        return min(self.limit, psutil.virtual_memory().total / ranks_on_machine()) - self.held

    def check(self, building_bytes: int, column_bytes: int, columns: int) -> None:
        """Refuse a limit that building the operator, or the narrowest panel, does not fit."""
        on_host = column_bytes if self.device.type == "cpu" else 0
        widths = WIDTHS[-1], min(FULL_SPEED_WIDTH, panel_lanes(columns, 4))
        least, fast = (self.held + max(building_bytes, on_host * width) for width in widths)
        if least > self.limit:
            margin = 20e6  # The next process may start a little larger.
            raise ValueError(
                f"max_memory is {self.limit / 1e9:g}GB, but this job needs {_gigabytes(least + margin)} "
                f"({_gigabytes(fast + margin)} for full speed), "
                f"of which the process takes {_gigabytes(self.held)} before it starts."
            )

    def plan(self, operator_bytes: int, column_bytes: int, columns: int) -> Plan:
        """A panel of full speed comes first, then keeping the operator, and then a wider panel."""
        room = self.room
        if self.device.type == "cuda":
            torch.cuda.empty_cache()
            room = 0.8 * torch.cuda.mem_get_info(self.device)[0] / ranks_on_gpu()
            operator_bytes *= GPU_OVERHEAD

        def widest(spare: float) -> int:
            fitting = (width for width in WIDTHS if column_bytes * min(width, panel_lanes(columns, 4)) <= spare)
            return next(fitting, 0)

        streamed, resident = widest(room) or WIDTHS[-1], widest(room - operator_bytes)
        return Plan(resident, True) if resident >= min(streamed, FULL_SPEED_WIDTH) else Plan(streamed, False)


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
