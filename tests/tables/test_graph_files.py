"""Files that hold a whole graph: DGL's, networkx's, and adjacency matrices."""

import networkx as nx
import numpy as np
import pytest
import torch
from scipy import io, sparse

from sgc_dgl.tables import read_graph
from tests.tables.sample import FEATURES, edge_set, saved

PATH_EDGES = np.array([[0, 1, 2, 3], [1, 2, 3, 4]])
MATRIX = np.array([[0, 2, 0, 0], [2, 0, 0.5, 0], [0, 0.5, 0, 0], [0, 0, 0, 0]])


@pytest.mark.parametrize("options", [{}, {"symmetry": "general"}, {"comment": "two\nlines"}])
def test_matrix_market_counts_from_one(read, options):
    content = saved(lambda file, matrix: io.mmwrite(file, matrix, **options), sparse.coo_array(MATRIX))
    for nodes in None, "id,x\n4,1\n3,1\n2,1\n1,1\n":
        data = read(content, nodes)
        assert data.ids.tolist() == ["1", "2", "3", "4"]
        np.testing.assert_array_equal(data.graph.toarray(), MATRIX)
    with pytest.raises(ValueError, match=r"has a node '4', but .* has none"):
        read(content, "id,x\n0,1\n1,1\n2,1\n3,1\n")


def test_a_matrix_market_pattern_with_one_percent_sign(read):
    data = read("%MatrixMarket matrix coordinate pattern symmetric\n3 3 1\n3 1\n", None)
    assert (len(data.ids), edge_set(data)) == (3, {("1", "3"): 1, ("3", "1"): 1})


@pytest.mark.parametrize(
    "text",
    [
        "0 1 0\n1 0 1\n0 1 0\n",
        "0,2,0,0\n2,0,0.5,0\n0,0.5,0,0\n0,0,0,0\n",
        ";a;b;c\na;0;3;4\nb;5;0;1\nc;2;1;0\n",
        "0,1,2,3\n0,1,0,0\n1,0,1,0\n0,1,0,1\n0,0,1,0\n",
        ",0,1,2\n0,0,1,0\n1,1,0,1\n2,0,1,0\n",
        saved(np.savetxt, np.eye(30, k=1)),
    ],
    ids=range(6),
)
@pytest.mark.parametrize("nodes", [None, "id\n0\n1\n2\n3\n"])
def test_an_adjacency_matrix_in_text_is_named(read, text, nodes):
    with pytest.raises(ValueError, match=r"adjacency matrix. Save it with scipy\.sparse\.save_npz"):
        read(text, nodes, unweighted=True)


def test_an_adjacency_matrix_saved_as_advised_is_read(read):
    data = read(saved(sparse.save_npz, sparse.csr_array(MATRIX)), "id\n0\n1\n2\n3\n")
    np.testing.assert_array_equal(data.graph.toarray(), MATRIX)


@pytest.mark.parametrize("text", ["a b c d\nb c\nc d a\nd a\ne a\n", "0 1 2 3 4 5\n1 2 3 4 5 0\n"])
def test_an_adjacency_list_is_named(read, text):
    with pytest.raises(ValueError, match="adjacency list"):
        read(text, None, unweighted=True)


@pytest.mark.parametrize(("write", "kind"), [(nx.write_gml, "GML"), (nx.write_pajek, "Pajek")])
def test_other_graph_formats_are_not_taken_for_edge_lists(read, write, kind):
    with pytest.raises(ValueError, match=f"is a {kind} file.*Save it as CSV or GraphML"):
        read(saved(lambda file, graph: write(graph, file), nx.path_graph(3)), None)


def test_graphml(read):
    graph = nx.Graph([("0", "1", {"weight": 2.5}), ("1", "2")])
    graph.add_node("3")
    nx.set_node_attributes(graph, {"0": "red", "1": "blue", "3": "red"}, "team")
    nx.set_node_attributes(graph, {"0": "1.5", "1": "4", "2": "7", "3": "0"}, "age")
    data = read(saved(lambda file, graph: nx.write_graphml(graph, file), graph), None, label="team")
    assert (data.ids.tolist(), data.labels.tolist()) == (["0", "1", "2", "3"], ["red", "blue", "", "red"])
    assert data.table["age"].tolist() == [1.5, 4, 7, 0]
    assert edge_set(data) == {("0", "1"): 2.5, ("1", "0"): 2.5, ("1", "2"): 1, ("2", "1"): 1}


def test_damaged_graphml_is_named(read):
    with pytest.raises(ValueError, match=r"edges\.csv is not a readable GraphML file"):
        read("<?xml version='1.0'?><graphml><graph>", None)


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
        ([overlapping], "row 1: the node is in .*_mask and in another mask"),
    ]:
        dgl.save_graphs(str(path), graphs)
        with pytest.raises(ValueError, match=message):
            read_graph(path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(ValueError, match="not a readable DGL file"):
        read_graph(path)
