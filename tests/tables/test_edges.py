"""Edge lists: direction, repeats, weights and unknown nodes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sgc_dgl.tables import read_graph
from tests.tables.sample import EDGES, NODES, assert_is_sample, edge_set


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
    options = {"directed": directed, "source": 0, "target": 1}  # Three edges of zeros could be a matrix.
    graph = read_graph(folder / "e.txt", features=folder / "x.npy", **options).graph
    np.testing.assert_array_equal(graph.toarray(), expected)


def test_the_order_of_rows_leaves_no_trace(read):
    rows = ["7,NA,1e8", "7,NA,1", "7,NA,3", "NA,7,2", "007,7,5"]
    one, other = (read("\n".join(order), directed=True).graph for order in (rows, rows[::-1]))
    for part in ("row", "col", "data"):
        np.testing.assert_array_equal(getattr(one, part), getattr(other, part))


def test_a_pair_with_two_weights_is_a_question(answers):
    answer = answers(r"row 7: the weight 0.75 conflicts with 0.5 .* in row 2", EDGES + "NA,007,0.75\n", NODES)
    assert answer(0).graph.toarray()[[0, 2], [2, 0]].tolist() == [1.25, 1.25]
    assert answer(1).graph.toarray()[[0, 2], [2, 0]].tolist() == [0.5, 0.75]


def test_summing_counts_the_rows_of_an_unweighted_list(read):
    assert edge_set(read("a,b\nb,a\na,a\n", None, sum_weights=True)) == {("a", "b"): 2, ("b", "a"): 2, ("a", "a"): 1}


@pytest.mark.parametrize("separator", [" ", ",", "\t"])
def test_networkx_attributes_give_the_weight(read, separator):
    rows = ["1|2|{'weight': 5}", "2|3|{}", "3|4|{'color': 'red', 'weight': np.float64(0.5), 'n': 2}", "4|1|{'n': 7}"]
    data = read("\n".join(rows).replace("|", separator), None, directed=True)
    assert edge_set(data) == {("1", "2"): 5, ("2", "3"): 1, ("3", "4"): 0.5, ("4", "1"): 1}


@pytest.mark.parametrize(
    ("edges", "nodes"),
    [
        ("source,target\n12.0,1e+05\n", "id\n12\n100000\n"),
        ("12 100000\n", "id\n12.0\n100000.0\n"),
        ("1.200000000000000000e+01 1.000000000000000000e+05\n", "id\n12\n100000\n"),
    ],
)
def test_ids_that_went_through_a_float_are_the_same_node(read, edges, nodes):
    assert read(edges, nodes).graph.toarray().tolist() == [[0, 1], [1, 0]]


def test_an_id_that_matches_as_written_is_not_respelt(read):
    assert set(edge_set(read("12.0,5\n", "id\n12\n12.0\n5\n", directed=True))) == {("12.0", "5")}


@pytest.mark.parametrize("header", ["", "source,target\n", "citing,cited\n"])
def test_edges_alone_give_the_nodes(read, header):
    data = read(header + "10,2.0\n2,7\n", None)
    assert (data.ids.tolist(), data.features, data.feat, data.labels) == (["2", "7", "10"], None, None, None)
    assert data.graph.toarray().tolist() == [[0, 1, 1], [1, 0, 0], [1, 0, 0]]


def test_a_marker_among_the_numbers_of_edges_alone_is_no_node(answers):
    edges = "".join(f"{id},{id + 1}\n" for id in range(12)) + "3,NA\n"
    assert answers("row 13: 'NA' is not a node's id", edges, None)(0).ids.tolist() == list(map(str, range(13)))


def test_unknown_nodes_are_dropped_only_on_request_and_counted(answers):
    data = answers(r"edges\.csv, row 7: 'Bob' is not a node's id", EDGES + "7,Bob,1\nEve,Mallory,-1\n", NODES)(-1)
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
        (EDGES + "7,NA,-1\n", {}, r"row 7: the weight '-1' is negative"),
        (EDGES + "7,NA,inf\n", {}, r"row 7: the weight 'inf' is not a finite"),
        (EDGES + "7,NA\n", {}, r"row 7: the weight is empty"),
        ("7,NA\n0007,NA\n", {}, r"row 2: '0007' is not a node's id.*has '007'. Write the ids alike in both files.$"),
        (EDGES + "#REF!,7,1\n", {}, r"row 7: '#REF!' is not a node's id"),
        ("7 NA 1 1700000000\n", {}, r"column 2 may hold weights"),
        ("7\nNA\n", {}, r"an edge needs two cells"),
        (EDGES, {"weight": "source"}, r"one column in two roles"),
        ("source,target\n", {}, r"holds no edges"),
    ],
)
def test_bad_edges_are_refused(read, edges, options, message):
    with pytest.raises(ValueError, match=r"edges\.csv.*" + message):
        read(edges, **options)


def test_a_first_row_that_counts_the_nodes_and_edges_is_a_question(read):
    edges = "12 11\n" + "".join(f"{node} {node + 1}\n" for node in range(11))
    with pytest.raises(ValueError, match=r"may count the nodes and the edges.*edges_header=1.*edges_header=0"):
        read(edges, None)
    assert [len(read(edges, None, edges_header=header).ids) for header in (1, 0)] == [12, 13]
