from itertools import permutations

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import normalized_mutual_info_score
from sklearn.preprocessing import normalize

from sgc_dgl import prepare
from sgc_dgl.tasks.clustering import links, score_clusters
from sgc_dgl.tasks.clustering.embedding import project
from sgc_dgl.tasks.clustering.features import read_features, scale_features
from sgc_dgl.tasks.clustering.k_means import KMeansProblem
from sgc_dgl.tasks.clustering.ward import merge_pieces


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=30))
def test_scores_against_brute_force_and_scikit_learn(pairs):
    classes, clusters = np.transpose(pairs)
    accuracy = max(np.mean(np.array(order)[clusters] == classes) for order in permutations(range(4)))
    expected = accuracy, normalized_mutual_info_score(classes, clusters)
    assert score_clusters(classes.astype(str), torch.tensor(clusters)) == pytest.approx(expected, abs=1e-9)


def test_scores_need_equal_lengths():
    with pytest.raises(ValueError, match=r"shapes \(2,\) and \(1,\)"):
        score_clusters([0, 1], [0])


@given(st.integers(0, 999))
def test_modularity_is_the_dense_formula(seed):
    random = np.random.RandomState(seed)
    dense, labels = random.rand(12, 12) * (random.rand(12, 12) < 0.4), random.randint(4, size=12)
    surplus = dense - np.outer(dense.sum(1), dense.sum(0)) / dense.sum()
    expected = surplus[labels[:, None] == labels].sum() / dense.sum()
    assert links.modularity(sp.csr_array(dense), labels) == pytest.approx(expected)


def test_links_keep_or_drop_direction():
    operator = prepare(torch.tensor([[0, 0, 1, 2, 2], [1, 1, 2, 2, 0]]), torch.tensor([1.0, 2, 1, 9, 0]))
    expected = np.array([[0, 1.5, 0], [0, 0, 0.5], [0, 0, 0]])
    np.testing.assert_array_equal(links.graph_links(operator, None, None, directed=True).toarray(), expected)
    np.testing.assert_array_equal(
        links.graph_links(operator, None, None, directed=False).toarray(), expected + expected.T
    )


@pytest.mark.parametrize("block", [4096, 150])
def test_nearest_neighbours_are_alike_and_never_a_node_itself(block, monkeypatch):
    monkeypatch.setattr(links, "BLOCK", block)
    kinds = torch.arange(400) % 4
    points = torch.eye(4, 3)[kinds] * torch.rand(400, 1).add(0.1)  # The fourth kind is all zeros.
    found = links.nearest_neighbour_links(points, np.random.RandomState(0)).tocoo()
    assert (found.row != found.col).all()
    assert torch.equal(kinds[found.row], kinds[found.col])
    np.testing.assert_array_equal(found.sum(0) > 0, kinds != 3)
    assert found.sum() == pytest.approx(300, rel=0.05)


@pytest.mark.parametrize("form", [np.asarray, lambda counts: normalize(counts, "l1"), TfidfTransformer().fit_transform])
def test_the_projection_is_the_svd_of_the_smoothed_tfidf(form):
    random = np.random.RandomState(0)
    kinds = np.arange(200) % 4
    counts = random.poisson(np.where(kinds[:, None] == np.arange(80) % 4, 0.5, 0.02))
    dense = np.triu(random.rand(200, 200) < np.where(kinds[:, None] == kinds, 0.1, 0.005), 1)
    dense = dense + dense.T + np.eye(200)
    hop = dense / np.sqrt(np.outer(dense.sum(0), dense.sum(0)))
    tfidf = TfidfTransformer().fit_transform(counts).toarray()
    expected = tfidf @ np.linalg.svd((hop + hop @ hop) @ tfidf)[2][:4].T
    features = scale_features(read_features(form(counts)).matrix, sp.csr_array(dense), torch.device("cpu"))
    found = project(prepare(sp.csr_array(dense)), features, rank=4, hops=2, seed=0).numpy()
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=1e-4)


def test_weighted_k_means_is_scikit_learns():
    # The same three knots are split one way or the other by their weights alone.
    rows = (np.repeat([[0, 0], [2, 0], [5, 0]], 100, 0) + 0.01 * np.random.RandomState(0).randn(300, 2)).astype("f")
    for knot_weights, middle_joins in ([1, 1, 1], 0), ([30, 30, 1], 299):
        weights = np.repeat(knot_weights, 100).astype("f")
        problem = KMeansProblem(rows, weights, 2, np.random.RandomState(0))
        labels = problem.solve([problem.start() for _ in range(3)])
        theirs = KMeans(2, n_init=10, random_state=0).fit_predict(rows, sample_weight=weights)
        assert score_clusters(theirs, labels).accuracy == 1
        assert labels[150] == labels[middle_joins]


@given(st.integers(0, 999), st.integers(1, 12))
def test_weighted_ward_is_scipys_on_repeated_points(seed, count):
    random = np.random.RandomState(seed)
    centres, sizes = random.randn(12, 3), random.randint(1, 9, 12)
    theirs = fcluster(linkage(np.repeat(centres, sizes, 0), "ward"), count, "maxclust")
    assert score_clusters(theirs, np.repeat(merge_pieces(centres, sizes, count), sizes)).accuracy == 1
