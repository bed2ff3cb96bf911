"""The adjacency matrix, the symmetriser and the smoothed SVD."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from sgc_dgl import prepare, propagate
from sgc_dgl.learning.adjacency import adjacency
from sgc_dgl.learning.scaling import Scaled, Scaling
from sgc_dgl.learning.svd import smoothed_svd
from sgc_dgl.learning.symmetry import symmetrize

WEIGHTS = arrays(np.float32, (4, 4), elements=st.sampled_from([0, 0, 1, 2.5]))


@given(WEIGHTS, st.sampled_from([np.float32, bool]))
def test_symmetrize_keeps_the_larger_weight(weights, dtype):
    weights = weights.astype(dtype)
    both_ways = symmetrize(sp.coo_array(weights))
    np.testing.assert_array_equal(both_ways.toarray(), np.maximum(weights, weights.T), strict=True)
    np.testing.assert_array_equal(symmetrize(both_ways).toarray(), both_ways.toarray())


@given(WEIGHTS)
def test_every_form_of_graph_gives_its_adjacency(weights):
    matrix = sp.coo_array(weights)
    edges, edge_weight = torch.tensor(np.stack([matrix.row, matrix.col])), torch.tensor(matrix.data)
    expected = weights * (1 - np.eye(4))
    for found in adjacency(matrix), adjacency(edges, edge_weight, 4), adjacency(prepare(matrix)):
        np.testing.assert_array_equal(found.toarray(), expected)
    np.testing.assert_array_equal(adjacency(prepare(matrix).T).toarray(), expected.T)
    np.testing.assert_array_equal(adjacency(matrix, loops=True).toarray(), weights)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_smoothed_svd_spans_the_exact_one(form):
    random = np.random.RandomState(0)
    matrix = (random.randn(80, 30) * 0.7 ** np.arange(30)).astype(np.float32)
    operator, hop_weights = prepare(torch.tensor(random.randint(80, size=(2, 300))), num_nodes=80), (0, 0.5, 0.5)
    features = Scaled(form(matrix), Scaling.fit("none", matrix), torch.device("cpu"))
    directions, reduced = smoothed_svd(operator, features, hop_weights, 4, seed=0, steps=3, spare=6)

    centred = features.times(torch.eye(30))
    exact = torch.linalg.svd(propagate(operator, centred, hop_weights)).Vh[:4]
    torch.testing.assert_close(directions @ directions.T, exact.T @ exact, atol=1e-3, rtol=0)
    torch.testing.assert_close(reduced, centred @ directions)
    torch.testing.assert_close(reduced.T @ reduced, torch.diag(reduced.square().sum(0)), atol=1e-4, rtol=1e-4)
