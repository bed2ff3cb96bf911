"""What the heads beside the linear model find, and that each looks no further than it may."""

import numpy as np
import pytest
import torch

from sgc_dgl import NodeClassifier
from tests.tasks.nodes import sample as samples
from tests.tasks.nodes.sample import accuracy, fit, neighbour_mean, sample, tabular, unlike_neighbours


def test_a_node_is_told_from_its_neighbours():
    data = tabular(unlike_neighbours, nodes=1500, width=3)
    model = fit(NodeClassifier(), data)
    assert accuracy(fit(NodeClassifier(head="linear"), data), data) < 0.65
    assert accuracy(model, data) > 0.9
    assert model.validation_score_ == accuracy(model, data, data.val)
    assert model.validation_score_without_graph_ < 0.7
    assert set(list(model.column_importances_)[:2]) == {0, 1}


@pytest.mark.parametrize("val", ["given", None])
@pytest.mark.parametrize("head", ["network on hops", "MLP on hops"])
def test_each_network_learns_it_alone(monkeypatch, head, val):
    monkeypatch.setattr("sgc_dgl.tasks.nodes.budget.MAX_NODES_FOR_GNN", 0 if head == "MLP on hops" else 10**6)
    monkeypatch.setattr("sgc_dgl.tasks.nodes.heads.trees.LEAST_ROWS", 10**6)
    data = tabular(unlike_neighbours, nodes=1500, width=2)
    model = fit(NodeClassifier(k=2), data, val=val and data.val)
    assert next(iter(model.blend_without_labels_)) == head
    assert accuracy(model, data) > 0.8


def test_the_directions_of_edges_are_told_apart():
    data = tabular(unlike_neighbours, nodes=1000, width=2)
    data.graph = np.random.RandomState(1).randint(1000, size=(2, 4000))
    own = data.feat[:, 0]
    data.labels = neighbour_mean(data.graph, own) > neighbour_mean(data.graph[::-1], own)
    assert accuracy(fit(NodeClassifier(), data), data) > 0.9
    assert accuracy(fit(NodeClassifier(directed=False), data), data) < 0.7


@pytest.mark.parametrize("options", [{}, {"head": "linear"}], ids=str)
@pytest.mark.parametrize("n_train", [80, 160])
def test_an_undirected_graph_may_be_listed_in_one_direction(options, n_train):
    data = sample(words=5)
    data.train, data.val = np.split(np.arange(280), [n_train])
    pairs = np.unique(np.sort(data.graph, axis=0), axis=1)
    one_way = pairs[:, pairs[0] != pairs[1]]
    both_ways = np.concatenate([one_way, one_way[::-1]], axis=1)
    model = fit(NodeClassifier(**options), data, graph=both_ways)
    expected = model.predict(both_ways, data.feat)
    assert (model.predict(one_way, data.feat) == expected).all()
    assert (fit(model.clone(), data, graph=one_way).predict(one_way, data.feat) == expected).mean() > 0.99


@pytest.mark.parametrize("k", [0, 1, 2])
def test_no_head_looks_further_than_k(monkeypatch, k):
    samples.small_networks(monkeypatch)
    samples.blend_every_head(monkeypatch)
    data = tabular(unlike_neighbours, nodes=300)
    ring = np.stack([np.arange(300), np.arange(1, 301) % 300])
    model = fit(NodeClassifier(k=k, self_training=0), data, graph=ring)
    feat, labels = data.feat.copy(), data.labels.copy()
    feat[50], labels[50] = -feat[50], 1 - labels[50]
    before = model.predict_proba(ring, data.feat, labels=data.labels, known=data.train)
    after = model.predict_proba(ring, feat, labels=labels, known=data.train)
    assert np.flatnonzero((before != after).any(1)).tolist() == list(range(50 - k, 51 + k))


def test_with_no_hops_no_head_uses_the_graph():
    data = tabular(lambda feat, _: feat[:, 0] * feat[:, 1] > 0, nodes=1000, width=2)
    model = fit(NodeClassifier(k=0), data, val=None)
    other = fit(NodeClassifier(k=0), data, val=None, graph=np.empty((2, 0), int))
    found = other.predict_proba(data.graph[:, :9], data.feat, labels=data.labels, known=data.train)
    np.testing.assert_array_equal(found, model.predict_proba(data.graph, data.feat))
    assert accuracy(model, data) > 0.9


def test_the_order_of_nodes_and_the_rest_of_the_graph_do_not_matter(every_head):
    model, data = every_head
    expected = model.predict_proba(data.graph, data.feat)
    new_ids, other = np.random.RandomState(0).permutation(600), sample(200, seed=1)
    edges = new_ids[np.concatenate([data.graph, other.graph + 400], 1)]
    feat = np.concatenate([data.feat, other.feat])[new_ids.argsort()]
    found = model.predict_proba(edges, feat)[new_ids[:400]]
    assert np.quantile(abs(found - expected), 0.98) < 1e-3  # A value on a tree's threshold may round either way.


def test_the_ways_of_a_large_graph_find_the_same(monkeypatch, device):
    samples.small_networks(monkeypatch)
    monkeypatch.setattr("sgc_dgl.tasks.nodes.budget.LARGE", 0)
    monkeypatch.setattr("sgc_dgl.tasks.nodes.budget.MAX_NODES_FOR_GNN", 0)
    monkeypatch.setattr("sgc_dgl.tasks.nodes.budget.MANY_NODES", 0)
    monkeypatch.setattr("sgc_dgl.tasks.nodes.graph.CELLS_AT_ONCE", 0)
    data = sample(1000, words=5)
    model = fit(NodeClassifier(device=device), data)
    assert accuracy(model, data) > 0.95 > 0.8 > model.validation_score_without_graph_
    assert model.validation_score_ == pytest.approx(accuracy(model, data, data.val))


def test_networks_learn_in_any_mode_and_leave_global_state_alone(monkeypatch):
    samples.small_networks(monkeypatch)
    samples.blend_every_head(monkeypatch)
    data = tabular(unlike_neighbours, nodes=300)
    state = torch.get_rng_state()
    expected = fit(NodeClassifier(k=1), data).predict_proba(data.graph, data.feat)
    assert torch.equal(torch.get_rng_state(), state)
    with torch.inference_mode(), torch.autocast("cpu"):
        found = fit(NodeClassifier(k=1), data, feat=torch.tensor(data.feat)).predict_proba(data.graph, data.feat)
    np.testing.assert_array_equal(found, expected)
