"""The flags that say which graph to read, and how. They are the keywords of `read_graph`."""

import argparse
import ast
import inspect
import re
import shlex
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from sgc_dgl.tables import GraphData, Layout

_KEYWORD = re.compile(r"`([a-z_]+)=(|True|False|-?\d+|'.*?'|\".*?\"|\[.*?\])`")


def add_input_arguments(parser: argparse.ArgumentParser, *, for_saved_model: bool = False) -> None:
    """Add the flags of `read_graph`. A saved model knows its columns, so it takes no data set, label or split."""
    add = parser.add_argument_group("files").add_argument
    if not for_saved_model:
        add("dataset", nargs="?", help="a data set, such as cora, in place of files")
    add("--edges", "--graph", metavar="FILE", help="an edge list, or a whole graph (DGL, GraphML, Matrix Market...)")
    add("--nodes", metavar="FILE", help="a table (text or Parquet) with each node's id, features and label")
    add("--features", metavar="FILE", help="features as .npy or SciPy .npz, in the order of the table's rows")

    group = parser.add_argument_group("columns", "COLUMN is a name, or a position: 0 is the first, and -1 the last.")
    add = group.add_argument
    add("--id", metavar="COLUMN", help="the nodes' ids (default: the column whose values the edges use)")
    if not for_saved_model:
        add("--label", metavar="COLUMN", help="what to predict, empty where unknown (default: the column named label)")
        add("--split", metavar="COLUMN", help="train, val or test (default: split); for a data set, public or random")
        add("--ignore", metavar="COLUMN", nargs="+", action="extend", help="columns that are not features")
    add("--source", metavar="COLUMN", help="where edges start (default: named source, or the first that holds ids)")
    add("--target", metavar="COLUMN", help="where edges end (default: named target, or the second that holds ids)")
    add("--weight", metavar="COLUMN", help="edge weights (default: the column named weight, or an unnamed third)")

    add = parser.add_argument_group("edges").add_argument
    add("--unweighted", action="store_true", help="give every edge the weight 1")
    add("--directed", action="store_true", help="keep the rows as listed, and not as one edge each way")
    add("--sum-weights", action="store_true", help="add up the rows that join the same pair")
    add("--drop-unknown", action="store_true", help="drop and count the edges to ids that are not nodes")

    add = parser.add_argument_group("answers", "These are needed only where a message asks for them.").add_argument
    if not for_saved_model:
        add("--task", choices=["classes", "numbers"], help="what the labels are (default: as they look)")
    add("--unlabelled", metavar="TEXT", nargs="+", action="extend", help="labels that mean none (default: NA, null...)")
    add("--exact-labels", action="store_true", help="keep Cat and cat, or 1 and 1.0, as two classes")
    add("--missing", metavar="TEXT", nargs="+", action="extend", help="further cells that are gaps among the features")
    add("--decimal", metavar="MARK", help="the decimal mark: . or ,")
    add("--day-first", action="store_const", const=True, help="01/02/2024 is in February")
    add("--month-first", dest="day_first", action="store_const", const=False, help="01/02/2024 is in January")
    for role in ("edges", "nodes"):
        add(f"--{role}-header", metavar="ROW", type=int, help="the row of column names, or 0 for none")
        add(f"--{role}-separator", metavar="NAME", help="comma, semicolon, tab, bar or space")
    add("--encoding", metavar="NAME", help="such as cp1252 or utf-16 (default: utf-8)")


def read_input(
    args: argparse.Namespace, like: "Layout | None" = None, labels: Literal["auto", "optional"] = "auto"
) -> "GraphData":
    """Read the files, or load the data set, that the flags name. "optional" labels are never numbers to regress on."""
    from sgc_dgl.tables import read_graph

    given = {}
    for name, keyword in inspect.signature(read_graph).parameters.items():
        value = getattr(args, name, None)
        if value is not None and value is not keyword.default:
            given[name] = value
    if getattr(args, "dataset", None) is not None:
        if extra := [name for name in given if name != "split"]:
            problem = f"{args.dataset!r} is taken as a data set's name, but `{extra[0]}=` is for files"
            raise ValueError(spell_flags(f"{problem}. Pass one of them."))
        return _load_dataset(args.dataset, args.split, args.seed)
    if args.edges is None:
        raise ValueError("there is no graph to read. Pass its files with --edges and --nodes.")
    if labels == "auto" and like is None:
        given.setdefault("task", "auto")
    try:
        data = read_graph(**given, like=like)
    except ValueError as error:
        raise ValueError(spell_flags(str(error))) from error
    return replace(data, notes=tuple(map(spell_flags, data.notes)))


def spell_flags(message: str) -> str:
    """Rewrite each keyword in backticks, such as `drop_unknown=True` or `id='pet'`, as what to type in a shell."""

    def as_flag(keyword: re.Match[str]) -> str:
        flag = "--" + keyword[1].replace("_", "-")
        try:
            value = ast.literal_eval(keyword[2] or "True")
        except (ValueError, SyntaxError):
            return keyword[0]
        if isinstance(value, bool):
            return "--month-first" if flag == "--day-first" and not value else flag
        words = [str(word) for word in (value if isinstance(value, list) else [value])]
        if any(re.match(r"-(?!\d+$).", word) for word in words):  # Such a word would be taken as a flag.
            return shlex.join(f"{flag}={word}" for word in words)
        return shlex.join([flag, *words])

    return _KEYWORD.sub(as_flag, message)


def _load_dataset(name: str, split: str | None, seed: int) -> "GraphData":
    import numpy as np
    from scipy import sparse

    from sgc_dgl import datasets
    from sgc_dgl.tables import GraphData, Layout

    data = datasets.load(name, split, seed=seed)
    size, n_features = data.feat.shape
    graph = sparse.coo_array((np.ones(data.edges.shape[1], np.float32), tuple(data.edges.numpy())), (size, size))
    class_names = data.class_names or map(str, range(data.n_classes))
    parts = np.select([data.train.numpy(), data.val.numpy(), data.test.numpy()], ["train", "val", "test"], "")
    return GraphData(
        graph,
        ids=np.arange(size).astype(str).astype(object),
        rows=np.arange(size) + 1,
        layout=Layout.of_matrix(n_features),
        matrix=data.feat.numpy(),
        labels=np.array([*class_names, ""], object)[data.labels.numpy()],
        split=parts.astype(object),
    )
