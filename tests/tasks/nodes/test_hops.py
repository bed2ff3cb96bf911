"""The tables of hops, against their dense formulas."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from sgc_dgl import prepare
from sgc_dgl.learning.folds import Labels
from sgc_dgl.learning.objective import Objective
from sgc_dgl.tasks.nodes.budget import SearchBudget
from sgc_dgl.tasks.nodes.features.hops import HopFeatures
from sgc_dgl.tasks.nodes.features.labels import LabelFeatures
from sgc_dgl.tasks.nodes.features.projection import Projection
from sgc_dgl.tasks.nodes.graph import GraphViews

CPU = torch.device("cpu")
SIZE = 30


def weighted_graph(seed):
    """Directed, with self-loops and nodes that have no edge."""
    random = np.random.RandomState(seed)
    links = random.uniform(0.1, 3, (SIZE, SIZE)) * (random.rand(SIZE, SIZE) < 0.1)
    links[:2] = links[:, :2] = 0
    return links.astype(np.float32)


def known_labels():
    return Labels(Objective.MULTICLASS, torch.arange(12), torch.eye(3)[:, torch.arange(12) % 3], torch.ones(1, 12))


def mean_over(senders):
    senders = senders - np.diag(senders.diagonal())
    return senders / senders.sum(1, keepdims=True).clip(1e-9)


@settings(max_examples=10)
@given(st.integers(0, 1000), st.sampled_from([sp.csr_array, lambda links: prepare(sp.csr_array(links))]))
def test_each_block_is_its_formula(seed, form):
    links = weighted_graph(seed)
    graph, matrix = GraphViews(form(links), None, SIZE, CPU, 1.0), np.random.RandomState(seed).randn(SIZE, 3)
    budget = SearchBudget.for_size(graph, matrix, known_labels(), has_val=True)
    table = HopFeatures.plan(Projection.fit(graph, matrix, budget, seed=0), budget, directed=True)
    projected = table.projection.apply(matrix, CPU)
    own = projected.double().numpy()
    either = np.maximum(links, links.T) * (1 - np.eye(SIZE))
    mean = mean_over(either)
    expected = {
        "own": own,
        "near": mean @ own,
        "far": mean @ mean @ own,
        "distant": sum(np.linalg.matrix_power(mean, hops) for hops in range(3, 9)) @ own / 6,
        "spread": np.sqrt((mean @ own**2 - (mean @ own) ** 2).clip(0)),
        "sum": np.arcsinh(either @ own),
        "in": mean_over(links.T) @ own,
        "out": mean_over(links) @ own,
    }
    found = table.rows(graph, projected, slice(None)).float().numpy()
    assert table.blocks == list(expected)
    np.testing.assert_allclose(found[:, :24], np.hstack(list(expected.values())), atol=1e-2)
    np.testing.assert_allclose(found[:, 24], np.log1p(either.sum(1)), atol=1e-2)


@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(0, 11))
def test_a_label_reaches_others_and_never_its_own_node(seed, changed):
    graph = weighted_graph(seed)
    links, nodes = GraphViews(sp.csr_array(graph), None, SIZE, CPU), torch.arange(SIZE)
    known = known_labels()
    hops = LabelFeatures.plan(known, SearchBudget.for_size(links, graph, known, has_val=True), directed=False, seed=0)
    rows = hops.rows(links, known, nodes)

    reach = mean_over(np.maximum(graph, graph.T))[12:, :12] * SIZE / 12
    expected = reach @ (known.targets.T.numpy() - 1 / 3) / (reach.sum(1, keepdims=True) + 0.1)
    np.testing.assert_allclose(rows[12:, :3].float(), expected, atol=1e-3)
    known.targets[:, changed] = known.targets[:, changed].roll(1)
    assert torch.equal(hops.rows(links, known, nodes)[changed], rows[changed])


@pytest.mark.parametrize("size", [3, 5000])
def test_one_edge_without_its_reverse_is_noticed(size):
    pairs = np.unique(np.random.RandomState(0).randint(size, size=(2, 4 * size)), axis=1)
    pairs = pairs[:, pairs[0] < pairs[1]]
    both_ways = np.concatenate([pairs, pairs[::-1]], axis=1)
    assert GraphViews(both_ways, None, size, CPU).is_symmetric
    assert not GraphViews(both_ways[:, 1:], None, size, CPU).is_symmetric
