"""The node classification graphs of the Open Graph Benchmark (Hu et al., NeurIPS 2020).

OGB's own readers parse the raw files. Its data set classes are not used, because they prompt, may delete the folder,
and either need DGL or cannot open their own cache on a current torch.
"""

import io
import shutil
import sys
import zipfile
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from importlib import import_module
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sgc_dgl.atomic import replacing
from sgc_dgl.datasets.dataset import Dataset, undirected
from sgc_dgl.datasets.files import Folder, fetch_archive
from sgc_dgl.datasets.unpacked import unpacked, write

URL = "https://snap.stanford.edu/ogb/data/nodeproppred/"
CITES = ("paper", "cites", "paper")


class Layout(NamedTuple):
    archive: str
    split: str
    raw: tuple[str, ...]  # The files that edges, features and labels come from.


_TABLES = ("edge.csv.gz", "node-feat.csv.gz", "node-label.csv.gz")
_MAG = (
    f"relations/{'___'.join(CITES)}/edge.csv.gz",
    "node-feat/paper/node-feat.csv.gz",
    "node-label/paper/node-label.csv.gz",
)
LAYOUTS = {
    "ogbn-arxiv": Layout("arxiv", "time", _TABLES),
    "ogbn-products": Layout("products", "sales_ranking", _TABLES),
    "ogbn-mag": Layout("mag", "time/paper", _MAG),
    "ogbn-papers100M": Layout("papers100M-bin", "time", ("data.npz", "node-label.npz")),
}


class Arrays(NamedTuple):
    """A data set as NumPy arrays. The first three are read-only memory maps, whose `.filename` is a `.npy` file."""

    edges: NDArray  # (2, E) as published: each link is listed in one direction
    features: NDArray  # (N, F)
    labels: NDArray  # (N,) int64; -1 where a node has no label
    train: NDArray  # node ids, like val and test
    val: NDArray
    test: NDArray


def load_arrays(name: str, data_dir: Folder = None) -> Arrays:
    """Open an OGB data set, with or without its `ogbn-`, without reading its edges or features into memory."""
    name = full_name(name)
    layout = LAYOUTS[name]
    raw = [f"raw/{file}" for file in layout.raw]
    splits = [f"split/{layout.split}/{part}.csv.gz" for part in ("train", "valid", "test")]
    stem = name.replace("-", "_")
    folders = (stem, f"{stem}_dgl", layout.archive)
    folder = fetch_archive(f"{URL}{layout.archive}.zip", layout.archive, folders, raw + splits, data_dir)
    paths = unpacked(folder, raw, ("edges", "features", "labels"), partial(_unpack, name, folder / "raw"))
    arrays = [np.load(path, mmap_mode="r") for path in paths]
    return Arrays(*arrays, *(np.loadtxt(folder / file, dtype=np.int64, ndmin=1) for file in splits))


def read_ogb(name: str, data_dir: Folder = None) -> Dataset:
    """Read a data set into memory, with its links made undirected. Of mag, only papers and citations are kept."""
    edges, features, *rest = load_arrays(name, data_dir)
    return Dataset.from_arrays(full_name(name), undirected(edges, len(features)), features, *rest)


def evaluator(name: str) -> Any:
    """OGB's own `Evaluator` for a data set. Its file is run alone, as its package would import DGL and PyG."""
    spec = spec_from_file_location("ogb_evaluate", _ogb_folder() / "nodeproppred" / "evaluate.py")
    assert spec is not None and spec.loader is not None
    spec.loader.exec_module(module := module_from_spec(spec))
    return module.Evaluator(full_name(name))


def full_name(name: str) -> str:
    """OGB's spelling of `name`."""
    for known in LAYOUTS:
        if str(name).lower() in (known.lower(), known.lower().removeprefix("ogbn-")):
            return known
    raise ValueError(f"name must be one of {', '.join(LAYOUTS)}, but is {name!r}.")


def import_ogb(module: str) -> ModuleType:
    """Import a module of OGB without the thread that asks the network, with no time limit, for a newer release."""
    _ogb_folder()
    hidden = "outdated" not in sys.modules
    sys.modules.setdefault("outdated", None)  # type: ignore[arg-type]
    try:
        return import_module(f"ogb.{module}")
    finally:
        if hidden:
            del sys.modules["outdated"]


def _ogb_folder() -> Path:
    spec = find_spec("ogb")
    if spec is None or spec.origin is None:
        raise ImportError("The OGB data sets need the ogb package. Install it with `pip install ogb`.")
    return Path(spec.origin).parent


def _unpack(name: str, raw: Path, edges: Path, features: Path, labels: Path) -> None:
    if name == "ogbn-papers100M":
        with zipfile.ZipFile(raw / "data.npz") as archive:
            for member, path in ("edge_index.npy", edges), ("node_feat.npy", features):
                if not path.is_file():
                    with replacing(path) as scratch, archive.open(member) as source, scratch.open("wb") as target:
                        shutil.copyfileobj(source, target, 2**22)
        with np.load(raw / "node-label.npz") as packed:
            classes = packed["node_label"]
    else:
        from pandas import read_csv

        readers = import_ogb("io.read_graph_raw")
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            if name == "ogbn-mag":
                graph = readers.read_csv_heterograph_raw(raw)[0]
                links, table = graph["edge_index_dict"][CITES], graph["node_feat_dict"]["paper"]
            else:
                graph = readers.read_csv_graph_raw(raw)[0]
                links, table = graph["edge_index"], graph["node_feat"]
        write(edges, links, np.int64)
        write(features, table, np.float32)
        classes = read_csv(raw / LAYOUTS[name].raw[-1], header=None, skip_blank_lines=False).to_numpy()
    write(labels, np.nan_to_num(classes.ravel(), nan=-1), np.int64)
