"""The node classification graphs of the Open Graph Benchmark (Hu et al., NeurIPS 2020), read from its raw files.

OGB's data set classes are not used, because they prompt, may delete the folder, and either need DGL or cannot open
their own cache on a current torch.
"""

from collections.abc import Mapping
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from sgc_dgl.datasets.dataset import Dataset, undirected
from sgc_dgl.datasets.files import Folder, fetch_archive, reading
from sgc_dgl.datasets.unpacked import Part, unpacked

URL = "https://snap.stanford.edu/ogb/data/nodeproppred/"


class Archive(NamedTuple):
    """The name of a data set's zip file, its folder under `split/`, and its files under `raw/`."""

    stem: str
    split: str
    edges: str = "edge.csv.gz"
    features: str = "node-feat.csv.gz"
    labels: str = "node-label.csv.gz"

    @property
    def split_files(self) -> list[str]:
        return [f"split/{self.split}/{part}.csv.gz" for part in ("train", "valid", "test")]


ARCHIVES = {
    "ogbn-arxiv": Archive("arxiv", split="time"),
    "ogbn-products": Archive("products", split="sales_ranking"),
    "ogbn-mag": Archive(
        "mag",
        split="time/paper",
        edges="relations/paper___cites___paper/edge.csv.gz",
        features="node-feat/paper/node-feat.csv.gz",
        labels="node-label/paper/node-label.csv.gz",
    ),
    "ogbn-papers100M": Archive(
        "papers100M-bin", split="time", edges="data.npz", features="data.npz", labels="node-label.npz"
    ),
}


class Arrays(NamedTuple):
    """A data set as NumPy arrays. The first three are read-only memory maps, whose `.filename` is a `.npy` file."""

    edges: NDArray  # (2, E) as published: each link is listed in one direction
    features: NDArray  # (N, F)
    labels: NDArray  # (N,) int64; -1 where a node has no label
    train: NDArray  # node ids, like val and test
    val: NDArray
    test: NDArray


class Evaluator(Protocol):
    name: str

    def eval(self, input_dict: Mapping[str, NDArray | torch.Tensor]) -> dict[str, float]: ...


def load_arrays(name: str, data_dir: Folder = None) -> Arrays:
    """Open an OGB data set without reading its edges or features into memory, ready for `precompute`.

    Args:
        name: Such as `"ogbn-papers100M"`, with or without its `ogbn-`.
        data_dir: Where the files are, or are downloaded to. By default it is `SGC_DGL_DATA`, or else the user's cache.

    Returns:
        A named tuple. `edges` (2, E), `features` (N, F) and `labels` (N,) are read-only memory maps, and `train`, `val`
        and `test` are node ids. The edges are as published, in one direction, and of ogbn-mag only the citations.
    """
    archive, folder = ARCHIVES[full_name(name)], find_folder(name, data_dir)
    is_binary = archive.edges.endswith(".npz")
    parts = {
        "edges": Part(folder / "raw" / archive.edges, "edge_index.npy" if is_binary else read_links),
        "features": Part(folder / "raw" / archive.features, "node_feat.npy" if is_binary else _read_features),
        "labels": Part(folder / "raw" / archive.labels, _read_classes),
    }
    edges, features, labels = (np.load(path, mmap_mode="r") for path in unpacked(folder, parts).values())
    train, val, test = (_read_ids(folder / file) for file in archive.split_files)
    return Arrays(edges, features, labels, train, val, test)


def read_ogb(name: str, data_dir: Folder = None) -> Dataset:
    """Read a data set into memory, with its links made undirected. Of mag, these are the papers and citations."""
    links, features, labels, train, val, test = load_arrays(name, data_dir)
    edges = undirected(links, num_nodes=len(features))
    return Dataset.from_arrays(full_name(name), edges, features, labels, train, val, test)


def evaluator(name: str) -> Evaluator:
    """Return OGB's own `Evaluator` for the data set `name`. It needs the package `ogb`.

    Only that class's file is run, as its package would import DGL and PyG, and use the network.
    """
    package = find_spec("ogb")
    if package is None or package.origin is None:
        raise ImportError("OGB's evaluators need the ogb package. Install it with `pip install ogb`.")
    spec = spec_from_file_location("ogb_evaluate", Path(package.origin).parent / "nodeproppred" / "evaluate.py")
    assert spec is not None and spec.loader is not None
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.Evaluator(full_name(name))


def full_name(name: str) -> str:
    """OGB's spelling of `name`."""
    for known in ARCHIVES:
        if str(name).lower() in (known.lower(), known.lower().removeprefix("ogbn-")):
            return known
    raise ValueError(f"name must be one of {', '.join(ARCHIVES)}, but is {name!r}.")


def find_folder(name: str, data_dir: Folder = None) -> Path:
    """The folder that holds a data set's `raw/` and `split/`, downloaded first if there is none."""
    archive = ARCHIVES[full_name(name)]
    raw_files = [f"raw/{file}" for file in dict.fromkeys([archive.edges, archive.features, archive.labels])]
    own_folder = full_name(name).replace("-", "_")
    return fetch_archive(
        f"{URL}{archive.stem}.zip",
        inside=archive.stem,
        folders=[own_folder, f"{own_folder}_dgl", archive.stem],
        needed=raw_files + archive.split_files,
        data_dir=data_dir,
    )


def read_links(path: Path) -> NDArray:
    """Read a table of pairs as (2, E) node ids."""
    return _read_numbers(path, np.int64).T


def _read_features(path: Path) -> NDArray:
    return _read_numbers(path, np.float32)


def _read_classes(path: Path) -> NDArray:
    if path.suffix == ".npz":
        with np.load(path) as members:
            classes = members["node_label"]
    else:
        classes = _read_numbers(path, np.float64, skip_blank_lines=False)  # A blank line is no label.
    return np.nan_to_num(classes.ravel(), nan=-1).astype(np.int64)


def _read_ids(path: Path) -> NDArray:
    with reading(path):
        return np.loadtxt(path, dtype=np.int64, ndmin=1)


def _read_numbers(path: Path, dtype: type, skip_blank_lines: bool = True) -> NDArray:
    from pandas import read_csv

    return read_csv(path, header=None, dtype=dtype, skip_blank_lines=skip_blank_lines).to_numpy()
