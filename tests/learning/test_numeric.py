import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from sklearn.preprocessing import scale

from sgc_dgl.learning.numeric import SAMPLE_SIZE, NumericTransformer

NORMAL = np.random.RandomState(0).randn(3000)


def views(column, new=None):
    transformer = NumericTransformer.fit(np.asarray(column, float)[:, None], standardize=True)
    return transformer.transform(np.asarray(column if new is None else new, float)[:, None]).T


def spoilt(column, count, value):
    return np.concatenate([np.full(count, value), column[count:]])


GROUPS = NORMAL + 100 * (np.arange(3000) < 300)


@pytest.mark.parametrize(
    "column", [NORMAL, NORMAL * 1e200, NORMAL * 1e-200, NORMAL + 1.7e9, NORMAL > 1, NORMAL // 1, GROUPS]
)
def test_ordinary_columns_are_only_standardised(column):
    (linear,) = views(column)
    np.testing.assert_allclose(linear, scale((column - 1.0 * column[0]) / np.abs(column).max()), atol=1e-4)


@pytest.mark.parametrize("value", [-999, 9999, -123456, 2**31 - 1, 1e12])
@pytest.mark.parametrize("count", [1, 30, 900])
def test_a_far_value_stays_in_the_linear_view_and_leaves_the_ranks_their_detail(value, count):
    column = spoilt(NORMAL, count, value)
    ranks, linear = views(column)
    np.testing.assert_allclose(linear, scale(column), atol=1e-6)
    assert ranks[count:].std() > 0.5
    assert np.corrcoef(ranks[count:], NORMAL[count:])[0, 1] > 0.95


@pytest.mark.parametrize("marker", [np.nan, np.inf])
def test_only_what_is_not_finite_is_missing(marker):
    np.testing.assert_allclose(views(spoilt(NORMAL, 30, marker))[0], spoilt(np.r_[[0] * 30, scale(NORMAL[30:])], 30, 0))


@pytest.mark.parametrize("column", [np.exp(3 * NORMAL), -np.exp(-8 * NORMAL), NORMAL**5])
def test_heavy_tails_become_normal(column):
    np.testing.assert_allclose(views(column)[0], NORMAL, atol=0.6)


def test_later_values_are_not_clipped():
    np.testing.assert_allclose(views(NORMAL, [1e3])[0], (1e3 - NORMAL.mean()) / NORMAL.std())


def test_a_matrix_with_nothing_to_rank_is_not_copied():
    matrix = NORMAL.reshape(-1, 3)
    assert NumericTransformer.fit(matrix, standardize=False).transform(matrix) is matrix


def test_a_rare_value_outside_the_sample_counts():
    matrix = np.eye(4 * SAMPLE_SIZE, 12)
    assert (np.diag(NumericTransformer.fit(matrix, standardize=True).transform(matrix)) > 1).all()


def test_sparse_counts_stay_as_they_are_or_become_ranks_with_the_same_zeros():
    random = np.random.RandomState(0)
    counts = np.where(random.rand(2000, 200) < 0.01, -999, random.poisson(0.03, (2000, 200))).astype(np.float32)
    transformer = NumericTransformer.fit(sp.csr_array(counts), standardize=True)
    np.testing.assert_array_equal(transformer.transform(sp.csr_array(counts)).toarray(), counts)
    ranks = transformer.ranks_only().transform(sp.csr_array(counts)).toarray()
    np.testing.assert_array_equal(np.sign(ranks), np.sign(counts))
    assert abs(ranks).max() <= 1


@given(arrays(np.float32, array_shapes(min_dims=2, max_dims=2, max_side=12)), st.booleans())
def test_any_matrix_gives_finite_values_in_order_in_either_form(matrix, keeps_zeros):
    transformer = NumericTransformer.fit(matrix, standardize=True, keeps_zeros=keeps_zeros).ranks_only()
    result, again = transformer.transform(matrix), transformer.transform(sp.csr_array(matrix))
    np.testing.assert_array_equal(result, again.toarray() if sp.issparse(again) else again)
    assert np.isfinite(result).all()
    for before, after in zip(matrix.T, result.T, strict=True):
        ordered = after[np.isfinite(before)][np.argsort(before[np.isfinite(before)])]
        assert (ordered[1:] >= ordered[:-1]).all()
