"""The flags that say which graph to read, and how. They are the keywords of `read_graph`."""

import argparse
import re
import shlex
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sgc_dgl.tables import GraphData, Layout

_SEVERAL: dict = {"nargs": "+", "action": "extend"}


def add_input_arguments(parser: argparse.ArgumentParser, *, for_saved_model: bool = False) -> None:
    """Add the flags of `read_graph`. A saved model knows its columns, so it takes no data set, label or split."""
    add = parser.add_argument_group("files").add_argument
    if not for_saved_model:
        add("dataset", nargs="?", help="a data set, such as cora, in place of files")
    add(
        "--edges",
        "--graph",
        metavar="FILE",
        **_SEVERAL,
        help="edge lists, or whole graphs (DGL, GraphML, Matrix Market...)",
    )
    add("--nodes", metavar="FILE", **_SEVERAL, help="tables (text or Parquet) with the nodes' ids, features and labels")
    add("--features", metavar="FILE", help="features as .npy or SciPy .npz, in the order of the table's rows")

    group = parser.add_argument_group("columns", "COLUMN is a name, or a position: 0 is the first, and -1 the last.")
    add = group.add_argument
    add("--id", metavar="COLUMN", help="the nodes' ids (default: the column whose values the edges use)")
    if not for_saved_model:
        add("--label", metavar="COLUMN", help="what to predict, empty where unknown (default: the column named label)")
        add("--split", metavar="COLUMN", help="train, val or test (default: split); for a data set, public or random")
        add("--ignore", metavar="COLUMN", **_SEVERAL, help="columns that are not features")
        add("--categories", metavar="COLUMN", **_SEVERAL, help="columns of numbers that are only codes")
    add("--source", metavar="COLUMN", help="where edges start (default: named source, or the first that holds ids)")
    add("--target", metavar="COLUMN", help="where edges end (default: named target, or the second that holds ids)")
    add("--weight", metavar="COLUMN", help="edge weights (default: the column named weight, or an unnamed third)")

    add = parser.add_argument_group("edges").add_argument
    add("--unweighted", action="store_true", help="give every edge the weight 1")
    add("--directed", action="store_true", help="keep the rows as listed, and not as one edge each way")
    add("--sum-weights", action="store_true", help="add up the rows that join the same pair")
    add(
        "--bipartite",
        action=argparse.BooleanOptionalAction,
        help="targets are another kind of node, with their own ids",
    )
    add("--add-unknown", action="store_true", help="make a node, with no features, of each id that only the edges name")
    add("--drop-unknown", action="store_true", help="drop and count the edges to ids that are not nodes")

    group = parser.add_argument_group("answers", "These are needed only where a message asks for them.")
    add = group.add_argument
    if not for_saved_model:
        add("--task", choices=["classes", "multilabel", "numbers"], help="what the labels are (default: as they look)")
    add("--unlabelled", metavar="TEXT", **_SEVERAL, help="labels that mean none (default: NA, null...)")
    add("--exact-labels", action="store_true", help="keep Cat and cat, or 1 and 1.0, as two classes")
    add("--missing", metavar="TEXT", **_SEVERAL, help="further markers of a missing value, such as -999")
    add("--decimal", metavar="MARK", help="the decimal mark: . or ,")
    order = group.add_mutually_exclusive_group().add_argument
    order("--day-first", action="store_const", const=True, help="01/02/2024 is in February")
    order("--month-first", dest="day_first", action="store_const", const=False, help="01/02/2024 is in January")
    for role in ("edges", "nodes"):
        add(f"--{role}-header", metavar="ROW", type=int, help="the row of column names, or 0 for none")
        add(f"--{role}-separator", metavar="NAME", help="comma, semicolon, tab, bar or space")
    add("--encoding", metavar="NAME", help="such as cp1252 or utf-16 (default: utf-8)")


def read_input(args: argparse.Namespace, like: "Layout | None" = None, task: str | None = None) -> "GraphData":
    """Read the files, or load the data set, that the flags name. `task` is the default of that flag."""
    from sgc_dgl.tables import read_graph

    defaults = {"edges": None, "nodes": None, "features": None, **(read_graph.__kwdefaults__ or {})}
    given = {
        name: value
        for name, value in vars(args).items()
        if name in defaults and value is not None and value is not defaults[name]
    }
    if getattr(args, "dataset", None) is not None:
        if extra := [name for name in given if name != "split"]:
            flag = as_flag(extra[0], ...)
            raise ValueError(
                f"{args.dataset!r} is taken as a data set's name, but {flag} is for files. Pass one of them."
            )
        return _load_dataset(args.dataset, args.split, args.seed)
    if args.edges is None:
        raise ValueError("there is no graph to read. Pass its files with --edges and --nodes.")
    return read_graph(**{"task": task, "like": like, **given})


def as_flag(name: str, value: object) -> str:
    """A keyword of `read_graph` as what to type in a shell."""
    flag = "--" + name.replace("_", "-")
    if value is False:
        return "--month-first" if name == "day_first" else f"--no-{flag[2:]}"
    words = [] if value is True or value is ... else list(map(str, value if isinstance(value, list) else [value]))
    if any(re.match(r"-(?!\d+$).", word) for word in words):  # Such a word would be taken as a flag.
        return shlex.join(f"{flag}={word}" for word in words)
    return f"{flag} '{value}'" if value in (".", ",") else shlex.join([flag, *words])


def _load_dataset(name: str, split: str | None, seed: int) -> "GraphData":
    import numpy as np
    from scipy import sparse

    from sgc_dgl import datasets
    from sgc_dgl.learning.columns.cells import Columns
    from sgc_dgl.tables import GraphData, Layout
    from sgc_dgl.tables.layout import NodeRoles

    data = datasets.load(name, split, seed=seed)
    size, n_features = data.feat.shape
    graph = sparse.coo_array((np.ones(data.edges.shape[1], np.float32), tuple(data.edges.numpy())), (size, size))
    class_names = list(data.class_names or map(str, range(data.n_classes)))
    parts = np.select([data.train.numpy(), data.val.numpy(), data.test.numpy()], ["train", "val", "test"], "")
    options = {"task": "classes", "directed": False, "unweighted": True}
    return GraphData(
        graph,
        ids=np.arange(size).astype(str).astype(object),
        rows=np.arange(size) + 1,
        places=np.arange(size),
        layout=Layout(NodeRoles(["id"], width=1, id=0), n_features, options, classes=class_names),
        columns=Columns({}, size),
        matrix=data.feat.numpy(),
        labels=np.array([*class_names, ""], object)[data.labels.numpy()],
        split=parts.astype(object),
    )
