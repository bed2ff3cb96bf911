import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from sklearn.preprocessing import scale

from sgc_dgl.learning.robust import SAMPLE_ROWS, RobustScaling

NORMAL = np.random.RandomState(0).randn(3000)


def scaled(column):
    matrix = np.asarray(column)[:, None]
    return RobustScaling.fit(matrix).transform(matrix)[:, 0]


def spoilt(column, count, value):
    return np.concatenate([np.full(count, value), column[count:]])


@pytest.mark.parametrize("column", [NORMAL, NORMAL * 1e200, NORMAL * 1e-200, NORMAL + 1.7e9, NORMAL > 1, NORMAL // 1])
def test_ordinary_columns_are_standardised(column):
    np.testing.assert_allclose(scaled(column), scale((column - 1.0 * column[0]) / np.abs(column).max()), atol=1e-4)


@pytest.mark.parametrize("code", [np.nan, np.inf, -999, 9999, -999.9, 2**31 - 1, np.finfo(np.float32).min])
@pytest.mark.parametrize("count", [1, 30, 2000])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_missing_values_become_zero_and_the_rest_is_scaled_without_them(code, count, dtype):
    matrix = spoilt(NORMAL, count, code).astype(dtype)[:, None]
    scaling = RobustScaling.fit(matrix)
    expected = np.concatenate([np.zeros(count), scale(NORMAL[count:])])
    np.testing.assert_allclose(scaling.transform(matrix)[:, 0], expected, atol=1e-4)
    assert np.flatnonzero(scaling.missing(matrix)).tolist() == list(range(count))


@pytest.mark.parametrize("column", [np.arange(101.0), np.array([0.0, 99] * 9), np.array([*range(20)] * 9 + [99, 150])])
def test_a_code_among_its_like_is_a_measurement(column):
    assert not RobustScaling.fit(column[:, None]).missing(column[:, None]).any()


@pytest.mark.parametrize("count", [1, 30, 300, 900])
def test_far_values_leave_the_rest_its_detail(count):
    result = scaled(spoilt(NORMAL, count, -123456))
    assert result[count:].std() > 0.3
    assert np.corrcoef(result[count:], NORMAL[count:])[0, 1] > 0.95
    assert result[:count].max() < result[count:].min()


@pytest.mark.parametrize("column", [np.exp(3 * NORMAL), -np.exp(-8 * NORMAL), NORMAL**5])
def test_heavy_tails_become_normal(column):
    np.testing.assert_allclose(scaled(column), NORMAL, atol=0.6)


def test_a_gap_between_groups_stays():
    result = scaled(NORMAL + 100 * (np.arange(3000) < 300))
    assert result[:300].min() - result[300:].max() > 1


def test_a_rare_value_outside_the_sample_counts():
    matrix = np.eye(4 * SAMPLE_ROWS, 12)
    assert (np.diag(RobustScaling.fit(matrix).transform(matrix)) > 1).all()


def test_later_values_are_capped_and_constant_columns_ignored():
    scaling = RobustScaling.fit(np.stack([NORMAL, np.full(3000, 0.1)], 1))
    far, constant = scaling.transform(np.array([[1e12, 5.0]]))[0]
    assert (4 < far < 6, constant) == (True, 0)


def test_sparse_counts_keep_their_values_and_lose_sentinels_and_outliers():
    random = np.random.RandomState(0)
    counts = random.poisson(0.03, (2000, 200)).astype(np.float32)
    counts[:, 0] = random.randint(1900, 2030, 2000)
    damaged = np.where(random.rand(*counts.shape) < 0.01, -999, counts)
    damaged[0], damaged[1, 5] = -54321, 7e8
    result = RobustScaling.fit(sp.csr_array(damaged)).transform(sp.csr_array(damaged)).toarray()
    np.testing.assert_array_equal(result[2:], np.maximum(damaged[2:], 0))
    assert not result[0].any()
    assert 10 < result[1, 5] < 200


@given(arrays(np.float32, array_shapes(min_dims=2, max_dims=2, max_side=12)), st.booleans())
def test_any_matrix_gives_finite_values_in_order_in_either_form(matrix, fit_sparse):
    scaling = RobustScaling.fit(sp.csr_array(matrix) if fit_sparse else matrix)
    restored = RobustScaling.from_arrays(scaling.to_arrays())
    results = scaling.transform(matrix), restored.transform(sp.csr_array(matrix))
    result, again = (each.toarray() if fit_sparse else each for each in results)
    np.testing.assert_array_equal(result, again)
    assert np.isfinite(result).all()
    for before, after, missing in zip(matrix.T, result.T, scaling.missing(matrix).T, strict=True):
        ordered = after[~missing][np.argsort(before[~missing])]
        assert (ordered[1:] >= ordered[:-1]).all()
