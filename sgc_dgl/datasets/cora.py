"""The copy of Cora that ships with the package. CORA.md credits it and describes the file."""

from dataclasses import replace
from importlib.resources import files

import numpy as np

from sgc_dgl.datasets.dataset import Dataset, undirected


def read_packed_cora() -> Dataset:
    """Read Cora as first published, which has no split."""
    with (files(__package__) / "cora.npz").open("rb") as file, np.load(file) as packed:
        feat = np.unpackbits(packed["words"], axis=1, count=int(packed["n_words"]))
        edges = undirected(packed["citations"], num_nodes=len(feat))
        no_nodes = np.empty(0, np.int64)
        data = Dataset.from_arrays("cora", edges, feat, packed["labels"], train=no_nodes, val=no_nodes, test=no_nodes)
        return replace(data, class_names=tuple(packed["class_names"].tolist()))
