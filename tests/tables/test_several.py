"""Several files, folders and DataFrames, and nodes that only the edges name."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from sgc_dgl.tables import read_graph
from tests.tables.sample import (
    EDGES,
    FEATURES,
    LISTED,
    NODES,
    assert_is_sample,
    each_row,
    edge_set,
    saved,
    with_column,
    without_header,
)
from tests.tables.test_files import frame
from tests.tables.test_text import FORMS

COLUMNS = each_row(NODES, lambda row: row[:3])
LABELS = "pet,label\n7,dog\nZoë,cat\nNA,dog\n007,cat\n"


def halves(text):
    header, *rows = text.splitlines(keepends=True)
    return [header + "".join(rows[:2]), header + "".join(rows[2:])]


@pytest.mark.parametrize("form", sorted(FORMS.keys() - {"R's row names", "pandas' row numbers", "remarks"}))
def test_each_file_may_have_its_own_form(read, form):
    (january, february), (first, second) = halves(EDGES), halves(NODES)
    assert_is_sample(read([FORMS[form](january), february], [FORMS[form](first), second]))
    assert_is_sample(read([january, FORMS[form](february)], [LABELS, FORMS[form](COLUMNS)]))


def test_columns_are_matched_by_name_in_any_order(read):
    (january, february), (first, second) = halves(EDGES.replace("source,target", "a,b")), halves(NODES)
    backwards = [each_row(text, lambda row: row[::-1]).replace("age", "Age") for text in (february, second)]
    assert_is_sample(read([january, backwards[0]], [first, backwards[1]], directed=True), LISTED)


def test_later_parts_may_lack_the_header(read):
    (january, february), (first, second) = halves(EDGES), halves(NODES)
    assert_is_sample(read([january, without_header(february)], [first, without_header(second)]))
    assert_is_sample(read(EDGES, [without_header(COLUMNS), without_header(LABELS)], label=-1))


def test_row_numbers_of_each_file_are_no_features(read):
    numbered = [with_column(text, "", range(9), first=True) for text in (*halves(COLUMNS), LABELS)]
    assert_is_sample(read(EDGES, numbered))


def test_files_may_share_some_columns(read):
    train, test = NODES.replace("null,23,-0.75,\n", ""), "id,score,age\nnull,-0.75,23\n7,,35\n"
    assert_is_sample(read(EDGES, [train, test]))
    assert_is_sample(read(EDGES, [test, train], label="label"), features=FEATURES[:, ::-1])


@given(
    st.lists(
        st.tuples(st.sets(st.sampled_from("xyz"), min_size=1), st.sets(st.integers(0, 9), min_size=1)),
        min_size=1,
        unique_by=lambda part: frozenset(part[0]),
    )
)
def test_a_join_is_the_union_of_the_cells(parts):
    whole = pd.DataFrame(np.arange(30).reshape(10, 3) + 0.5, pd.Index(range(10), name="id"), list("xyz"))
    frames = [whole.loc[sorted(ids, reverse=True), sorted(names)] for names, ids in parts]
    expected = pd.concat(frames).groupby("id").first()
    data = read_graph(pd.DataFrame({"source": expected.index, "target": expected.index}), frames)
    assert data.ids.tolist() == list(map(str, expected.index))
    np.testing.assert_array_equal(data.table[expected.columns], expected)


@pytest.mark.parametrize(
    ("edges", "nodes", "message"),
    [
        (EDGES, [NODES, "id,age\n7,36\n"], r"2-nodes.csv, row 2: 'age' is '36', but '35' in .*1-nodes.csv, row 6"),
        (EDGES, [NODES, halves(NODES)[1]], r"2-nodes.csv, row 4: the id '7' is already in .*1-nodes.csv, row 6"),
        (EDGES, [COLUMNS, LABELS + "7,cat\n"], r"2-nodes.csv, row 6: the id '7' is already in row 2"),
        (EDGES, [COLUMNS, "id,split\n7,train\nNA,tarin\n"], r"2-nodes.csv, row 3: the split is 'tarin'"),
        (EDGES, [LABELS, COLUMNS.replace("42", "4O")], r"2-nodes.csv, row 3: in column 'age', '4O' is no number"),
        (EDGES, [COLUMNS, LABELS.replace("007", "07")], r"2-nodes.csv, row 5: the id '07' is '007' in .*1-nodes"),
        ([EDGES, "source,target,weight\nNA,007,3\n"], NODES, r"2-edges.csv, row 2: .* in .*1-edges.csv, row 2"),
        ([EDGES, "source,target,weight\n7,Bob,1\n"], NODES, r"2-edges.csv, row 2: 'Bob' is not a node's id"),
    ],
    ids=range(8),
)
def test_an_error_names_the_file_and_the_row(read, edges, nodes, message):
    with pytest.raises(ValueError, match=message):
        read(edges, nodes)


def test_a_note_names_the_file_of_its_column(read, tmp_path):
    note = read(EDGES, [COLUMNS, LABELS.replace("7,dog", "7,Dog")]).notes[-1]
    assert note.startswith(f"{tmp_path / '2-nodes.csv'}: took the label")


def test_weights_in_some_files_only_are_a_question(answers):
    assert answers("2-edges.csv has no weights", [EDGES, "7,NA\n"], NODES)(-1).graph.nnz == 12


@pytest.mark.parametrize("partitioned", [False, True])
def test_a_folder_of_parquet_parts_is_one_table(tmp_path, partitioned):
    for role, table in ("edges", frame(EDGES)), ("nodes", frame(NODES)):
        (tmp_path / role).mkdir()
        (tmp_path / role / "_SUCCESS").touch()
        if partitioned and role == "nodes":
            table.assign(split=["train", "train", "test", "val", "val"]).to_parquet(
                tmp_path / role, partition_cols="split"
            )
        else:
            table[2:3].dropna(axis=1).to_parquet(tmp_path / role / "part-0.parquet", index=False)
            table.drop(2).to_parquet(tmp_path / role / "part-1.parquet", index=False)
    data = read_graph(tmp_path / "edges", tmp_path / "nodes")
    assert_is_sample(data)
    assert data.split is None if not partitioned else data.split.tolist() == ["train", "val", "train", "val", "test"]


def test_dataframes(read):
    edges, nodes = frame(EDGES), frame(NODES)
    assert_is_sample(read_graph(edges, nodes))
    assert_is_sample(read_graph([edges[:2], edges[2:]], nodes.set_index("id").sample(frac=1, random_state=0)))
    assert_is_sample(read([edges[:2], halves(EDGES)[1]], [COLUMNS, nodes[["id", "label"]]]))
    unnamed = edges.set_axis(range(3), axis=1), nodes.set_axis(list("abcd"), axis=1)
    assert_is_sample(read_graph(*unnamed, source=0, target=1, weight=2, id=0, label=3))
    assert read_graph(pd.DataFrame([[0, 1], [1, 2]]), pd.DataFrame({"x": [0.5, 2, 1]})).feat.tolist() == [
        [0.5],
        [2],
        [1],
    ]


def test_other_objects_are_refused_by_name():
    with pytest.raises(TypeError, match="edges must be paths or pandas DataFrames, and not a StringIO"):
        read_graph(io.StringIO(EDGES))


def test_to_add_unknown_nodes_is_offered_first(read, answers):
    data = answers("row 3: 'null' is not a node's id", EDGES, LABELS)(0)
    assert (data.ids.tolist(), data.labels.tolist()) == (read().ids.tolist(), read().labels.tolist())
    assert edge_set(data) == edge_set(read())
    assert edge_set(read(EDGES, LABELS, like=data.layout)) == edge_set(data)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_added_nodes_have_no_features(read, tmp_path, is_sparse):
    matrix = np.array([[1, 0], [3, 2]], np.float32)
    (tmp_path / "x").write_bytes(
        saved(sparse.save_npz, sparse.csr_array(matrix)) if is_sparse else saved(np.save, matrix)
    )
    data = read("b,c\nc,a\n", "id,size\nc,0.5\nb,2\n", tmp_path / "x", add_unknown=True)
    np.testing.assert_array_equal(data.table["size"], [np.nan, 2, 0.5])
    assert sparse.csr_array(data.matrix).toarray().tolist() == [[0, 0] if is_sparse else [2, 1], [3, 2], [1, 0]]
    assert data.ids[data.places.argsort()].tolist() == ["c", "b", "a"]
