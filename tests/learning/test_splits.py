import numpy as np
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from sgc_dgl.learning.splits import NEVER_HELD_OUT, find_copies, stratified_parts


@given(st.lists(st.sampled_from("abcd"), max_size=60), st.integers(2, 6), st.integers(0, 9))
def test_each_class_is_spread_evenly(labels, n_parts, seed):
    labels = np.array(labels, str)
    parts = stratified_parts(labels, n_parts, np.random.RandomState(seed))
    for label in set(labels):
        own = parts[labels == label]
        assert own.tolist() == [NEVER_HELD_OUT] if len(own) == 1 else np.ptp(np.bincount(own, minlength=n_parts)) <= 1


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 12)), min_size=1, max_size=40), st.integers(0, 9))
def test_copies_stay_together_and_every_class_stays_in_training(examples, seed):
    classes, copies = np.array(examples).T
    parts = stratified_parts(classes, 3, np.random.RandomState(seed), copies)
    assert all(len(set(parts[copies == copy])) == 1 for copy in copies)
    assert all(set(classes[parts != part]) == set(classes) for part in range(3))


def test_the_seed_decides():
    first, again, other = (stratified_parts(np.zeros(50), 5, np.random.RandomState(seed)) for seed in (0, 0, 1))
    assert first.tolist() == again.tolist() != other.tolist()


@given(arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=st.sampled_from([0, -0.0, 1, 2])))
def test_copies_are_the_equal_rows(matrix):
    expected = [matrix.tolist().index(row) for row in matrix.tolist()]
    assert find_copies(matrix).tolist() == find_copies(sp.csr_array(matrix)).tolist() == expected
    assert find_copies(matrix[:, :1], sp.csr_array(matrix[:, 1:])).tolist() == expected


def test_copies_are_found_across_a_large_matrix():
    rows = np.random.RandomState(0).rand(3000, 400)
    assert find_copies(np.vstack([rows, rows])).tolist() == [*range(3000)] * 2
