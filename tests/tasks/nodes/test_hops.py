"""The tables of hops, against their dense formulas."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from sgc_dgl import prepare
from sgc_dgl.learning.folds import Labelled
from sgc_dgl.tasks.nodes.features import Inputs
from sgc_dgl.tasks.nodes.heads.label_hops import PRIOR_MASS, LabelHops
from sgc_dgl.tasks.nodes.heads.projection import Projection
from sgc_dgl.tasks.nodes.heads.table import HopTable
from sgc_dgl.tasks.nodes.links import Links

CPU = torch.device("cpu")
SIZE = 30


def weighted_graph(seed):
    """Directed, with self-loops and nodes that have no edge."""
    random = np.random.RandomState(seed)
    links = random.uniform(0.1, 3, (SIZE, SIZE)) * (random.rand(SIZE, SIZE) < 0.1)
    links[:2] = links[:, :2] = 0
    return links.astype(np.float32)


def mean_over(senders):
    senders = senders - np.diag(senders.diagonal())
    return senders / senders.sum(1, keepdims=True).clip(1e-9)


@settings(max_examples=10)
@given(st.integers(0, 1000), st.sampled_from([sp.csr_array, lambda links: prepare(sp.csr_array(links))]))
def test_each_block_is_its_formula(seed, form):
    links = weighted_graph(seed)
    inputs = Inputs(Links(form(links), None, SIZE, CPU), np.random.RandomState(seed).randn(SIZE, 3))
    table = HopTable.plan(Projection.fit(inputs, seed=0), reach=8, directed=True, is_large=False)
    own = table.projection.apply(inputs).double().numpy()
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
    found = table.rows(inputs, slice(None)).float().numpy()
    assert table.blocks == list(expected)
    np.testing.assert_allclose(found[:, :24], np.hstack(list(expected.values())), atol=1e-2)
    np.testing.assert_allclose(found[:, 24], np.log1p(either.sum(1)), atol=1e-2)


@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(0, 11))
def test_a_label_reaches_others_and_never_its_own_node(seed, changed):
    graph = weighted_graph(seed)
    links, nodes = Links(sp.csr_array(graph), None, SIZE, CPU), torch.arange(SIZE)
    known = Labelled(nodes[:12], torch.eye(3)[:, nodes[:12] % 3], torch.ones(1, 12))
    hops = LabelHops.plan(known, reach=8, directed=False, is_large=False, seed=0)
    rows = hops.rows(known, links, nodes)

    reach = mean_over(np.maximum(graph, graph.T))[12:, :12] * SIZE / 12
    expected = reach @ (known.targets.T.numpy() - 1 / 3) / (reach.sum(1, keepdims=True) + PRIOR_MASS)
    np.testing.assert_allclose(rows[12:, :3].float(), expected, atol=1e-3)
    known.targets[:, changed] = known.targets[:, changed].roll(1)
    assert torch.equal(hops.rows(known, links, nodes)[changed], rows[changed])


@pytest.mark.parametrize("size", [3, 5000])
def test_one_edge_without_its_reverse_is_noticed(size):
    pairs = np.unique(np.random.RandomState(0).randint(size, size=(2, 4 * size)), axis=1)
    pairs = pairs[:, pairs[0] < pairs[1]]
    both_ways = np.concatenate([pairs, pairs[::-1]], axis=1)
    assert Links(both_ways, None, size, CPU).is_symmetric
    assert not Links(both_ways[:, 1:], None, size, CPU).is_symmetric
