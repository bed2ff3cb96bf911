"""Propagate features that need not fit in memory, into a .npy file."""

import argparse
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from sgc_dgl import filters

if TYPE_CHECKING:
    from torch.distributed import ProcessGroup


MOST_WRITTEN_HOPS = 1000
_OPTIONS = "max_memory", "rows", "dtype", "directed", "sum_weights", "self_loops", "degree", "device"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", nargs="?", help="an OGB data set, such as ogbn-papers100M, in place of --edges and --features")
    add("--data-dir", type=_path, help="where that data set is kept (default: SGC_DGL_DATA, or your cache)")
    add("--edges", type=_path, metavar="E.npy", help="node ids in shape (2, E) or (E, 2)")
    add("--features", type=_path, metavar="X.npy", help="a row of numbers for each node")
    add("--directed", action="store_true", help="keep the edges as listed, and not as one edge each way")
    add("--weights", type=_path, metavar="W.npy", help="a weight for each listed edge")
    add("--sum-weights", action="store_true", help="add up the rows that list one pair")
    add("--self-loops", choices=("missing", "always", "none"), default="missing", help="to add (default: missing)")
    add("--degree", choices=("in", "out", "both", "mean"), default="in", help="that scales an edge (default: in)")
    add("--filter", choices=[*filters.__all__, "hops"], default="ssgc", help="hops writes each one (default: ssgc)")
    add("--k", type=int, help="the number of hops (default: 2 for sgc and hops, otherwise 16)")
    add("--alpha", type=float, help="the share of a node's own features (default: 0.05 for ssgc, 0.1 for appnp)")
    add("--rows", type=_path, metavar="R.npy", help="ids or a mask of the rows to keep (default: all)")
    add("--dtype", choices=("float32", "float16"), default="float32", help="of the result (default: float32)")
    add("--max-memory", default="4GB", metavar="SIZE", help="for each rank; GB is 10^9 bytes (default: 4GB)")
    add("--device", default="auto", help="cpu, cuda or cuda:N (default: a GPU if there is one)")
    add("--threads", type=int, help="for each rank (default: the machine's cores, shared among its ranks)")
    add("--out", type=_path, required=True, metavar="H.npy")


def run(args: argparse.Namespace) -> None:
    edges, features = args.edges, args.features
    files_given = 2 - [edges, features].count(None)
    if files_given != (0 if args.dataset else 2):
        raise ValueError("Give either the name of a data set, or both --edges and --features.")
    if args.threads is not None and args.threads < 1:
        raise ValueError(f"--threads must be at least 1, but is {args.threads}.")
    hop_weights = _hop_weights(args)

    import torch

    from sgc_dgl.tasks.out_of_core import precompute

    torch.set_num_threads(args.threads or _default_threads())
    if args.dataset:
        from sgc_dgl.datasets.ogb import load_arrays

        edges, features, *_ = load_arrays(args.dataset, args.data_dir)
    options = {name: getattr(args, name) for name in _OPTIONS}
    with _world() as group:
        try:
            result = precompute(edges, features, args.out, hop_weights, args.weights, group=group, **options)
        except torch.cuda.OutOfMemoryError as error:
            raise MemoryError("A panel of four columns does not fit on the GPU. Go on with --device cpu.") from error
        if group is None or group.rank() == 0:
            hops = f"hops 0 to {len(result) - 1}, each " if result.ndim == 3 else ""
            rows, columns = result.shape[-2:]
            print(f"Wrote {args.out}: {hops}{rows:,} rows of {columns:,} {result.dtype} features.")


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _hop_weights(args: argparse.Namespace) -> Sequence[float] | Sequence[Sequence[float]]:
    """Without `--alpha`, each filter keeps its own default."""
    k = args.k if args.k is not None else 2 if args.filter in ("sgc", "hops") else 16
    if args.filter == "hops":
        if not 0 <= k <= MOST_WRITTEN_HOPS:
            raise ValueError(f"With --filter hops, --k must be from 0 to {MOST_WRITTEN_HOPS:,}, but is {k}.")
        return [filters.sgc(hop) for hop in range(k + 1)]
    make_filter = getattr(filters, args.filter)
    return make_filter(k, args.alpha) if args.alpha is not None and args.filter in ("ssgc", "appnp") else make_filter(k)


def _default_threads() -> int:
    """torch's own count, unless `torchrun` gave each rank one thread: the ranks then share the machine's cores."""
    import torch

    from sgc_dgl.tasks.out_of_core.ranks import ranks_on_machine

    if ranks_on_machine() == 1 or os.environ.get("OMP_NUM_THREADS") != "1":
        return torch.get_num_threads()
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, cores // ranks_on_machine())


@contextmanager
def _world() -> Iterator["ProcessGroup | None"]:
    """Join the other ranks, if `torchrun` started any."""
    import torch.distributed as distributed

    from sgc_dgl.tasks.out_of_core.ranks import PATIENCE

    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield None
        return
    distributed.init_process_group("gloo", timeout=PATIENCE)
    try:
        yield distributed.group.WORLD
        distributed.barrier()  # Or Gloo's threads may still hold tensors as Python exits, which aborts the process.
    finally:
        distributed.destroy_process_group()
