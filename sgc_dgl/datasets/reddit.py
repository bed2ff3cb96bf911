"""Reddit posts, linked when one user commented on both (Hamilton, Ying and Leskovec, 2017), in DGL's files."""

from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from sgc_dgl.datasets.dataset import Dataset
from sgc_dgl.datasets.files import Folder, fetch_archive
from sgc_dgl.datasets.unpacked import Part, unpacked
from sgc_dgl.sparse_checks import check_sparse

URL = "https://data.dgl.ai/dataset/reddit.zip"
FOLDERS = ("reddit", "reddit_69f818f5")  # The second is where `dgl.data.RedditDataset` keeps them.
GRAPH, NODES = "reddit_graph.npz", "reddit_data.npz"


def read_reddit(data_dir: Folder = None) -> Dataset:
    """Read the graph, which is already undirected. Nodes keep the files' order, which DGL's own loader changes."""
    folder = fetch_archive(URL, inside="", folders=FOLDERS, needed=[GRAPH, NODES], data_dir=data_dir)
    parts = {
        "edges": Part(folder / GRAPH, _read_links),
        "features": Part(folder / NODES, partial(_read_member, name="feature", dtype=np.float32)),
        "labels": Part(folder / NODES, partial(_read_member, name="label", dtype=np.int64)),
        "parts": Part(folder / NODES, partial(_read_member, name="node_types", dtype=np.int8)),
    }
    paths = unpacked(folder, parts).values()
    edges, feat, labels, split = (np.load(path, mmap_mode="c") for path in paths)  # Edits never reach the files.
    return Dataset.from_arrays("reddit", edges, feat, labels, train=split == 1, val=split == 2, test=split == 3)


def _read_links(path: Path) -> NDArray:
    matrix = sp.load_npz(path)
    check_sparse(matrix, "the graph")
    links = matrix.tocoo()
    return np.stack([links.row, links.col], dtype=np.int64)


def _read_member(path: Path, name: str, dtype: type) -> NDArray:
    with np.load(path) as members:
        return members[name].astype(dtype, copy=False)
