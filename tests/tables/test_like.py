"""Reading later files as earlier ones were read."""

import numpy as np
import pandas as pd
import pytest

from sgc_dgl import NodeClassifier
from sgc_dgl.cli.model_folder import _migrated
from sgc_dgl.tables.layout import NodeRoles
from tests.cli.test_model_folder import SAVED
from tests.tables.sample import ADJACENCY, EDGES, FEATURES, LISTED, NODES, each_row, with_column, without_header

REVERSED = each_row(NODES, lambda row: row[::-1])
PAIRS = each_row(EDGES, lambda row: row[:2])


def format_1(names, features, n_features=2, label=3):
    """A layout as the first release wrote it into a model folder."""
    edges = {"source": None, "target": None, "weight": None, "unweighted": False, "directed": False}
    fields = {
        "columns": NodeRoles(names, len(names), 0, label, None, features),
        "n_features": n_features,
        "edges": edges,
    }
    return _migrated(fields, NodeClassifier.load(SAVED / "format-1" / "model.safetensors"))


@pytest.mark.parametrize(
    "nodes",
    [
        REVERSED,
        REVERSED.replace("age", "AGE"),
        with_column(NODES, "new", range(5)),
        each_row(NODES, lambda row: row[:3]),
        without_header(NODES),
        without_header(each_row(NODES, lambda row: row[:3])),
        without_header(each_row(NODES, lambda row: [*row[:3], ""])),
    ],
    ids=range(7),
)
def test_a_later_table_gives_the_earlier_features(read, nodes):
    table = read(EDGES, nodes, like=read().layout).features
    assert list(table) == ["age", "score"]
    np.testing.assert_array_equal(table.to_numpy(np.float32), FEATURES)
    layout = format_1(["id", "age", "score", "label"], [1, 2])
    np.testing.assert_array_equal(read(EDGES, nodes, like=layout).feat, FEATURES)


def test_format_1_keeps_its_numbers(read):
    layout = format_1(["id", "zip", "feat", "label"], [1, 2])
    nodes = 'id,zip,feat,label\na,02134,"2,15",-1\nb,90210,"3,7",0\nc,1,"1,0",1\n'
    assert read("a,b,1\n", nodes, like=layout).feat[0].tolist() == [2134, np.float32(2.15)]


def test_format_1_finds_the_vectors_of_a_parquet_table(read):
    nodes = pd.DataFrame({"id": ["a", "b"], "emb": [[1.0, 2.0], [3.0, 4.0]]}).to_parquet()
    layout = format_1(["id", "emb[0]", "emb[1]"], [1, 2], label=None)
    assert read("a,b,1\n", nodes, like=layout).feat.tolist() == [[1, 2], [3, 4]]


def test_format_1_with_a_matrix_uses_no_columns(read, tmp_path):
    np.save(tmp_path / "x.npy", np.ones((5, 3)))
    layout = format_1(["id", "age", "score", "label"], [], n_features=3)
    assert read(EDGES, NODES, tmp_path / "x.npy", like=layout).feat.tolist() == [[1, 1, 1]] * 5


def test_format_1_settles_the_edges_by_position(read):
    layout = format_1(["id", "age", "score", "label"], [1, 2])
    assert read("007 7 1082040961\n", NODES, like=layout).graph.data.tolist() == [np.float32(1082040961)] * 2


def test_doubtful_labels_do_not_stop_a_trained_model(read):
    later = read(EDGES, NODES.replace("cat", "-1", 1), like=read().layout)
    assert later.labels is None
    assert "did not use the labels" in later.notes[0]


def test_later_columns_keep_their_kinds_and_the_answers_given(read):
    nodes = "id,x,code,kind\na,1.5,A1,-1\nb,2,7,0\nc,3,B,1\n"
    layout = read("a,b\n", nodes, label="kind", unlabelled=-1).layout
    later = read("a,b\n", "kind,code,x,id\n-1,7,,a\n1,8,NA,b\n", like=layout)
    assert (later.table["code"].tolist(), later.table["x"].isna().all()) == (["7", "8"], True)
    assert later.labels.tolist() == ["", "1"]


def test_a_later_table_must_have_the_features_that_were_not_dropped(read):
    layout = read().layout
    with pytest.raises(ValueError, match="no column 'score', which the model needs"):
        read(nodes=NODES.replace("score", "mark"), like=layout)
    assert list(read(nodes=NODES.replace("score", "mark"), like=layout.drop(["score"])).table) == ["age"]
    with pytest.raises(ValueError, match="has 5 columns and the model's table had 4"):
        read(nodes=without_header(with_column(NODES, "new", range(5))), like=layout)


def test_later_edges_are_read_like_the_earlier_ones(read, answers):
    edges = EDGES.replace("weight", "calls")
    layout = read(edges, weight="calls", directed=True).layout
    np.testing.assert_array_equal(read(edges, like=layout).graph.toarray(), LISTED)
    np.testing.assert_array_equal(read(EDGES, like=read(PAIRS).layout).graph.toarray(), ADJACENCY > 0)
    answer = answers("has no weights, but the model had", PAIRS, NODES, like=read().layout)
    np.testing.assert_array_equal(answer(1).graph.toarray(), ADJACENCY > 0)
