"""Feature columns propagate independently, so a panel of them is a piece of work that can be shared out and redone."""

import math
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sgc_dgl.atomic import naming
from sgc_dgl.tasks.out_of_core.budget import FULL_SPEED_WIDTH
from sgc_dgl.tasks.out_of_core.sources import chunks, spans

Parts = Iterator[tuple[slice, np.ndarray]]  # Some rows at a time, from the top.


def cut_panels(runs: list[range], widest: int, num_ranks: int) -> list[range]:
    """Cut runs of columns into panels, narrower than `widest` if that gives more ranks work at full speed."""
    columns_per_rank = sum(map(len, runs)) / num_ranks
    even_width = FULL_SPEED_WIDTH * max(1, math.ceil(columns_per_rank / FULL_SPEED_WIDTH))
    width = min(widest, even_width)
    return [run[start : start + width] for run in runs for start in range(0, len(run), width)]


def read_panels(features: np.ndarray, panels: list[range], folder: Path) -> Iterator[tuple[range, Parts]]:
    """Yield the columns and the float32 values of each panel. Read all of one before asking for the next.

    Slicing columns would read the whole file for each panel, so one pass lays the panels end to end in `folder`.
    """
    if len(panels) <= 1:
        yield from ((columns, _sliced(features, columns)) for columns in panels)
        return
    num_nodes = len(features)
    with naming(folder), tempfile.TemporaryFile(dir=folder, suffix=".panel") as file:
        for span, chunk in chunks(features):
            panel_start = 0
            for columns in panels:
                part = _columns_of(chunk, columns)
                part_start = panel_start + span.start * len(columns)
                file.seek(part_start * part.itemsize)
                file.write(part.data)
                panel_start += num_nodes * len(columns)
        file.seek(0)
        for columns in panels:
            yield columns, _read_back(file, num_nodes, len(columns))


def _sliced(features: np.ndarray, columns: range) -> Parts:
    return ((span, _columns_of(chunk, columns)) for span, chunk in chunks(features))


def _columns_of(chunk: np.ndarray, columns: range) -> np.ndarray:
    return np.array(chunk[:, columns.start : columns.stop], np.float32, order="C")


def _read_back(file: Any, num_nodes: int, width: int) -> Parts:
    for span in spans(num_nodes, row_bytes=4 * width):
        part = np.empty((span.stop - span.start, width), np.float32)
        file.readinto(part.data)
        yield span, part
