"""Which columns of an edge list are the ends and the weight."""

import numpy as np
import pytest

from tests.tables.sample import (
    ADJACENCY,
    EDGES,
    LISTED,
    NODES,
    assert_is_sample,
    each_row,
    edge_set,
    with_column,
    without_header,
)

NUMBERED = "id\n" + "".join(f"{id}\n" for id in range(30))
PAIRS = {("5", "7"): 1, ("9", "5"): 1, ("8", "6"): 1}


def test_named_columns_may_stand_anywhere(read):
    backwards = each_row(EDGES, lambda row: row[::-1])
    assert_is_sample(read(backwards, directed=True), LISTED)
    renamed = with_column("calls,b,a\n" + without_header(backwards), "year", [2020] * 5, first=True)
    assert_is_sample(read(renamed, source="A", target=2, weight="calls", directed=True), LISTED)


@pytest.mark.parametrize("nodes", [NUMBERED, None])
@pytest.mark.parametrize(
    ("edges", "options"),
    [
        ("id,u,v\n0,5,7\n1,9,5\n2,8,6\n", {}),
        ("id,u,v\n0,5,7\n1,9,5\n2,8,6\n", {"unweighted": True}),
        (",0,1\n0,5,7\n1,9,5\n2,8,6\n", {}),
        (":START_ID,since:int,:END_ID,:TYPE\n5,20,7,KNOWS\n9,21,5,KNOWS\n8,22,6,KNOWS\n", {"unweighted": True}),
        (":END_ID(Person),:START_ID(Person)\n7,5\n5,9\n6,8\n", {}),
        ('src_id,dst_id,label,train_mask,feat\n5,7,1,True,"1,2"\n9,5,0,False,"3,4"\n8,6,2,True,"5,6"\n', {}),
        (
            "Source,Target,Type,Id,Label,timeset,Weight\n5,7,Directed,0,,,1\n9,5,Directed,1,,,1\n8,6,Directed,2,,,1\n",
            {},
        ),
        ("# Directed graph\n# Nodes: 5 Edges: 3\n# FromNodeId\tToNodeId\n5\t7\n9\t5\n8\t6\n", {}),
        ("% asym positive\n% 3 5 5\n5 7\t1 \n9 5\t1 \n8 6\t1 \n", {}),
        ("post,TARGET_PAGE,SOURCE_PAGE\nx,7,5\ny,5,9\nz,6,8\n", {}),
        ("(5, 7)\n(9, 5)\n(8, 6)\n", {}),
        ("a,b,calls\n5,7,1\n9,5,1\n8,6,2\n", {"unweighted": True}),
    ],
    ids=range(12),
)
def test_the_ends_are_found_among_other_columns(read, edges, options, nodes):
    assert edge_set(read(edges, nodes, directed=True, **options)) == PAIRS


def test_the_ends_are_the_columns_that_hold_ids(read):
    for edges in "5,knows,7\n9,knows,5\n8,likes,6\n", "from,a,b\nMay,5,7\nJune,9,5\nMay,8,6\n":
        assert edge_set(read(edges, NUMBERED, directed=True)) == PAIRS


@pytest.mark.parametrize("edges", ["a,age,b\n5,20,7\n9,20,5\n8,21,6\n", "n,a,b\n0,5,7\n1,9,5\n2,8,6\n"])
def test_three_columns_of_ids_are_a_question(answers, edges):
    answer = answers("may be an edge's ends", edges, NUMBERED, directed=True, unweighted=True)
    assert edge_set(answer(0, 1)) == PAIRS


def test_row_numbers_without_a_header_are_no_end(read):
    edges = "".join(f"{row},{row % 7},{row % 9 + 10}\n" for row in range(40))
    assert set(edge_set(read(edges, NUMBERED, directed=True))) == {(f"{i % 7}", f"{i % 9 + 10}") for i in range(40)}


def test_a_header_of_other_names_is_noted(read):
    data = read("citing,cited\n" + without_header(each_row(EDGES, lambda row: row[:2])))
    assert_is_sample(data, ADJACENCY > 0)
    assert "took 'citing', 'cited' to be the header" in data.notes[0]


def test_pandas_header_of_numbers_is_an_edge_only_if_it_can_be_and_that_is_said(read):
    data = read("0,1\n5,7\n", NUMBERED, directed=True)
    assert set(edge_set(data)) == {("0", "1"), ("5", "7")}
    assert "took row 1 to be one of the edges. Pass `edges_header=1` if it is a header" in data.notes[0]
    assert set(edge_set(read("0,1\n5,7\n", NUMBERED, directed=True, edges_header=1))) == {("5", "7")}
    assert set(edge_set(read("0,1\n5,7\n", "id\n1\n5\n7\n", directed=True))) == {("5", "7")}


def test_a_column_of_numbers_under_another_name_is_a_question(answers):
    answer = answers("column 'calls' may hold weights", EDGES.replace("weight", "calls"), NODES)
    assert_is_sample(answer(0))
    assert_is_sample(answer(1), ADJACENCY > 0)


def test_an_unnamed_third_column_of_times_is_a_question(answers):
    edges = "5 7 1082040961\n9 5 1082155839\n8 6 1082414391\n"
    assert edge_set(answers("column 2 may hold weights", edges, None, directed=True)(1)) == PAIRS


def test_a_path_with_whole_weights_is_no_list_of_numbered_rows(read):
    data = read("".join(f"{id} {id + 1} {id % 3 + 1}\n" for id in range(29)), NUMBERED, directed=True)
    assert edge_set(data) == {(f"{id}", f"{id + 1}"): id % 3 + 1 for id in range(29)}


def test_nodes_may_be_named_like_columns(read):
    assert set(edge_set(read("to,be\nbe,or\n", "id\nto\nbe\nor\n", directed=True))) == {("to", "be"), ("be", "or")}


@pytest.mark.parametrize("extra", ["", " NUR PAT"])
def test_rows_that_start_with_a_time_are_a_question(answers, extra):
    pairs = np.sort(np.random.default_rng(0).integers(1100, 1175, (3000, 2)))
    edges = "".join(f"{140 + 20 * (row // 2)} {one} {other}{extra}\n" for row, (one, other) in enumerate(pairs))
    assert len(answers("source=1` `target=2", edges, None, unweighted=True)(0).ids) == 75


@pytest.mark.parametrize("header", ["", "a,b,tie\n", "a,b,label\n"])
def test_of_every_pair_only_the_ties_are_edges(read, answers, header):
    edges = header + "".join(f"{a},{b},{int(a + 1 == b)}\n" for a in range(9) for b in range(9) if a != b)
    data = answers("lists every pair", edges, None)(-1) if header else read(edges, None)
    np.testing.assert_array_equal(data.graph.toarray(), np.eye(9, k=1) + np.eye(9, k=-1))
    assert data.graph.nnz == 16
