"""One small graph, and what reading it must give."""

import io

import numpy as np
from scipy import sparse

NODES = """id,age,score,label
007,31,0.5,cat
NA,42,1250.25,dog
null,23,-0.75,
Zoë,54,2.125,cat
7,35,0.001,dog
"""
EDGES = """source,target,weight
007,NA,0.5
NA,null,1250.25
null,Zoë,2
7,007,0.125
7,Zoë,3
"""

IDS = ["007", "7", "NA", "Zoë", "null"]
LABELS = ["cat", "dog", "dog", "cat", ""]
FEATURES = np.array([[31, 0.5], [35, 0.001], [42, 1250.25], [54, 2.125], [23, -0.75]], np.float32)
LISTED = np.zeros((5, 5), np.float32)
LISTED[[0, 2, 4, 1, 1], [2, 4, 3, 0, 3]] = [0.5, 1250.25, 2, 0.125, 3]
ADJACENCY = LISTED + LISTED.T


def assert_is_sample(data, adjacency=ADJACENCY, features=FEATURES):
    assert data.ids.tolist() == IDS
    assert data.labels.tolist() == LABELS
    np.testing.assert_array_equal(data.feat.toarray() if sparse.issparse(data.feat) else data.feat, features)
    np.testing.assert_array_equal(data.graph.toarray(), adjacency)


def each_row(text, change):
    """The same table with `change` applied to each row's list of cells."""
    return "".join(",".join(change(line.split(","))) + "\n" for line in text.splitlines())


def with_column(text, name, values, first=False):
    cells = iter([name, *map(str, values)])
    return each_row(text, lambda row: [next(cells), *row] if first else [*row, next(cells)])


def without_header(text):
    return text.split("\n", 1)[1]


def edge_set(data):
    """The edges by id, each with its weight."""
    graph = data.graph
    return {(data.ids[u], data.ids[v]): w for u, v, w in zip(graph.row, graph.col, graph.data.tolist(), strict=True)}


def saved(save, content):
    file = io.BytesIO()
    save(file, content)
    return file.getvalue()
