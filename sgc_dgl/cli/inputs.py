"""The flags that say which graph to read, and how."""

import argparse
import inspect
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sgc_dgl.tables import GraphData, Layout


def add_input_arguments(parser: argparse.ArgumentParser, *, for_saved_model: bool = False) -> None:
    """Add the flags of `read_graph`. A saved model knows its columns, so it takes no data set, label or split."""
    files = parser.add_argument_group("files")
    if not for_saved_model:
        files.add_argument("dataset", nargs="?", help="a data set, such as cora, in place of files")
    add = files.add_argument
    add("--edges", "--graph", metavar="FILE", help="an edge list (text, Parquet or .npy), or a graph saved by DGL")
    add("--nodes", metavar="FILE", help="a table (text or Parquet) with each node's id, features and label")
    add("--features", metavar="FILE", help="features as .npy or SciPy .npz, in the order of the table's rows")

    group = parser.add_argument_group("columns", "COLUMN is a name, or a position: 0 is the first, and -1 the last.")
    add = group.add_argument
    add("--id", metavar="COLUMN", help="the nodes' ids (default: the column named id, or else the first)")
    if not for_saved_model:
        add("--label", metavar="COLUMN", help="the classes, empty where unknown (default: the column named label)")
        add("--split", metavar="COLUMN", help="train, val or test (default: the column named split); "
            "for a data set, public or random")  # fmt: skip
        add("--ignore", metavar="COLUMN", nargs="+", action="extend", help="columns that are not features")
    add("--source", metavar="COLUMN", help="where edges start (default: the column named source, or else the first)")
    add("--target", metavar="COLUMN", help="where edges end (default: the column named target, or else the second)")
    add("--weight", metavar="COLUMN", help="edge weights (default: the column named weight, or an unnamed third)")

    add = parser.add_argument_group("edges").add_argument
    add("--unweighted", action="store_true", help="give every edge the weight 1")
    add("--directed", action="store_true", help="keep the rows as listed, and not as one edge each way")
    add("--drop-unknown", action="store_true", help="drop and count the edges to ids that are not nodes")

    add = parser.add_argument_group("text files", "These are needed only where a message asks for them.").add_argument
    for role in ("edges", "nodes"):
        add(f"--{role}-header", metavar="ROW", type=int, help="the row of column names, or 0 for none")
        add(f"--{role}-separator", metavar="NAME", help="comma, semicolon, tab, bar or space")
    add("--decimal", metavar="MARK", help="the decimal mark: . or ,")
    add("--encoding", metavar="NAME", help="such as cp1252 or utf-16 (default: utf-8)")


def read_input(args: argparse.Namespace, like: "Layout | None" = None) -> "GraphData":
    """Read the files, or load the data set, that the flags name."""
    _start_arrow_without_pandas()
    from sgc_dgl.tables import read_graph

    flags = {name: getattr(args, name, None) for name in inspect.signature(read_graph).parameters}
    given = {name: value for name, value in flags.items() if value is not None and value is not False}
    if getattr(args, "dataset", None) is None:
        if args.edges is None:
            raise ValueError("there is no graph to read. Pass its files with --edges and --nodes.")
        return read_graph(**given, like=like)
    if extra := [name for name in given if name != "split"]:
        flag = "--" + extra[0].replace("_", "-")
        raise ValueError(f"{args.dataset!r} is taken as a data set's name, but {flag} is for files. Pass one of them.")
    return _load_dataset(args.dataset, args.split, args.seed)


def _start_arrow_without_pandas() -> None:
    """Arrow's first calls import pandas if they can, only to recognise its types. That takes half a second."""
    import pyarrow

    class NoPandas:
        def find_spec(self, name: str, *_: object) -> None:
            if name == "pandas":
                raise ModuleNotFoundError(name)

    sys.meta_path.insert(0, finder := NoPandas())
    try:
        pyarrow.array([0]).to_numpy()
    finally:
        sys.meta_path.remove(finder)


def _load_dataset(name: str, split: str | None, seed: int) -> "GraphData":
    import numpy as np
    from scipy import sparse

    from sgc_dgl import datasets
    from sgc_dgl.tables import GraphData, Layout

    data = datasets.load(name, split, seed=seed)
    size, n_features = data.feat.shape
    graph = sparse.coo_array((np.ones(data.edges.shape[1], np.float32), tuple(data.edges.numpy())), (size, size))
    names = data.class_names or map(str, range(data.n_classes))
    labels = np.array([*names, ""], object)[data.labels.numpy()]
    parts = np.select([data.train.numpy(), data.val.numpy(), data.test.numpy()], ["train", "val", "test"], "")
    ids, rows = np.arange(size).astype(str).astype(object), np.arange(size) + 1
    return GraphData(graph, data.feat.numpy(), ids, labels, parts.astype(object), rows, Layout.of_matrix(n_features))
