"""What a command leaves behind: a folder of files that are replaced together, and a summary on the screen."""

import argparse
import csv
import json
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from sgc_dgl.atomic import publish

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from sgc_dgl.tables import GraphData

# Text that already looks guarded is guarded again, so that taking off one apostrophe always gives the original.
_FORMULA = re.compile(r"'*[=+\-@\t\r\uff1d\uff0b\uff0d\uff20]")
_PLAIN_NUMBER = re.compile(r"[-+]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


def check_folder(args: argparse.Namespace, names: Sequence[str]) -> None:
    """Refuse, before any work, an `--out` that cannot take the files `names`, or where one would replace an input."""
    nearest = next(path for path in (args.out, *args.out.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise ValueError(f"--out must be a folder that can be written, but {nearest} is not. Choose another.")
    inputs = [Path(file).expanduser() for file in (args.edges, args.nodes, args.features) if file]
    for path in (args.out / name for name in names):
        if path.is_dir() or (path.exists() and any(map(path.samefile, inputs))):
            raise ValueError(f"{path} is an input or a folder, and would be replaced. Choose another --out.")


def folder(text: str) -> Path:
    """The type of a flag that names a folder."""
    return Path(text).expanduser()


@contextmanager
def replacing_files(out: Path) -> Iterator[Path]:
    """Yield a scratch folder. If the block succeeds, its files take the places of those in `out`."""
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".unfinished-", dir=out) as name:
        scratch = Path(name)
        yield scratch

        def move_all() -> None:
            for file in list(scratch.iterdir()):
                publish(file, out / file.name)

        try:
            move_all()
        except KeyboardInterrupt:  # Files of two runs must not stay side by side.
            move_all()
            raise


def write_nodes(path: Path, data: "GraphData", columns: Mapping[str, "NDArray"]) -> None:
    """Write each node's id and `columns` as CSV, in the order in which the nodes were listed."""
    order = data.rows.argsort()
    cells = [_as_cells(values[order]) for values in (data.ids, *columns.values())]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["id", *columns])
        writer.writerows(zip(*cells, strict=True))


def _as_cells(values: "NDArray") -> list:
    if values.dtype.kind == "f":
        return [f"{value:.4f}" for value in values.tolist()]
    return values.tolist() if values.dtype.kind in "iu" else [as_inert_text(text) for text in values.tolist()]


def as_inert_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text) else text


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n", encoding="utf-8")


def describe(data: "GraphData") -> dict[str, Any]:
    """The size of what was read. An undirected edge counts once."""
    graph, directed = data.graph, data.layout.edges.directed
    n_edges = graph.nnz if directed else int((graph.row <= graph.col).sum())
    sizes = {"nodes": len(data.ids), "edges": n_edges, "features": data.feat.shape[1]}
    return {**sizes, "directed": directed, "weighted": not data.layout.edges.unweighted, "notes": list(data.notes)}


def summarise(data: "GraphData", lines: Sequence[str], out: Path | None, names: Sequence[str]) -> None:
    """Print what was read, what was found and what was written."""
    read = "Read {nodes:,} nodes, {edges:,} edges and {features:,} features.".format(**describe(data))
    written = f"Wrote {', '.join(names)} to {out}." if out else "Pass --out to keep the results."
    text = "\n".join([read, *(f"Note: {note}" for note in data.notes), *lines, written])
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))
