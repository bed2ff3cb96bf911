import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from sgc_dgl import cluster, datasets, prepare
from sgc_dgl.tasks.clustering import k_means, score_clusters


def planted(size=300, n_classes=3, inside=0.8, signal=0.5, width=20):
    """Ten edges a node, and features too noisy to cluster alone."""
    random = np.random.RandomState(0)
    classes = np.arange(size) % n_classes
    source, target = random.randint(size, size=(2, 5 * size))
    target = np.where(random.rand(5 * size) < inside, target - classes[target] + classes[source], target)
    feat = random.randn(size, width) + signal * random.randn(n_classes, width)[classes]
    return torch.tensor(np.stack([source, target])).unique(dim=1), torch.tensor(feat).float(), classes


EDGES, FEAT, CLASSES = planted(signal=0.3)
COUNTS = FEAT.sub(0.5).clamp(min=0).mul(2).floor()


def accuracy(graph=EDGES, feat=FEAT, classes=CLASSES, **options):
    return score_clusters(classes, cluster(graph, feat, len(set(classes)), **options).labels).accuracy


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


@pytest.mark.parametrize(
    "form", [torch.Tensor.to_sparse, torch.Tensor.half, torch.Tensor.numpy, sp.csr_matrix, torch.nn.Parameter]
)
def test_each_form_of_features_gives_the_same(form):
    feat = form(COUNTS.clone())
    found = cluster(EDGES, feat, 3)
    assert isinstance(found.labels, torch.Tensor if isinstance(feat, torch.Tensor) else np.ndarray)
    assert found.labels.tolist() == cluster(EDGES, COUNTS, 3).labels.tolist()


@pytest.mark.parametrize(
    "feat",
    [
        COUNTS,
        FEAT * torch.logspace(-20, 20, 20) + torch.logspace(-18, 22, 20),
        FEAT * (FEAT.abs() > 1.5),
        FEAT.mul(torch.arange(300)[:, None] % 4 > 0),
        COUNTS.mul(torch.arange(300)[:, None] % 4 > 0),
        torch.cat([COUNTS, torch.randint(20_000, 90_000, (300, 1), generator=torch.Generator().manual_seed(0))], 1),
        torch.tensor(CLASSES[:, None] + 100.0),
        torch.tensor(CLASSES[:, None] * (np.arange(300)[:, None] % 2)),
        torch.zeros(300, 4),
        torch.ones(300, 1),
        sp.identity(300),
    ],
    ids=["counts", "units", "signed", "zero rows", "empty rows", "price", "one column", "thin", "zeros", "ones", "ids"],
)
def test_features_of_any_kind(feat):
    assert accuracy(feat=feat) > 0.9


def test_edge_weights_decide():
    edges, feat, classes = planted(inside=0.1, signal=0.3)
    weight = torch.where(torch.tensor(classes[edges[0]] == classes[edges[1]]), 5.0, 0.0).requires_grad_()
    assert accuracy(edges, feat) < 0.7 < 0.85 < accuracy(edges, feat, edge_weight=weight)


def test_directed_features_flow_from_source_to_destination():
    # Two leaders, each with a crowd that has no features of its own.
    edges, feat = torch.stack([torch.arange(2, 40) % 2, torch.arange(2, 40)]), torch.eye(40, 2)
    assert accuracy(edges, feat, np.arange(40) % 2, directed=True) == 1
    assert not cluster(edges.flip(0), feat, 2, directed=True).embedding[2:].any()


def test_isolated_nodes_go_by_their_features():
    edges, feat, classes = planted(signal=2)
    assert accuracy(edges[:, (edges < 200).all(0)], feat, classes) == 1
    assert accuracy(edges[:, :0], feat, classes) == 1


def test_many_clusters_from_a_sample(monkeypatch):
    monkeypatch.setattr(k_means, "SAMPLE", 1000)
    assert accuracy(*planted(6000, 30, signal=1, width=64)) > 0.99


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
    n_clusters = data.draw(st.integers(2, size))
    found = cluster(np.array(edges, int).reshape(-1, 2).T, np.reshape(feat, (size, width)), n_clusters)
    assert np.isfinite(found.embedding).all()
    assert len(found.labels) == size and set(found.labels) == set(range(found.labels.max() + 1))
    assert found.labels.max() < n_clusters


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
        ({"k": -1}, ValueError, "k must be"),
        ({"feat": FEAT / 0}, ValueError, "NaN or infinite"),
        ({"feat": FEAT[:10]}, ValueError, "there are 10 nodes"),
        ({"edge_weight": -torch.ones(EDGES.shape[1])}, ValueError, "edge_weight"),
    ],
)
def test_bad_input(change, error, message):
    with pytest.raises(error, match=message):
        cluster(**{"graph": EDGES, "feat": FEAT, "n_clusters": 3} | change)


@pytest.mark.parametrize(
    ("name", "published"), [("cora", (0.696, 0.547)), ("citeseer", (0.691, 0.429)), ("pubmed", (0.705, 0.343))]
)
def test_the_authors_scores(data_dir, name, published):
    data = datasets.load(name, "public", data_dir=data_dir)
    found = (cluster(data.edges, data.feat, data.n_classes, seed).labels for seed in range(10))
    assert (np.mean([score_clusters(data.labels.clamp(min=0), labels) for labels in found], 0) >= published).all()


def test_the_example():
    script = Path(__file__).parents[3] / "examples" / "cluster.py"
    done = subprocess.run([sys.executable, script, "--runs", "2"], capture_output=True, text=True, check=True)
    assert float(done.stdout.splitlines()[-1].split()[2]) > 65
    assert not done.stderr
