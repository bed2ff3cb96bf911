"""The steps of `precompute`: check the inputs, build the operator, propagate panel by panel, and join the panels."""

import os
from collections.abc import Collection, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor

from sgc_dgl.atomic import locked
from sgc_dgl.graph import Nodes
from sgc_dgl.progress import progress_bar
from sgc_dgl.propagation.functional import check_hop_weights
from sgc_dgl.tasks.out_of_core.budget import Budget, check_disk
from sgc_dgl.tasks.out_of_core.building import BUILDING_BYTES, write_operator
from sgc_dgl.tasks.out_of_core.inputs import Edges, Inputs
from sgc_dgl.tasks.out_of_core.operator import StoredOperator, operator_bytes
from sgc_dgl.tasks.out_of_core.panels import cut_panels, read_panels
from sgc_dgl.tasks.out_of_core.ranks import Group, Ranks, choose_device, joining
from sgc_dgl.tasks.out_of_core.sources import Source, comes_from
from sgc_dgl.tasks.out_of_core.store import Store
from sgc_dgl.tasks.out_of_core.walk import Walk

HopWeights: TypeAlias = Sequence[float] | Sequence[Sequence[float]] | np.ndarray | Tensor


def precompute(
    edges: Edges,
    features: Source,
    out: str | os.PathLike[str],
    hop_weights: HopWeights,
    edge_weight: Source | None = None,
    *,
    max_memory: str | int = "4GB",
    rows: Source | Nodes | None = None,
    dtype: str = "float32",
    directed: bool = False,
    sum_weights: bool = False,
    self_loops: str = "missing",
    degree: str = "in",
    device: str | torch.device = "auto",
    group: "Group | None" = None,
    progress: bool = True,
) -> np.ndarray:
    r"""Propagate features that need not fit in memory, exactly, into a `.npy` file.

    $$Y = \sum_{i=0}^{k} c_i S^i X \qquad S = D^{-1/2} (A + I) D^{-1/2}$$

    After a kill, the same call goes on from what was finished. If an input or a setting changed, it starts afresh.
    While one call writes `out`, another waits for it.

    Args:
        edges: Node ids in shape (2, E) or (E, 2), as a `.npy` file, an array or a tensor. Or the pair `(u, v)`.
        features: Finite numbers in shape (N, F), in the same forms.
        out: The file to write, which cannot be an input. `<out>.partial` holds the work until it is whole.
        hop_weights: The k + 1 numbers c, such as `filters.ssgc(16)`. R rows of them give R results from one walk over
            the hops, and a shorter row ends in zeros. `numpy.eye(k + 1)` gives hops 0 to k.
        edge_weight: A finite, non-negative weight for each listed edge, in the same forms. A weight of 0 is no edge.
        max_memory: The most that this process may hold, what it holds already included. GB is 10^9 bytes, and GiB 2^30.
        rows: Ids or a boolean mask of the rows to keep, in that order. It may be a `.npy` file.
        dtype: `"float32"` or `"float16"`. The sums are float32, and a result that is too large is an error.
        directed: Whether to keep the edges as listed, as `propagate` does. By default, a pair that is listed in one
            direction, in both or repeatedly is one edge each way, and all its rows must have one weight.
        sum_weights: Whether to add up the weights of all the rows that list a pair, or without weights to count them.
        self_loops: `"missing"` gives a loop of weight 1 to each node that has none, `"always"` to every node, and
            `"none"` to no node.
        degree: Which degrees scale an edge: `"in"` or `"out"` at both ends, or `"both"` for the source's out-degree and
            the destination's in-degree. `"mean"` is the mean over a node's in-edges. A degree of 0 counts as 1.
        device: `"cpu"`, a CUDA device, or `"auto"` for a GPU if there is one.
        group: A `torch.distributed` group whose ranks all make this call, and share the folder of `out`.
        progress: Whether long work shows a progress bar in a terminal.

    Returns:
        The file, memory-mapped, in shape (N, F), or (R, N, F) for R rows of hop weights.

    Examples:
        >>> import numpy as np
        >>> from sgc_dgl import precompute
        >>> edges, features = np.array([[0, 1, 2], [1, 2, 3]]), np.ones((4, 8))
        >>> precompute(edges, features, "hops.npy", np.eye(3), max_memory="8GB").shape
        (3, 4, 8)
    """
    with joining(group) as ranks:
        weights, is_stacked = _check_hop_weights(hop_weights)
        choices = {"directed": directed, "sum_weights": sum_weights, "self_loops": self_loops, "degree": degree}
        inputs = Inputs.open(edges, edge_weight, features, rows, **choices)
        nodes, columns = inputs.features.shape
        walk = Walk(weights, nodes, inputs.rows)
        shape = (len(weights), walk.kept, columns) if is_stacked else (walk.kept, columns)
        store = Store(_check_out(out, [edges, edge_weight, features, rows]), shape, _check_dtype(dtype))
        budget = Budget.measure(max_memory, choose_device(device))
        budget.check(BUILDING_BYTES * nodes, walk.column_bytes, columns)

        leading = ranks.rank == 0
        store.out.parent.mkdir(parents=True, exist_ok=True)
        with locked(store.out) if leading else nullcontext():
            if leading:
                check_disk(store.out.parent, store.disk_needed(operator_bytes(inputs.edges) + 4 * nodes * columns))
            ranks.barrier()

            job = inputs.identify(settings=(weights.tolist(), store.dtype.str))
            left = _agree_on_columns(ranks, store, job)
            try:
                if left:
                    _propagate(ranks, store, job, left, inputs, walk, budget, progress and leading)
            except ValueError:  # This job can never finish, so nothing of it is worth keeping.
                if leading:
                    store.clear()
                raise
            ranks.barrier()

            if leading:
                store.assemble(job)
            ranks.barrier()
            result = np.load(store.out, mmap_mode="r")
            ranks.barrier()  # Every rank has this job's file open before a waiting job may replace it.
            return result


