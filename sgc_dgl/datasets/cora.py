"""The copy of Cora that ships with the package. CORA.md credits it and describes the file."""

from dataclasses import replace
from importlib.resources import files

import numpy as np

from sgc_dgl.datasets.dataset import Dataset, undirected


def read_packed_cora() -> Dataset:
    """Read Cora as first published, which has no split."""
    with (files(__package__) / "cora.npz").open("rb") as file, np.load(file) as packed:
        feat = np.unpackbits(packed["words"], axis=1, count=int(packed["n_words"]))
        edges, nobody = undirected(packed["citations"], len(feat)), np.empty(0, np.int64)
        data = Dataset.from_arrays("cora", edges, feat, packed["labels"], nobody, nobody, nobody)
        return replace(data, class_names=tuple(packed["class_names"].tolist()))
