"""`precompute` names what is wrong, and loses nothing."""

import mmap
import os
import re

import numpy as np
import pytest
import scipy.sparse
import torch

from sgc_dgl import filters, precompute
from sgc_dgl.tasks.out_of_core import sources
from tests.reference import assert_close
from tests.tasks.out_of_core.sample import EDGES, FEATURES, NODES, ROOMY, WEIGHTS, check, expected, linux_only


@pytest.mark.parametrize("which", [0, 1])
@pytest.mark.parametrize("size", [0, 20, 500])
def test_truncated_files_are_named(files, which, size):
    os.truncate(files[which], size)
    with pytest.raises(ValueError, match=rf"{files[which].name} is cut short"):
        precompute(*files, WEIGHTS, **ROOMY)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"edges": np.array([[0, 1, 2], [1, 2**40, 3]])}, f"Edge 1 joins nodes 1 and {2**40}"),
        ({"edges": np.array([[0, 1, -1], [1, 2, 3]])}, "Edge 2 joins nodes -1"),
        ({"edges": EDGES.astype(float)}, "edges must be integers"),
        ({"features": FEATURES[0]}, "features must be"),
        ({"features": FEATURES * 1e6, "dtype": "float16"}, "too large for float16"),
        ({"features": np.full((NODES, 2), 3e38, np.float32)}, "too large for float32"),
        ({"rows": np.arange(NODES) % 2}, "like a mask"),
        ({"rows": np.ones(NODES - 1, bool)}, "mask of length 49"),
        ({"rows": [NODES]}, "rows holds the id 50"),
        ({"dtype": "int8"}, "dtype"),
        ({"edge_weight": np.ones(149)}, r"each listed edge, in shape \(150,\)"),
        ({"edge_weight": np.arange(150.0)[::-1] - 1}, "edge 149 weighs -1"),
        ({"edge_weight": np.full(150, 1e300)}, "edge 0 weighs inf"),
        ({"edge_weight": np.full(150, np.nan)}, "edge 0 weighs nan"),
        ({"edges": [[0, 4, 1], [1, 2, 0]], "edge_weight": [1.5, 2, 3]}, "nodes 0 and 1 has two weights, 1.5 and 3"),
        ({"self_loops": "all"}, "self_loops"),
        ({"degree": "sum"}, "degree"),
        ({"hop_weights": [[0, 1], [np.nan]]}, "finite"),
        ({"max_memory": "lots"}, "max_memory"),
        ({"device": "cuda:99"}, "device"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(tmp_path, change, message):
    with pytest.raises(ValueError, match=message):
        precompute(
            **{"edges": EDGES, "features": FEATURES, "hop_weights": WEIGHTS} | ROOMY | change, out=tmp_path / "H.npy"
        )
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    ("dtype", "value"), [("f4", np.nan), ("f4", -np.inf), ("f2", np.inf), ("f8", 1e300), (">f8", np.nan)]
)
def test_a_value_that_is_not_finite_is_named_with_its_row(tmp_path, monkeypatch, dtype, value):
    monkeypatch.setattr(sources, "CHUNK_BYTES", 4096)
    features = FEATURES.astype(dtype)
    features[41, 99] = value
    with pytest.raises(ValueError, match=re.escape(f"Row 41 of the features holds {value} in column 99")):
        precompute(EDGES, features, tmp_path / "H.npy", WEIGHTS, **ROOMY)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["edges", "features", "rows"])
@pytest.mark.parametrize("sparse", [scipy.sparse.eye(NODES, format="csr"), torch.eye(NODES).to_sparse()], ids=type)
def test_a_sparse_matrix_is_refused_unread(tmp_path, name, sparse):
    inputs = {"edges": EDGES, "features": FEATURES, name: sparse}
    with pytest.raises(TypeError, match=f"{name} must be a dense array"):
        precompute(**inputs, out=tmp_path / "H.npy", hop_weights=WEIGHTS, **ROOMY)


def test_a_dgl_graph_is_refused_with_the_right_call(dgl, files):
    graph = dgl.graph(tuple(EDGES), num_nodes=NODES)
    with pytest.raises(TypeError, match=r"Pass its \.edges\(\)"):
        precompute(graph, *files[1:], WEIGHTS, **ROOMY)
    precompute(graph.edges(), *files[1:], WEIGHTS, **ROOMY)
    check(files[2])


def bare_map(path):
    with path.open("rb") as file:
        pages = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return np.frombuffer(pages, np.float32)[-FEATURES.size :].reshape(FEATURES.shape)


@pytest.mark.parametrize(
    "view",
    [
        pytest.param(lambda path: path.parent / "." / path.name, id="path"),
        pytest.param(lambda path: np.load(path, mmap_mode="r"), id="map"),
        pytest.param(lambda path: np.asarray(np.load(path, mmap_mode="r")), id="array"),
        pytest.param(lambda path: np.asarray(np.load(path, mmap_mode="c"))[:, 3:9], id="slice"),
        pytest.param(lambda path: torch.from_numpy(np.load(path, mmap_mode="c")), id="tensor", marks=linux_only),
        pytest.param(bare_map, id="mmap", marks=linux_only),
    ],
)
def test_an_input_is_never_overwritten(files, view):
    with pytest.raises(ValueError, match="one of the inputs"):
        precompute(files[0], view(files[1]), files[1], WEIGHTS, **ROOMY)
    np.testing.assert_array_equal(np.load(files[1]), FEATURES)


def test_the_edges_are_never_overwritten(files):
    edges = np.asarray(np.load(files[0], mmap_mode="r"))
    for view in edges.T, tuple(edges):
        with pytest.raises(ValueError, match="one of the inputs"):
            precompute(view, FEATURES, files[0], WEIGHTS, **ROOMY)


@linux_only
def test_an_earlier_result_that_is_still_open_is_replaced(files):
    earlier = precompute(EDGES, FEATURES, files[2], filters.sgc(1), **ROOMY)
    precompute(EDGES, FEATURES, files[2], WEIGHTS, **ROOMY)
    check(files[2])
    assert_close(torch.tensor(earlier), expected(weights=filters.sgc(1)))
