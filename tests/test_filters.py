import pytest
from hypothesis import given
from hypothesis import strategies as st

from sgc_dgl import filters


def test_the_papers_weights():
    assert filters.sgc(2) == (0, 0, 1)
    assert filters.ssgc(4, 0.2) == pytest.approx([0.2] * 5)
    assert filters.appnp(2, 0.1) == pytest.approx([0.1, 0.09, 0.81])
    assert filters.lightgcn(3) == (0.25, 0.25, 0.25, 0.25)


@given(k=st.integers(0, 70), alpha=st.floats(0, 1))
def test_every_filter_has_k_plus_one_weights_that_sum_to_one(k, alpha):
    for weights in filters.sgc(k), filters.ssgc(k, alpha), filters.appnp(k, alpha), filters.lightgcn(k):
        assert len(weights) == k + 1
        assert sum(weights) == pytest.approx(1)


@pytest.mark.parametrize("make", [filters.ssgc, filters.appnp])
@pytest.mark.parametrize(
    ("k", "alpha", "error", "name"),
    [
        (-1, 0.1, ValueError, "k"),
        (10**9, 0.1, ValueError, "k"),
        (2.0, 0.1, TypeError, "k"),
        (True, 0.1, TypeError, "k"),
        (2, 2, ValueError, "alpha"),
        (2, float("nan"), ValueError, "alpha"),
        (2, "0.1", TypeError, "alpha"),
    ],
)
def test_bad_settings_are_named(make, k, alpha, error, name):
    with pytest.raises(error, match=f"^{name} "):
        make(k, alpha)
