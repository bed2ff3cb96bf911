import numpy as np
import pandas as pd
import pytest
import torch

from sgc_dgl.learning.labels import check_labels, find_classes, is_missing

GAPS = ["", "  ", None, float("nan"), np.float32("inf"), pd.NA]


@pytest.mark.parametrize("gap", GAPS)
@pytest.mark.parametrize("container", [list, iter, pd.Series, lambda labels: np.array(labels, object)])
def test_a_gap_is_refused_only_where_it_is_read(gap, container):
    with pytest.raises(ValueError, match=r"missing for 1 nodes, first node 1\. Leave"):
        check_labels(container(["a", gap, "b"]), 3)
    assert check_labels(container(["a", gap, "b"]), 3, np.array([2, 0])).tolist() == ["b", "a"]


@pytest.mark.parametrize(
    "labels",
    [
        [7, None, 8],
        pd.Series([7, None, 8], index=[2, 1, 0], dtype="Int64"),
        pd.Categorical([7, None, 8]),
        np.ma.array([7, 0, 8], mask=[0, 1, 0]),
        torch.tensor([[7], [-1], [8]]),
        list(torch.tensor([7, -1, 8])),
    ],
)
def test_integers_stay_integers(labels):
    np.testing.assert_array_equal(check_labels(labels, 3, np.array([0, 2])), np.array([7, 8]), strict=True)


def test_what_is_missing():
    assert is_missing(GAPS).all()
    assert not is_missing(["NA", "0", 0, -1, False]).any()
    assert is_missing(np.array(["", "a"])).tolist() == is_missing(torch.tensor([np.nan, 1])).tolist() == [True, False]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([1, "1"], "mixes text and numbers"),
        ([b"a", b"b"], "numbers or text, but holds bytes"),
        (np.array([1j, 2j]), "numbers or text, but holds complex"),
        ({0: 1, 1: 0}, "must be a list"),
        ([1], "each of the 2 nodes, but has 1"),
        (np.zeros((2, 2, 2)), "one or two dimensions"),
    ],
)
def test_refusals(labels, message):
    with pytest.raises((TypeError, ValueError), match=message):
        check_labels(labels, 2)


def test_classes():
    classes, codes = find_classes(np.array(["b", "a", "b"]))
    assert (classes.tolist(), codes.tolist()) == (["a", "b"], [1, 0, 1])
    with pytest.raises(ValueError, match="2,001 classes, and the limit is 2,000"):
        find_classes(np.arange(2001))
