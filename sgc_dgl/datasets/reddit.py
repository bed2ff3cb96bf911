"""Reddit posts, linked when one user commented on both (Hamilton, Ying and Leskovec, 2017), in DGL's files."""

from functools import partial
from pathlib import Path

import numpy as np

from sgc_dgl.datasets.dataset import Dataset
from sgc_dgl.datasets.files import Folder, fetch_archive
from sgc_dgl.datasets.unpacked import unpacked, write

URL = "https://data.dgl.ai/dataset/reddit.zip"
FOLDERS = ("reddit", "reddit_69f818f5")  # The second is where `dgl.data.RedditDataset` keeps them.
FILES = ("reddit_graph.npz", "reddit_data.npz")


def read_reddit(data_dir: Folder = None) -> Dataset:
    """Read the graph, which is already undirected. Nodes keep the files' order, which DGL's own loader changes."""
    folder = fetch_archive(URL, "", FOLDERS, FILES, data_dir)
    paths = unpacked(folder, FILES, ("edges", "features", "labels", "parts"), partial(_unpack, folder))
    edges, feat, labels, part = (np.load(path, mmap_mode="c") for path in paths)  # Edits never reach the files.
    return Dataset.from_arrays("reddit", edges, feat, labels, part == 1, part == 2, part == 3)


def _unpack(folder: Path, edges: Path, features: Path, labels: Path, parts: Path) -> None:
    from scipy.sparse import load_npz

    links = load_npz(folder / FILES[0]).tocoo()
    write(edges, np.stack([links.row, links.col]), np.int64)
    with np.load(folder / FILES[1]) as nodes:
        write(features, nodes["feature"], np.float32)
        write(labels, nodes["label"], np.int64)
        write(parts, nodes["node_types"], np.int8)
