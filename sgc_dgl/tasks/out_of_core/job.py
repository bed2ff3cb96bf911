"""Feature columns propagate independently, so a panel of them is a piece of work that can be shared out and redone."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from sgc_dgl.graph import Nodes, node_ids
from sgc_dgl.kernels import Matrix, choose_backend
from sgc_dgl.kernels.cpu import hops
from sgc_dgl.progress import progress_bar
from sgc_dgl.propagation.functional import check_hop_weights
from sgc_dgl.tasks.out_of_core.budget import Budget, check_disk
from sgc_dgl.tasks.out_of_core.operator import build_matrix
from sgc_dgl.tasks.out_of_core.sources import Source, chunks, identify, open_array, open_edges, open_features, spans
from sgc_dgl.tasks.out_of_core.store import Store
from sgc_dgl.tasks.out_of_core.team import Team, choose_device, ranks_on_card


def precompute(
    edges: Source,
    features: Source,
    out: str | os.PathLike[str],
    hop_weights: Sequence[float],
    *,
    max_memory: str | int = "4GB",
    rows: Source | Nodes | None = None,
    dtype: str = "float32",
    directed: bool = False,
    device: str | torch.device = "auto",
    group: Any = None,
    progress: bool = True,
) -> np.ndarray:
    """Write `propagate(graph, features, hop_weights)` to the `.npy` file `out`, and return it memory-mapped.

    After a kill, the same call goes on from the finished panels. If an input or a setting changed, it starts afresh.

    Args:
        edges: Node ids in shape (2, E) or (E, 2): a `.npy` file or an array.
        features: Numbers in shape (N, F): a `.npy` file or an array.
        out: The file to write. `<out>.partial` holds the panels until it is whole.
        hop_weights: Such as `filters.ssgc(16)`.
        max_memory: The most that this process may hold, what it holds already included.
        rows: Ids or a mask of the rows to keep, in that order. It may be a `.npy` file.
        dtype: `"float32"` or `"float16"`. The sums are float32 either way.
        directed: Keep the edges as listed. Otherwise each listed pair is one edge each way.
        device: `"auto"`, `"cpu"` or a CUDA device, through which the panels stream.
        group: A `torch.distributed` group whose ranks all make this call, and share the folder of `out`.
        progress: Show a bar when standard error is a terminal.
    """
    weights = tuple(map(float, check_hop_weights(hop_weights)))
    pairs, table, team = open_edges(edges), open_features(features), Team(group)
    nodes, width = table.shape
    ids = None if rows is None else node_ids(np.array(open_array(rows, "rows")), nodes, "rows").numpy()
    store = _open_store(out, (nodes if ids is None else len(ids), width), dtype, [edges, features, rows])
    budget = Budget.measure(max_memory, nodes, len(weights) - 1, choose_device(device))
    budget.check(len(pairs) * (1 if directed else 2) + nodes)
    if team.rank == 0:
        result = store.shape[0] * width * store.dtype.itemsize
        check_disk(
            store.out.parent, result + max(result, 4 * table.size) - sum(p.stat().st_size for p in store.files())
        )
    team.share("checked")

    job = identify((weights, directed, store.dtype.str), pairs, table, *([] if ids is None else [ids[:, None]]))
    matrix = build_matrix(pairs, nodes, directed, budget.device)
    panels = _my_panels(team, store, job, budget.width(matrix, ranks_on_card()))
    repacked = _repack(table, panels, store.folder)
    for columns, panel in progress_bar("Panels", repacked, show=progress and team.rank == 0, total=len(panels)):
        _propagate_in_place(matrix, torch.from_numpy(panel), weights)
        parts = spans(store.shape[0], panel[0].nbytes)
        store.write(job, columns, (panel[span if ids is None else ids[span]] for span in parts))

    team.share("propagated")
    if team.rank == 0:
        store.assemble(job)
    team.share("assembled")
    return np.load(store.out, mmap_mode="r")


def _open_store(out: str | os.PathLike[str], shape: tuple[int, int], dtype: str, inputs: list[Any]) -> Store:
    path = Path(out)
    if dtype not in ("float32", "float16", np.float32, np.float16):
        raise ValueError(f"dtype must be 'float32' or 'float16', but is {dtype!r}.")
    files = (
        source if isinstance(source, str | os.PathLike) else getattr(source, "filename", None) for source in inputs
    )
    if path.is_dir() or (path.exists() and any(file and path.samefile(file) for file in files)):
        raise ValueError(f"out is {path}, which is a folder or one of the inputs. Name another file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return Store(path, shape, np.dtype(dtype))


def _my_panels(team: Team, store: Store, job: str, widest: int) -> list[range]:
    """Agree on the columns that are left, cut them into panels, and deal those out in turn."""
    jobs, widths = zip(*team.share((job, widest)), strict=True)
    if len(set(jobs)) > 1:
        raise ValueError("The ranks were given different inputs or settings. Run the same command on each.")
    left = team.share(store.resume(job) if team.rank == 0 else [])[0]
    if not store.folder.is_dir():
        raise FileNotFoundError(f"Rank {team.rank} cannot see {store.folder}. Write to a folder that all ranks share.")
    even_share = -(-sum(map(len, left)) // team.size)
    width = min(*widths, 16 * max(1, -(-even_share // 16)))
    return [run[start : start + width] for run in left for start in range(0, len(run), width)][team.rank :: team.size]


def _repack(features: np.ndarray, panels: list[range], folder: Path) -> Iterator[tuple[range, np.ndarray]]:
    """Yield each panel, in one reused array. Slicing columns would read the whole file each time, so it is cut once."""
    if not panels:
        return
    nodes, memory = len(features), np.empty(len(features) * max(map(len, panels)), np.float32)
    with tempfile.TemporaryFile(dir=folder, suffix=".panel") as file:
        for span, chunk in chunks(features):
            before = 0
            for columns in panels:
                file.seek(4 * (before * nodes + span.start * len(columns)))
                file.write(np.ascontiguousarray(chunk[:, columns.start : columns.stop], np.float32).data)
                before += len(columns)
        file.seek(0)
        for columns in panels:
            panel = memory[: nodes * len(columns)].reshape(nodes, -1)
            file.readinto(panel.data)
            yield columns, panel


def _propagate_in_place(matrix: Matrix, panel: torch.Tensor, weights: tuple[float, ...]) -> None:
    device = matrix.pattern.device
    if device.type == "cpu":
        hops.polynomial(matrix, panel, weights, None, in_place=True)
    else:
        panel.copy_(choose_backend("auto", device).polynomial(matrix, panel.to(device), weights, None))
