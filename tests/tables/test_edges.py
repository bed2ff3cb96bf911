"""Edge lists: direction, repeats, weights and unknown nodes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sgc_dgl.tables import read_graph
from tests.tables.sample import ADJACENCY, EDGES, LISTED, assert_is_sample, each_row, with_column, without_header

PAIRS = each_row(EDGES, lambda row: row[:2])


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1), st.booleans(), st.booleans())
def test_the_matrix_is_the_dense_one(tmp_path_factory, pairs, directed, weighted):
    folder = tmp_path_factory.mktemp("graph")
    rows = [(source, target, source * target / 4 if weighted else 1) for source, target in pairs]
    expected = np.zeros((6, 6))
    for source, target, weight in rows:
        if directed:
            expected[source, target] += weight
        else:
            expected[source, target] = expected[target, source] = weight
    np.save(folder / "x.npy", np.eye(6))
    np.savetxt(folder / "e.txt", np.array(rows)[:, : 2 + weighted], "%g")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(edges_module, "_PIECE", 3)
        graph = read_graph(folder / "e.txt", features=folder / "x.npy", directed=directed).graph
    np.testing.assert_array_equal(graph.toarray(), expected)


def test_the_order_of_rows_leaves_no_trace(read):
    rows = ["7,NA,1e8", "7,NA,1", "7,NA,3", "NA,7,2", "007,7,5"]
    one, other = (read("\n".join(order), directed=True).graph for order in (rows, rows[::-1]))
    for part in ("row", "col", "data"):
        np.testing.assert_array_equal(getattr(one, part), getattr(other, part))


def test_conflicting_weights_are_refused_unless_directed(read):
    edges = EDGES + "NA,007,0.75\n"
    with pytest.raises(ValueError, match=r"row 7: the weight 0.75 conflicts with 0.5 .* in row 2.*--directed"):
        read(edges)
    assert read(edges, directed=True).graph.toarray()[[0, 2], [2, 0]].tolist() == [0.5, 0.75]


def test_named_columns_may_stand_anywhere(read):
    backwards = each_row(EDGES, lambda row: row[::-1])
    assert_is_sample(read(backwards, directed=True), LISTED)
    renamed = with_column("calls,b,a\n" + without_header(backwards), "year", [2020] * 5, first=True)
    assert_is_sample(read(renamed, source="A", target=2, weight="calls", directed=True), LISTED)


def test_a_header_of_other_names_is_noted(read):
    data = read("citing,cited\n" + without_header(PAIRS))
    assert_is_sample(data, ADJACENCY > 0)
    assert "took 'citing', 'cited' to be the header" in data.notes[0]


def test_a_column_of_numbers_under_another_name_needs_a_flag(read):
    edges = EDGES.replace("weight", "calls")
    with pytest.raises(ValueError, match=r"column 'calls' may hold weights\. Pass --weight 'calls' or --unweighted"):
        read(edges)
    assert_is_sample(read(edges, weight="calls"))
    assert_is_sample(read(edges, unweighted=True), ADJACENCY > 0)


def test_unknown_nodes_are_dropped_only_on_request_and_counted(read):
    edges = EDGES + "7,Bob,1\nEve,Mallory,-1\n"
    with pytest.raises(ValueError, match=r"edges\.csv, row 7: 'Bob' is not a node's id.*--drop-unknown"):
        read(edges)
    data = read(edges, drop_unknown=True)
    assert_is_sample(data)
    assert "dropped 2 edges to unknown nodes (row 7, 8)" in data.notes[0]


@pytest.mark.parametrize(
    ("edges", "options", "message"),
    [
        ("7,Bob\n007,NA\n", {}, r"row 1: 'Bob' is not a node's id"),
        ("a,b\nc,d\n007,NA\n", {}, r"row 2: 'c' is not a node's id"),
        ("7\n007,NA\n7,NA\n", {}, r"row 1: the target is empty"),
        (EDGES + "7,,1\n", {"drop_unknown": True}, r"row 7: the target is empty"),
        ("source,target\na,b\n", {"drop_unknown": True}, r"no edge joins two of the nodes"),
        (EDGES + "7,NA,-1\n", {}, r"row 7: the weight -1 is negative"),
        (EDGES + "7,NA,inf\n", {}, r"row 7: column 'weight' holds 'inf'"),
        (EDGES + "7,NA\n", {}, r"row 7: column 'weight' is empty"),
        ("7 NA {}\n", {}, r"row 1: column 2 holds '{}'.*--unweighted"),
        ("7 NA 1 1700000000\n", {}, r"column 2 may hold weights"),
        ("7\nNA\n", {}, r"an edge needs two cells"),
        (EDGES, {"weight": "source"}, r"needs different columns"),
        ("source,target\n", {}, r"holds no edges"),
    ],
)
def test_bad_edges_are_refused(read, edges, options, message):
    with pytest.raises(ValueError, match=r"edges\.csv.*" + message):
        read(edges, **options)


def test_later_edges_are_read_like_the_earlier_ones(read):
    edges = EDGES.replace("weight", "calls")
    layout = read(edges, weight="calls", directed=True).layout
    np.testing.assert_array_equal(read(edges, like=layout).graph.toarray(), LISTED)
    np.testing.assert_array_equal(read(EDGES, like=read(PAIRS).layout).graph.toarray(), ADJACENCY > 0)
    with pytest.raises(ValueError, match="has no weights, but the model's graph had"):
        read(PAIRS, like=read().layout)
    np.testing.assert_array_equal(read(PAIRS, like=read().layout, unweighted=True).graph.toarray(), ADJACENCY > 0)
