"""Reddit posts, linked when one user commented on both (Hamilton, Ying and Leskovec, 2017), in DGL's files."""

import numpy as np
from scipy.sparse import load_npz

from sgc_dgl.datasets.dataset import Dataset
from sgc_dgl.datasets.files import Folder, fetch_archive

URL = "https://data.dgl.ai/dataset/reddit.zip"
FOLDERS = ("reddit", "reddit_69f818f5")  # The second is where `dgl.data.RedditDataset` keeps them.
FILES = ("reddit_graph.npz", "reddit_data.npz")


def read_reddit(data_dir: Folder = None) -> Dataset:
    """Read the graph, which is already undirected. Nodes keep the files' order, which DGL's own loader changes."""
    folder = fetch_archive(URL, "", FOLDERS, FILES, data_dir)
    links = load_npz(folder / FILES[0]).tocoo()
    edges = np.stack([links.row, links.col], dtype=np.int64)
    with np.load(folder / FILES[1]) as nodes:
        part = nodes["node_types"]
        return Dataset.from_arrays("reddit", edges, nodes["feature"], nodes["label"], part == 1, part == 2, part == 3)
