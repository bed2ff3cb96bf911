import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize, scale

from sgc_dgl.learning.matrix import check_features, is_mostly_zero
from sgc_dgl.learning.scaling import SCALINGS, Scaled, Scaling

EXPECTED = {
    "tfidf": lambda counts: TfidfTransformer().fit_transform(counts).toarray(),
    "unit": normalize,
    "standard": scale,
    "none": lambda counts: counts / max(counts.max(), 1),
}


def scaled(name, feat):
    matrix = check_features(feat)
    return Scaled(matrix, Scaling.fit(name, matrix), torch.device("cpu"))


@given(st.sampled_from(SCALINGS), st.sampled_from([0.0, 0.05, 0.5, 3.0]), st.integers(0, 100))
def test_scalings_match_scikit_learn(name, rate, seed):
    counts = np.random.RandomState(seed).poisson(rate, (30, 12)).astype(np.float64)
    expected = EXPECTED[name](counts)
    expected = expected - expected.mean(0)
    features = scaled(name, counts)
    np.testing.assert_allclose(features.times(torch.eye(12)), expected, atol=1e-5)
    np.testing.assert_allclose(features.transposed_times(torch.eye(30)), expected.T, atol=1e-5)
    np.testing.assert_allclose(features.variance, expected.var(0), atol=1e-5)


def test_standard_keeps_the_digits_of_a_column_far_from_zero():
    table = np.stack([1.7e12 + np.arange(50), np.full(50, 0.1), 1e-20 * np.arange(50)], axis=1)
    np.testing.assert_allclose(scaled("standard", table).dense, scale(np.arange(50.0))[:, None] * [1, 0, 1], atol=1e-4)


@pytest.mark.parametrize("name", SCALINGS)
@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_the_unit_does_not_matter(name, unit):
    table = np.random.RandomState(0).rand(20, 4).astype(np.float32)
    np.testing.assert_allclose(scaled(name, table * np.float32(unit)).dense, scaled(name, table).dense, atol=1e-5)


@pytest.mark.parametrize("rate", [0.05, 2.0])
@pytest.mark.filterwarnings("ignore:Sparse CSR")
def test_every_way_to_store_features_reads_the_same(rate):
    counts = np.random.RandomState(0).poisson(rate, (20, 30))
    tensor, twice = torch.tensor(counts), sp.coo_matrix(counts / 2)
    twice = sp.coo_matrix((np.tile(twice.data, 2), (np.tile(twice.row, 2), np.tile(twice.col, 2))), counts.shape)
    forms = [counts.tolist(), np.asfortranarray(counts), counts.astype(object), sp.csc_matrix(counts), twice]
    for form in *forms, tensor.bfloat16(), tensor.float().requires_grad_(), tensor.to_sparse(), tensor.to_sparse_csr():
        matrix = check_features(form)
        assert sp.issparse(matrix) == is_mostly_zero(matrix) == (rate < 1)
        np.testing.assert_array_equal(sp.csr_array(matrix).toarray(), counts)


@pytest.mark.parametrize("fill", [0.0, 1.0])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_values_that_are_not_finite_are_located(fill, bad):
    table = np.full((10, 10), fill)
    table[[4, 7], 2] = bad
    with pytest.raises(ValueError, match="NaN or infinite values in 2 rows, first in row 4"):
        check_features(table)


def test_wrong_shapes_and_text():
    with pytest.raises(ValueError, match=r"feat must have one row a node .* shape \(3,\)"):
        check_features([1, 2, 3])
    with pytest.raises(TypeError, match="feat must hold real numbers"):
        check_features([["a"], ["b"]])
