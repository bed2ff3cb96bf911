import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from sgc_dgl import cluster, prepare
from sgc_dgl.tasks.clustering import k_means, score_clusters
from tests.tasks.clustering.sample import CLASSES, EDGES, FEAT, accuracy, planted


def test_the_result(device):
    found = cluster(EDGES, FEAT.to(device), 3)
    assert (found.labels.dtype, found.labels.device.type, found.embedding.device.type) == (torch.int64, device, device)
    assert score_clusters(CLASSES, found.labels).accuracy > 0.95
    assert (found.labels.bincount().diff() <= 0).all()
    assert found.curve[found.k] == max(found.curve.values())
    np.testing.assert_allclose(found.embedding.norm(dim=1).cpu(), 1, atol=1e-5)


def test_the_graph_is_what_helps():
    assert accuracy(k=0) < 0.8 < 0.95 < accuracy(k=4)
    assert list(cluster(EDGES, FEAT, 3, k=5).curve) == [5]


def test_k_zero_ignores_the_graph():
    assert torch.equal(cluster(EDGES, FEAT, 3, k=0).labels, cluster(EDGES[:, :0], FEAT, 3, k=0).labels)


@pytest.mark.parametrize(
    "graph",
    [
        EDGES.flip(0),
        torch.cat([EDGES, EDGES.flip(0)], 1).unique(dim=1).numpy(),
        torch.cat([EDGES, torch.arange(300).expand(2, -1)], 1),
        sp.coo_matrix((np.full(EDGES.shape[1], 2.0**-30), EDGES.numpy()), (300, 300)),
        prepare(EDGES, self_loops="none", degree="both"),
    ],
    ids=["reversed", "both ways", "self-loops", "tiny weights", "prepared"],
)
def test_each_form_of_a_graph_gives_the_same(graph):
    assert torch.equal(cluster(graph, FEAT, 3).embedding, cluster(EDGES, FEAT, 3).embedding)


def test_a_dgl_graph_gives_the_same(dgl):
    graph = dgl.graph(tuple(EDGES), idtype=torch.int32)
    assert torch.equal(cluster(graph, FEAT, 3).embedding, cluster(EDGES, FEAT, 3).embedding)


def test_edge_weights_decide():
    edges, feat, classes = planted(inside=0.1, signal=0.3)
    weight = torch.where(torch.tensor(classes[edges[0]] == classes[edges[1]]), 5.0, 0.0).requires_grad_()
    assert accuracy(edges, feat) < 0.7 < 0.85 < accuracy(edges, feat, edge_weight=weight)


def test_directed_features_flow_from_source_to_destination():
    # Two leaders, each with a crowd that has no features of its own.
    edges, feat = torch.stack([torch.arange(2, 40) % 2, torch.arange(2, 40)]), torch.eye(40)
    feat[2:] = 0
    assert accuracy(edges, feat, np.arange(40) % 2, directed=True) == 1
    assert not cluster(edges.flip(0), feat, 2, directed=True).embedding[2:].any()


def test_isolated_nodes_go_by_their_features():
    edges, feat, classes = planted(signal=2)
    assert accuracy(edges[:, (edges < 200).all(0)], feat, classes) == 1
    assert accuracy(edges[:, :0], feat, classes) == 1


def test_many_clusters_from_a_sample(monkeypatch):
    monkeypatch.setattr(k_means, "SAMPLE", 1000)
    assert accuracy(*planted(6000, 30, signal=1, width=64)) > 0.99


def test_small_groups_beside_a_large_one_are_kept():
    random = np.random.RandomState(0)
    classes = np.repeat(np.arange(6), [1500, 300, 80, 40, 30, 30])
    is_linked = random.rand(1980, 1980) < np.where(classes[:, None] == classes, 4 / np.bincount(classes)[classes], 5e-4)
    feat = random.randn(1980, 32) + 0.5 * random.randn(6, 32)[classes]
    assert min(accuracy(sp.csr_array(is_linked), feat, classes, seed=seed) for seed in range(3)) > 0.99


def test_a_seed_repeats_and_touches_no_global_state():
    feat, state = FEAT.clone(), torch.get_rng_state()
    first, other = cluster(EDGES, feat, 3, 1), cluster(EDGES, feat, 3, 2)
    torch.set_default_dtype(torch.float64)
    try:
        with torch.inference_mode(), torch.autocast("cpu"):
            assert torch.equal(cluster(EDGES, feat, 3, 1).embedding, first.embedding)
    finally:
        torch.set_default_dtype(torch.float32)
    assert not torch.equal(first.embedding, other.embedding)
    assert torch.equal(feat, FEAT) and torch.equal(state, torch.get_rng_state())


@pytest.mark.filterwarnings("error", "ignore:n_clusters is")
@settings(max_examples=100)
@given(st.data())
def test_any_small_input_gives_finite_clusters(data):
    size, width = data.draw(st.integers(2, 7)), data.draw(st.integers(1, 4))
    edges = data.draw(st.lists(st.tuples(*[st.integers(0, size - 1)] * 2), max_size=12))
    feat = data.draw(st.lists(st.sampled_from([0, 0, 1, -2.5]), min_size=size * width, max_size=size * width))
    n_clusters, feat = data.draw(st.none() | st.integers(2, size)), np.reshape(feat, (size, width))
    assume(np.ptp(feat, axis=0).any() or any(source != target for source, target in edges))
    found = cluster(np.array(edges, int).reshape(-1, 2).T, feat, n_clusters, directed=data.draw(st.booleans()))
    assert np.isfinite(found.embedding).all()
    assert len(found.labels) == size and set(found.labels) == set(range(found.labels.max() + 1))
    assert found.n_clusters <= (n_clusters or size)


def test_as_many_clusters_as_nodes():
    assert sorted(cluster(EDGES[:, :0], FEAT[:9], 9).labels.tolist()) == list(range(9))


def test_too_few_distinct_nodes_are_reported():
    with pytest.warns(UserWarning, match="n_clusters is 3, but only 2 groups"):
        cluster(EDGES[:, :0], torch.eye(2).repeat(5, 1), 3, k=0)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"n_clusters": 301}, ValueError, "number of nodes, 300, but is 301"),
        ({"n_clusters": 1}, ValueError, "from 2 to"),
        ({"n_clusters": 2.5}, TypeError, "n_clusters must be an integer"),
        ({"seed": None}, ValueError, "seed must be"),
        ({"device": "gpu"}, ValueError, "device must be"),
        ({"feat": None, "k": 0}, ValueError, "nothing to cluster by.* k=0"),
        ({"feat": FEAT * 0, "graph": EDGES[:, :0]}, ValueError, "nothing to cluster by.* no edges"),
        ({"feat": None, "graph": EDGES[:, :0]}, ValueError, "two nodes or more"),
        ({"k": -1}, ValueError, "k must be"),
        ({"feat": FEAT / 0}, ValueError, "NaN or infinite"),
        ({"feat": FEAT[:10]}, ValueError, "there are 10 nodes"),
        ({"edge_weight": -torch.ones(EDGES.shape[1])}, ValueError, "edge_weight"),
    ],
)
def test_bad_input(change, error, message):
    with pytest.raises(error, match=message):
        cluster(**{"graph": EDGES, "feat": FEAT, "n_clusters": 3} | change)
