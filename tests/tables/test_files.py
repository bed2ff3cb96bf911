"""Parquet, NumPy, SciPy and DGL files, and the LINQS files."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from sgc_dgl.tables import read_graph
from tests.tables.sample import EDGES, FEATURES, NODES, assert_is_sample, each_row, saved, without_header

AS_LISTED = FEATURES[[0, 2, 4, 3, 1]]
PATH = np.eye(5, k=1) + np.eye(5, k=-1)
DAMAGED = sparse.coo_array(FEATURES).tocsc()
DAMAGED.indices[0] = 2_000_000_000
PATH_EDGES = np.array([[0, 1, 2, 3], [1, 2, 3, 4]])


def frame(text):
    ids = dict.fromkeys(["id", "source", "target"], str)
    return pd.read_csv(io.StringIO(text), dtype=ids, keep_default_na=False, na_values=[""])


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
    assert read("5,5\n", nodes.assign(x=[1.0, None]).to_parquet()).table["x"].isna().tolist() == [True, False]


@pytest.mark.parametrize("name", ["id", "pet", None])
@pytest.mark.parametrize("start", [0, 1])
def test_a_consecutive_parquet_index_is_the_id(read, name, start):
    nodes = pd.DataFrame({"x": [0.5, 2, 1]}, pd.RangeIndex(start, start + 3, name=name))
    data = read(f"{start},{start + 2}\n{start + 1},{start + 2}\n", nodes.to_parquet())
    assert data.ids.tolist() == [str(start + row) for row in range(3)]
    assert data.feat.tolist() == [[0.5], [2], [1]]


@pytest.mark.parametrize("is_sparse", [False, True])
def test_a_matrix_stands_beside_the_columns_of_the_table(read, tmp_path, is_sparse):
    matrix = np.arange(10, dtype=np.float32).reshape(5, 2)
    (tmp_path / "x").write_bytes(
        saved(sparse.save_npz, sparse.csr_array(matrix)) if is_sparse else saved(np.save, matrix)
    )
    data = read(EDGES, NODES, tmp_path / "x")
    in_order = matrix[[0, 4, 1, 3, 2]]
    assert_is_sample(data, features=np.c_[FEATURES, in_order])
    assert list(data.features) == ["age", "score", "features"]
    assert pa.array(data.features["features"])[1].as_py() == ([(0, 8), (1, 9)] if is_sparse else [8, 9])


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
        (AS_LISTED[:4], r"has 5 nodes.* but the features have 4 rows"),
        (AS_LISTED[:, :1], r"matrix with 2 columns, but here there are 1"),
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
        (saved(np.save, np.zeros((2, 0))), r"holds no rows"),
        (saved(np.save, PATH_EDGES)[:-9], r"not a readable \.npy file"),
        (saved(np.save, PATH_EDGES.astype(object)), r"not a readable \.npy file"),
        (b"PAR1 and nothing more", r"not a readable Parquet file"),
        (saved(np.savez, PATH_EDGES), r"not a readable SciPy \.npz"),
        (b"PK\x03\x04[Content_Types].xml", r"a spreadsheet or an archive"),
        (b'{"nodes": [], "links": []}', r"a JSON file"),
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
        (b"1,2\n", r"Pass `nodes=` for a table"),
        (saved(sparse.save_npz, DAMAGED), r"damaged sparse matrix"),
    ],
    ids=range(5),
)
def test_bad_features_are_refused(read, tmp_path, content, message):
    (tmp_path / "x.npz").write_bytes(content)
    with pytest.raises(ValueError, match=r"x\.npz.*" + message):
        read(EDGES, NODES, tmp_path / "x.npz")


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
