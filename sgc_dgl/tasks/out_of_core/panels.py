"""Feature columns propagate independently, so a panel of them is a piece of work that can be shared out and redone."""

import math
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from sgc_dgl.atomic import naming
from sgc_dgl.kernels import Matrix, choose_backend
from sgc_dgl.kernels.cpu import hops
from sgc_dgl.tasks.out_of_core.budget import FULL_SPEED_WIDTH
from sgc_dgl.tasks.out_of_core.sources import chunks


def cut_panels(runs: list[range], widest: int, num_ranks: int) -> list[range]:
    """Cut runs of columns into panels, narrower than `widest` if that gives more ranks work at full speed."""
    columns_per_rank = sum(map(len, runs)) / num_ranks
    even_width = FULL_SPEED_WIDTH * max(1, math.ceil(columns_per_rank / FULL_SPEED_WIDTH))
    width = min(widest, even_width)
    return [run[start : start + width] for run in runs for start in range(0, len(run), width)]


def read_panels(features: np.ndarray, panels: list[range], folder: Path) -> Iterator[tuple[range, np.ndarray]]:
    """Yield the columns and the float32 values of each panel, in one reused array.

    Slicing columns would read the whole file for each panel, so one pass lays the panels end to end in `folder`.
    """
    if not panels:
        return
    num_nodes = len(features)
    with naming(folder), tempfile.TemporaryFile(dir=folder, suffix=".panel") as file:
        for span, chunk in chunks(features):
            panel_start = 0
            for columns in panels:
                part = np.ascontiguousarray(chunk[:, columns.start : columns.stop], np.float32)
                part_start = panel_start + span.start * len(columns)
                file.seek(part_start * part.itemsize)
                file.write(part.data)
                panel_start += num_nodes * len(columns)

        file.seek(0)
        memory = np.empty(num_nodes * max(map(len, panels)), np.float32)
        for columns in panels:
            panel = memory[: num_nodes * len(columns)].reshape(num_nodes, len(columns))
            file.readinto(panel.data)
            yield columns, panel


def propagate_in_place(matrix: Matrix, panel: np.ndarray, hop_weights: tuple[float, ...]) -> None:
    """Replace `panel` with its filtered values, computed on the device of `matrix`."""
    values, device = torch.from_numpy(panel), matrix.pattern.device
    if device.type == "cpu":
        hops.polynomial(matrix, values, hop_weights, None, in_place=True)
    else:
        backend = choose_backend("auto", device)
        values.copy_(backend.polynomial(matrix, values.to(device), hop_weights, None))
