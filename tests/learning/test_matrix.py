import numpy as np
import pytest
import scipy.sparse as sp
import torch
from sklearn.feature_extraction.text import TfidfTransformer

from sgc_dgl.learning.idf import inverse_document_frequency
from sgc_dgl.learning.matrix import check_features

COUNTS = np.random.RandomState(0).poisson(0.1, (100, 8))


@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist, sp.coo_matrix, torch.tensor])
def test_the_form_depends_on_the_contents_alone(form):
    np.testing.assert_array_equal(check_features(form(COUNTS)).toarray(), COUNTS)
    np.testing.assert_array_equal(check_features(form(COUNTS + 1)), COUNTS + 1)


def test_a_column_id_out_of_range_is_refused():
    matrix = sp.csr_array(COUNTS)
    matrix.indices[0] = 2_000_000_000
    tensor = torch.sparse_coo_tensor([[0], [99]], [1.0], (3, 3), check_invariants=False)
    for feat in matrix, tensor:
        with pytest.raises(ValueError, match="feat is a damaged sparse matrix"):
            check_features(feat)


@pytest.mark.parametrize("feat", [[[1, 2], [np.inf, 0]], np.ma.array([[1, 2], [3, 4]], mask=[[0, 0], [0, 1]])])
def test_a_gap_is_refused_by_its_row(feat):
    with pytest.raises(ValueError, match="first in row 1"):
        check_features(feat)


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
def test_idf_is_scikit_learns(form):
    smooth, plain = (TfidfTransformer(smooth_idf=smooth).fit(COUNTS).idf_ for smooth in (True, False))
    np.testing.assert_allclose(inverse_document_frequency(form(COUNTS)), smooth)
    np.testing.assert_allclose(inverse_document_frequency(form(COUNTS), smooth=False), plain - 1)
