"""Parquet, NumPy, SciPy and DGL files, and the LINQS files."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse

from sgc_dgl.tables import read_graph
from tests.tables.sample import EDGES, FEATURES, NODES, assert_is_sample, each_row, without_header

AS_LISTED = FEATURES[[0, 2, 4, 3, 1]]
PATH = np.eye(5, k=1) + np.eye(5, k=-1)
PATH_EDGES = np.array([[0, 1, 2, 3], [1, 2, 3, 4]])


def frame(text):
    ids = dict.fromkeys(["id", "source", "target"], str)
    return pd.read_csv(io.StringIO(text), dtype=ids, keep_default_na=False, na_values=[""])


def saved(save, content):
    file = io.BytesIO()
    save(file, content)
    return file.getvalue()


@pytest.mark.parametrize(
    "change",
    [
        lambda nodes: nodes,
        lambda nodes: nodes.rename(columns={"id": "pet"}).sample(frac=1, random_state=0),
        lambda nodes: nodes.rename(columns={"id": "pet"}).set_index("pet"),
        lambda nodes: nodes.set_index("id").rename_axis(None),
        lambda nodes: nodes.astype({"label": "category", "age": str}),
        lambda nodes: nodes[["id", "label"]].assign(embedding=list(AS_LISTED)),
        lambda nodes: nodes.assign(seen=pd.Timestamp("2024-05-01"), tags=[["a"], [], ["b", "c"], [], []]),
    ],
)
def test_parquet(read, change):
    assert_is_sample(read(frame(EDGES).to_parquet(), change(frame(NODES)).to_parquet()))


def test_parquet_numbers_are_read_as_the_text_that_they_stand_for(read):
    nodes = pd.DataFrame({"id": [2**62 + 1, 5], "x": [True, False], "label": [1.0, np.nan]})
    data = read(f"5,{2**62 + 1}\n", nodes.to_parquet())
    assert (data.ids.tolist(), data.labels.tolist()) == (["5", str(2**62 + 1)], ["", "1"])
    assert data.feat.tolist() == [[0], [1]]
    with pytest.raises(ValueError, match="row 2: column 'x' is empty"):
        read("5,5\n", nodes.assign(x=[1.0, None]).to_parquet())


@pytest.mark.parametrize("save", [np.save, lambda file, matrix: sparse.save_npz(file, sparse.coo_matrix(matrix))])
@pytest.mark.parametrize("header", [True, False])
def test_features_follow_the_rows_of_the_table(read, tmp_path, save, header):
    nodes = each_row(NODES if header else without_header(NODES), lambda row: row[::3])
    path = tmp_path / "features"
    path.write_bytes(saved(save, AS_LISTED.astype(np.float64)))
    data = read(EDGES, nodes, path, label=1)
    assert_is_sample(data)
    assert sparse.issparse(data.feat) == (save is not np.save)
    with pytest.raises(ValueError, match="model's features were a matrix"):
        read(like=data.layout)

    spoilt = AS_LISTED.copy()
    spoilt[2, 1] = np.nan
    for matrix, message in [
        (spoilt, r"features, row 3.*NaN"),
        (AS_LISTED[:4], r"has 5 nodes, but the features have 4 rows"),
        (AS_LISTED[:, :1], r"has 1 features, but the model was trained on 2"),
    ]:
        path.write_bytes(saved(save, matrix))
        with pytest.raises(ValueError, match=message):
            read(EDGES, nodes, path, like=data.layout)


def test_an_unlabelled_first_row_is_no_title(read, tmp_path):
    np.save(tmp_path / "x.npy", np.eye(4))
    data = read("a,b\n", "a,\nb,1\nc,0\nd,1\n", tmp_path / "x.npy", label=1)
    assert data.labels.tolist() == ["", "1", "0", "1"]


@pytest.mark.parametrize(
    ("edges", "weight"),
    [
        (PATH_EDGES, 1),
        (PATH_EDGES.T.astype(">u2"), 1),
        (PATH_EDGES.astype(np.float16), 1),
        (PATH_EDGES.astype(str), 1),
        (np.c_[PATH_EDGES.T, [0.5] * 4], 0.5),
        (np.r_[PATH_EDGES, [[2] * 4]], 2),
    ],
)
def test_edges_as_an_array_name_ids_and_not_rows(read, edges, weight):
    data = read(saved(np.save, edges), "id,x\n4,9\n0,5\n3,8\n1,6\n2,7\n")
    np.testing.assert_array_equal(data.graph.toarray(), weight * PATH)
    assert data.feat[:, 0].tolist() == [5, 6, 7, 8, 9]


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        (saved(np.save, np.array([[0, 1, 2, 3], [1, 2, 10**15, 0]])), r"row 3: '1000000000000000' is not a node's id"),
        (saved(np.save, np.array([[0, 1, 2, 3], [1, 2.5, 3, 0]])), r"row 2: '2.5' is not a node's id"),
        (saved(np.save, np.eye(5)), r"shape \(5, 5\). Save the edges with shape \(2, E\)"),
        (saved(np.save, np.zeros((2, 0))), r"holds no edges"),
        (saved(np.save, PATH_EDGES)[:-9], r"not a readable \.npy file"),
        (saved(np.save, PATH_EDGES.astype(object)), r"not a readable \.npy file"),
        (b"PAR1 and nothing more", r"not a readable Parquet file"),
        (saved(np.savez, PATH_EDGES), r"a spreadsheet or an archive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_binary_edges_are_refused(read, edges, message):
    with pytest.raises(ValueError, match=r"edges\.csv.*" + message):
        read(edges, "id,x\n0,5\n1,6\n2,7\n3,1\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (saved(np.savez, FEATURES), r"not a readable SciPy \.npz"),
        (saved(sparse.save_npz, sparse.csr_matrix(FEATURES))[:-30], r"not a readable SciPy \.npz"),
        (saved(np.save, np.array(["a"] * 5)), r"Save a row of numbers for each node"),
        (b"1,2\n", r"Pass a table of features with --nodes"),
    ],
    ids=range(4),
)
def test_bad_features_are_refused(read, tmp_path, content, message):
    (tmp_path / "x.npz").write_bytes(content)
    with pytest.raises(ValueError, match=r"x\.npz.*" + message):
        read(EDGES, NODES, tmp_path / "x.npz")


@pytest.fixture
def dgl_graph(dgl):
    graph = dgl.graph(tuple(torch.from_numpy(PATH_EDGES[:, ::-1].copy())))
    graph.ndata["feat"] = torch.from_numpy(FEATURES)
    graph.ndata["label"] = torch.tensor([[0], [1], [-1], [1], [0]])
    graph.ndata["train_mask"] = torch.tensor([True, True, False, False, False])
    graph.ndata["test_mask"] = torch.tensor([False, False, False, True, True])
    graph.edata["weight"] = torch.tensor([4.0, 3, 2, 1])
    return graph


def test_a_saved_dgl_graph_is_a_whole_input(dgl, dgl_graph, tmp_path):
    dgl.save_graphs(str(tmp_path / "graph"), [dgl_graph.formats("csc")])
    data = read_graph(tmp_path / "graph", directed=True)
    assert data.ids.tolist() == ["0", "1", "2", "3", "4"]
    assert data.labels.tolist() == ["0", "1", "", "1", "0"]
    assert data.split.tolist() == ["train", "train", "", "test", "test"]
    np.testing.assert_array_equal(data.feat, FEATURES)
    np.testing.assert_array_equal(data.graph.toarray(), np.diag([1, 2, 3, 4], 1))


def test_a_saved_dgl_graph_can_take_its_nodes_from_a_table(dgl, dgl_graph, tmp_path):
    dgl.save_graphs(str(tmp_path / "graph"), [dgl_graph])
    (tmp_path / "nodes").write_text("id,x\n4,9\n3,8\n2,7\n1,6\n0,5\n")
    assert read_graph(tmp_path / "graph", tmp_path / "nodes").feat[:, 0].tolist() == [5, 6, 7, 8, 9]


def test_bad_dgl_files_are_refused(dgl, dgl_graph, tmp_path):
    path = tmp_path / "graph"
    overlapping = dgl_graph.clone()
    overlapping.ndata["val_mask"] = dgl_graph.ndata["train_mask"]
    for graphs, message in [
        ([dgl_graph] * 2, "holds 2 graphs"),
        ([dgl.heterograph({("a", "likes", "b"): ([0], [0])})], "several types"),
        ([dgl.graph(([0], [1]))], "Save the features as 'feat'"),
        ([overlapping], "node 0 is in val_mask and in another mask"),
    ]:
        dgl.save_graphs(str(path), graphs)
        with pytest.raises(ValueError, match=message):
            read_graph(path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(ValueError, match="is damaged"):
        read_graph(path)


@pytest.mark.parametrize(("name", "shape", "dropped"), [("cora", (2708, 1433), 0), ("citeseer", (3312, 3703), 17)])
def test_the_linqs_files_work_as_they_are(data_dir, name, shape, dropped):
    cites, content = (data_dir / "linqs" / f"{name}.{suffix}" for suffix in ("cites", "content"))
    data = read_graph(cites, content, label=-1, drop_unknown=True)
    rows = {row[0]: row for row in map(str.split, content.read_text().splitlines())}
    pairs = [pair for pair in map(str.split, cites.read_text().splitlines()) if set(pair) <= rows.keys()]
    assert data.feat.shape == shape
    assert data.labels.tolist() == [rows[id][-1] for id in data.ids]
    assert data.feat.sum(axis=1).tolist() == [rows[id][1:].count("1") for id in data.ids]
    found = set(zip(data.ids[data.graph.row], data.ids[data.graph.col], strict=True))
    assert found == {(a, b) for a, b in pairs} | {(b, a) for a, b in pairs}
    assert [f"dropped {dropped} edges" in note for note in data.notes] == [True] * bool(dropped)


def test_reading_needs_no_torch(read, tmp_path):
    read()
    code = "import sys, sgc_dgl.tables as t; t.read_graph('edges.csv', 'nodes.csv'); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 0
