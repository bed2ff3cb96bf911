"""Propagate features that need not fit in memory, into a .npy file."""

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

from sgc_dgl import filters


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", nargs="?", help="an OGB data set, such as ogbn-papers100M, in place of --edges and --features")
    add("--data-dir", type=Path, help="where that data set is kept (default: SGC_DGL_DATA, or your cache)")
    add("--edges", type=Path, metavar="E.npy", help="node ids in shape (2, E) or (E, 2)")
    add("--features", type=Path, metavar="X.npy", help="a row of numbers for each node")
    add("--directed", action="store_true", help="keep the edges as listed")
    add("--filter", choices=filters.__all__, default="ssgc", help="(default: ssgc)")
    add("--k", type=int, help="the number of hops (default: 2 for sgc, otherwise 16)")
    add("--alpha", type=float, default=0.05, help="the share of a node's own features (default: 0.05)")
    add("--rows", type=Path, metavar="R.npy", help="ids or a mask of the rows to keep (default: all)")
    add("--dtype", choices=("float32", "float16"), default="float32", help="of the result (default: float32)")
    add("--max-memory", default="4GB", metavar="SIZE", help="for each rank; GB is 10^9 bytes (default: 4GB)")
    add("--device", default="auto", help="cpu, cuda or cuda:N (default: a GPU if there is one)")
    add("--threads", type=int, help="for each rank (default: the machine's cores, shared among its ranks)")
    add("--out", type=Path, required=True, metavar="H.npy")


def run(args: argparse.Namespace) -> None:
    if (args.edges, args.features).count(None) != (2 if args.dataset else 0):
        raise ValueError("Give either the name of a data set, or both --edges and --features.")
    if args.threads is not None and args.threads < 1:
        raise ValueError(f"--threads must be at least 1, but is {args.threads}.")
    k = args.k if args.k is not None else 2 if args.filter == "sgc" else 16
    weights = filters.sgc(k) if args.filter == "sgc" else getattr(filters, args.filter)(k, args.alpha)

    import torch

    from sgc_dgl.tasks.out_of_core import precompute

    with _ranks(args.threads) as group:
        edges, features = _data_set(args, group) if args.dataset else (args.edges, args.features)
        options = {name: getattr(args, name) for name in ("max_memory", "rows", "dtype", "directed", "device")}
        try:
            result = precompute(edges, features, args.out, weights, group=group, **options)
        except torch.cuda.OutOfMemoryError as error:
            raise MemoryError("The graph does not fit on the GPU. Go on with --device cpu.") from error
        if group is None or group.rank() == 0:
            print(f"Wrote {args.out}: {result.shape[0]:,} rows of {result.shape[1]:,} {result.dtype} features.")


def _data_set(args: argparse.Namespace, group: Any) -> tuple[Any, Any]:
    """The first rank downloads and unpacks the data set, and the others wait for it."""
    from sgc_dgl.datasets.ogb import load_arrays
    from sgc_dgl.tasks.out_of_core.team import Team

    team = Team(group)
    if team.rank == 0:
        load_arrays(args.dataset, args.data_dir)
    team.share("unpacked")
    return load_arrays(args.dataset, args.data_dir)[:2]


@contextmanager
def _ranks(threads: int | None) -> Iterator[Any]:
    """Join the other ranks, if `torchrun` started any. It gives each one thread, whatever the machine has."""
    import psutil
    import torch
    import torch.distributed as distributed

    neighbours = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    if threads is None and neighbours > 1 and os.environ.get("OMP_NUM_THREADS") == "1":
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else psutil.cpu_count() or 1
        threads = max(1, cores // neighbours)
    if threads is not None:
        torch.set_num_threads(threads)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield None
        return
    distributed.init_process_group("gloo", timeout=timedelta(days=7))  # A rank waits while the others finish.
    try:
        yield distributed.group.WORLD
        distributed.barrier()  # Or Gloo's threads may still hold tensors as Python exits, which aborts the process.
    finally:
        distributed.destroy_process_group()
