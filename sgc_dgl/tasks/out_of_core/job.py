"""The steps of `precompute`: check the inputs, build the operator, propagate panel by panel, and join the panels."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import torch

from sgc_dgl.atomic import locked
from sgc_dgl.graph import Nodes
from sgc_dgl.progress import progress_bar
from sgc_dgl.propagation.functional import check_hop_weights
from sgc_dgl.tasks.out_of_core.budget import Budget, check_disk
from sgc_dgl.tasks.out_of_core.inputs import Edges, Inputs
from sgc_dgl.tasks.out_of_core.operator import build_matrix, max_entries
from sgc_dgl.tasks.out_of_core.panels import cut_panels, propagate_in_place, read_panels
from sgc_dgl.tasks.out_of_core.ranks import Group, Ranks, choose_device, joining, ranks_on_card
from sgc_dgl.tasks.out_of_core.sources import Source, comes_from
from sgc_dgl.tasks.out_of_core.store import Store


def precompute(
    edges: Edges,
    features: Source,
    out: str | os.PathLike[str],
    hop_weights: Sequence[float],
    *,
    max_memory: str | int = "4GB",
    rows: Source | Nodes | None = None,
    dtype: str = "float32",
    directed: bool = False,
    device: str | torch.device = "auto",
    group: "Group | None" = None,
    progress: bool = True,
) -> np.ndarray:
    """Write `propagate(graph, features, hop_weights)` to the `.npy` file `out`, and return it memory-mapped.

    After a kill, the same call goes on from the finished panels. If an input or a setting changed, it starts afresh.
    While one call writes `out`, another waits for it.

    Args:
        edges: Node ids in shape (2, E) or (E, 2): a `.npy` file or an array. Or the pair from `graph.edges()`.
        features: Finite numbers in shape (N, F): a `.npy` file or an array.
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
    with joining(group) as ranks:
        weights = tuple(map(float, check_hop_weights(hop_weights)))
        inputs = Inputs.open(edges, features, rows)
        store = Store(_check_out(out, [edges, features, rows]), inputs.result_shape, _check_dtype(dtype))
        num_nodes = len(inputs.features)
        budget = Budget.measure(max_memory, num_nodes, hops=len(weights) - 1, device=choose_device(device))
        budget.check(max_entries(len(inputs.edges), num_nodes, directed))

        leading = ranks.rank == 0
        store.out.parent.mkdir(parents=True, exist_ok=True)
        with locked(store.out) if leading else nullcontext():
            if leading:
                check_disk(store.out.parent, store.disk_needed(inputs.features.size))
            ranks.barrier()

            job = inputs.identify(settings=(weights, directed, store.dtype.str))
            matrix = build_matrix(inputs.edges, num_nodes, directed, budget.device)
            mine = _deal_panels(ranks, store, job, widest=budget.width(matrix, ranks_on_card()))
            panels = read_panels(inputs.features, mine, store.folder)
            for columns, panel in progress_bar("Panels", panels, show=progress and leading, total=len(mine)):
                propagate_in_place(matrix, panel, weights)
                store.write(job, columns, inputs.kept_rows(panel))
            ranks.barrier()

            if leading:
                store.assemble(job)
            ranks.barrier()
            result = np.load(store.out, mmap_mode="r")
            ranks.barrier()  # Every rank has this job's file open before a waiting job may replace it.
            return result


def _check_out(out: str | os.PathLike[str], sources: list[object]) -> Path:
    path = Path(out)
    if path.is_dir():
        raise ValueError(f"out is {path}, which is a folder. Name a file.")
    if path.exists() and any(comes_from(source, path) for source in sources):
        raise ValueError(f"out is {path}, which is one of the inputs. Name another file.")
    return path


def _check_dtype(dtype: str) -> np.dtype:
    if dtype not in ("float32", "float16", np.float32, np.float16):
        raise ValueError(f"dtype must be 'float32' or 'float16', but is {dtype!r}.")
    return np.dtype(dtype)


def _deal_panels(ranks: Ranks, store: Store, job: str, widest: int) -> list[range]:
    """Agree on the columns that are left, cut them into panels, and return this rank's share."""
    if len(set(ranks.all_gather(job))) > 1:
        raise ValueError("The ranks were given different inputs or settings. Run the same command on each.")
    left = ranks.broadcast(store.resume(job) if ranks.rank == 0 else [])
    if not store.folder.is_dir():
        raise FileNotFoundError(f"Rank {ranks.rank} cannot see {store.folder}. Write to a folder that all ranks share.")
    widest_for_all = min(ranks.all_gather(widest))
    return cut_panels(left, widest_for_all, ranks.size)[ranks.rank :: ranks.size]