def _propagate(
    ranks: Ranks, store: Store, job: str, left: list[range], inputs: Inputs, walk: Walk, budget: Budget, progress: bool
) -> None:
    """Have the operator built, unless it is there, and write this rank's share of the columns that are `left`."""
    name = ""
    if ranks.rank == 0:
        build = partial(write_operator, edges=inputs.edges, room=budget.room, progress=progress)
        name = (store.operator(job) or store.write_operator(job, build)).name
    path = store.folder / ranks.broadcast(name)  # A shared folder's listing can lag.
    plan = budget.plan(path.stat().st_size, walk.column_bytes, max(map(len, left)))
    operator = StoredOperator(path, walk.nodes, budget.device, plan.is_resident)
    mine = cut_panels(left, min(ranks.all_gather(plan.width)), ranks.size)[ranks.rank :: ranks.size]
    panels = read_panels(inputs.features, mine, store.folder)
    for columns, panel in progress_bar("Panels", panels, show=progress, total=len(mine)):
        store.write(job, columns, walk.results(operator, panel, len(columns)))


def _check_hop_weights(hop_weights: HopWeights) -> tuple[np.ndarray, bool]:
    """A row for each result, where a shorter filter ends in zeros, and whether they were given as rows."""
    is_stacked = isinstance(hop_weights, Collection) and any(map(_is_row, hop_weights))
    given: Any = hop_weights if is_stacked else [hop_weights]
    rows = [list(map(float, check_hop_weights(row.detach() if isinstance(row, Tensor) else row))) for row in given]
    return np.array(list(zip_longest(*rows, fillvalue=0.0))).T, is_stacked


def _is_row(weights: object) -> bool:
    return isinstance(weights, list | tuple) or getattr(weights, "ndim", 0) > 0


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


def _agree_on_columns(ranks: Ranks, store: Store, job: str) -> list[range]:
    """The runs of columns that are left to do."""
    if len(set(ranks.all_gather(job))) > 1:
        raise ValueError("The ranks were given different inputs or settings. Run the same command on each.")
    left = ranks.broadcast(store.resume(job) if ranks.rank == 0 else [])
    if not store.folder.is_dir():
        raise FileNotFoundError(f"Rank {ranks.rank} cannot see {store.folder}. Write to a folder that all ranks share.")
    return left
