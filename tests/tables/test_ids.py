"""Which column of the node table is the id."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sgc_dgl.tables import read_graph
from tests.tables.sample import FEATURES, NODES, assert_is_sample, each_row, edge_set, without_header

EDGES = "source,target\n0,1\n1,2\n"
REVERSED = each_row(NODES, lambda row: row[::-1])


def sizes(data):
    return dict(zip(data.ids, data.table["size"], strict=True))


def test_columns_go_by_name_or_position(read):
    renamed = REVERSED.replace("label", "Kind").replace("id", "Pet")
    for id, label in [("PET", "kind"), (3, 0), ("-1", "0"), (None, "kind")]:
        assert_is_sample(read(nodes=renamed, id=id, label=label), features=FEATURES[:, ::-1])
    for name in "pet", "", "#id", "Node ID", "petId:ID(Pet)":
        assert_is_sample(read(nodes=NODES.replace("id", name)))


@pytest.mark.parametrize("row_name", ["", "Unnamed: 0", "index", '""', "X", "...1"])
@pytest.mark.parametrize("id_name", ["node_id", "id", "user"])
@pytest.mark.parametrize("start", [0, 1])
def test_row_numbers_are_not_the_id(read, row_name, id_name, start):
    nodes = f"{row_name},{id_name},size\n{start},2,0.5\n{start + 1},0,1.5\n{start + 2},1,2.5\n"
    data = read(EDGES, nodes)
    assert (data.id_column, sizes(data)) == (id_name, {"2": 0.5, "0": 1.5, "1": 2.5})
    assert list(data.table) == ["size"]


@given(st.permutations(range(6)), st.integers(0, 2))
def test_a_plain_to_csv_keeps_the_graph(tmp_path_factory, ids, times_saved):
    folder = tmp_path_factory.mktemp("graph")
    pd.DataFrame({"node_id": ids, "size": [id + 0.5 for id in ids]}).to_csv(folder / "nodes")
    pd.DataFrame({"u": [5, 3, 1], "v": [0, 4, 2]}).to_csv(folder / "edges")
    for path in [folder / "nodes", folder / "edges"] * times_saved:
        pd.read_csv(path).to_csv(path)
    data = read_graph(folder / "edges", folder / "nodes", directed=True)
    assert data.feat.tolist() == [[id + 0.5] for id in range(6)]
    assert set(edge_set(data)) == {("5", "0"), ("3", "4"), ("1", "2")}


def test_an_unnamed_index_is_the_id_if_the_edges_use_it(read):
    assert sizes(read(EDGES, ",name,size\n0,ann,0.5\n1,bo,1.5\n2,cy,2.5\n")) == {"0": 0.5, "1": 1.5, "2": 2.5}


@pytest.mark.parametrize("options", [{}, {"id": "new_id"}])
def test_the_id_is_the_column_that_the_edges_use_and_other_ids_are_no_features(read, options):
    data = read(EDGES, "id,size,facebook_id,new_id\n901,0.5,77,2\n902,1.5,55,0\n903,2.5,66,1\n", **options)
    assert sizes(data) == {"2": 0.5, "0": 1.5, "1": 2.5}
    assert data.left_out == dict.fromkeys(["id", "facebook_id"], "it is an identifier")
    assert data.feat.shape == (3, 1)


@pytest.mark.parametrize("header", ["id,new_id", "rank,pet", ",pet"])
def test_two_columns_that_fit_the_edges_are_a_question(answers, header):
    answer = answers("the edges may use the ids in column", EDGES, f"{header},size\n0,2,0.5\n1,0,1.5\n2,1,2.5\n")
    assert {sizes(answer(choice))["0"] for choice in (0, 1)} == {0.5, 1.5}


def test_a_name_does_not_outweigh_a_better_fit(answers):
    answer = answers("the edges may use", EDGES, ",node_id,size\n0,1,0.5\n1,2,1.5\n2,3,2.5\n", drop_unknown=True)
    assert sizes(answer(1)) == {"0": 0.5, "1": 1.5, "2": 2.5}


def test_a_feature_that_happens_to_fit_does_not_rival_a_named_id(read):
    assert read(EDGES, "rank,id\n0,2\n2,0\n1,1\n").feat.tolist() == [[2], [1], [0]]


def test_integer_ids_are_in_numeric_order_and_never_a_size(read):
    data = read(f"10 2\n{10**30} 2\n", f"id,x\n10,1\n{10**30},5\n2,7\n")
    assert (data.ids.tolist(), data.rows.tolist()) == (["2", "10", str(10**30)], [4, 2, 3])


@pytest.mark.parametrize(
    ("nodes", "options", "message"),
    [
        (NODES + "NA,1,2,cat\n", {}, r"row 7: the id 'NA' is already in row 3"),
        (NODES + ",1,2,cat\n", {}, r"row 7: the id is empty"),
        (NODES + "x" * 10_001 + ",1,2,cat\n", {}, r"row 7: the id is over 10,000 bytes"),
        (NODES, {"label": "kind"}, r"no column 'kind': its columns are 'id', 'age', 'score', 'label'"),
        (NODES, {"label": 4}, r"no column 4.*0 is the first"),
        (NODES, {"label": 0}, r"column 'id' cannot play two parts"),
        (without_header(NODES), {"label": "kind"}, r"no column 'kind': it has no header"),
    ],
    ids=range(7),
)
def test_bad_ids_and_columns_are_refused(read, nodes, options, message):
    with pytest.raises(ValueError, match=r"nodes\.csv.*" + message) as raised:
        read(nodes=nodes, **options)
    assert "separator" not in str(raised.value)


def test_a_table_without_ids_is_not_advised_to_drop_its_edges(read):
    with pytest.raises(ValueError, match=r"Column 'x' .* holds no ids. Add some. Pass `id=` if there are\.$"):
        read(EDGES, "x,label\n0.5,a\n0.25,b\n0.75,a\n")


def test_repeated_ids_do_not_hand_the_role_to_row_numbers(read):
    with pytest.raises(ValueError, match="the id '1' is already in row"):
        read(EDGES, ",node_id\n0,1\n1,1\n2,0\n3,2\n4,2\n")


def test_a_lone_column_of_labels_is_told_that_it_lacks_ids(read):
    with pytest.raises(ValueError, match="has one column, and so no ids"):
        read(EDGES, "kind\na\nb\na\n", label="kind")
