"""The flags that several commands share, besides those that name their input."""

import argparse
from pathlib import Path


def folder(text: str) -> Path:
    """The type of a flag that names a folder."""
    return Path(text).expanduser()


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--embeddings", action="store_true", help="also write embeddings.csv, with a vector for each node")
    add("--device", default="cpu", help="where to compute: cpu, cuda, cuda:N or auto (default: cpu)")


def add_learning_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--k", type=int, help="the number of hops (default: searched)")
    add("--seed", type=int, default=0, help="fixes every random choice (default: 0)")


def check_early(args: argparse.Namespace) -> None:
    """Refuse a wrong device or seed before the files are read, which may take a while."""
    from sgc_dgl.learning.checks import check_integer
    from sgc_dgl.learning.devices import choose_device

    try:
        check_integer("seed", getattr(args, "seed", 0))
        choose_device(args.device)
    except ValueError as error:
        raise ValueError(f"--{error}") from None


def input_files(args: argparse.Namespace) -> list[Path]:
    return [Path(file).expanduser() for file in (*(args.edges or ()), *(args.nodes or ()), args.features) if file]


def output_files(args: argparse.Namespace, always: tuple[str, ...]) -> tuple[str, ...]:
    return (*always, "embeddings.csv") if args.embeddings else always
