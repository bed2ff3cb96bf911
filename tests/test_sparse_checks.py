"""A sparse matrix whose indices do not fit its shape is refused wherever it enters, before anything reads by them."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch

from sgc_dgl import SGC, SGCLayer, prepare, propagate
from sgc_dgl.sparse_checks import check_sparse

EDGES = torch.tensor([[0, 1], [1, 2]])


def scipy_matrix(form, field, at, value):
    matrix = sp.coo_array(np.eye(3, dtype=np.float32)).asformat(form)
    getattr(matrix, field)[at] = value
    return matrix


def torch_csr(indptr, indices):
    return torch.sparse_csr_tensor(
        torch.tensor(indptr), torch.tensor(indices), torch.ones(3), (3, 3), check_invariants=False
    )


DAMAGED_TENSORS = {
    "indptr past the end": lambda: torch_csr([0, 1, 2, 10**6], [0, 1, 2]),
    "indptr that falls": lambda: torch_csr([0, 10**6, 2, 3], [0, 1, 2]),
    "a column of 2e9": lambda: torch_csr([0, 1, 2, 3], [0, 2 * 10**9, 2]),
    "an id that coalescing would wrap": lambda: torch.sparse_coo_tensor(
        [[0], [4]], [1.0], (3, 3), check_invariants=False
    ),
}
DAMAGED_MATRICES = {
    "csr": lambda: scipy_matrix("csr", "indptr", 1, 10**6),
    "csc": lambda: scipy_matrix("csc", "indices", 1, -1),
    "bsr": lambda: scipy_matrix("bsr", "indices", 0, 7),
    "coo": lambda: scipy_matrix("coo", "col", 1, 3),
}


@pytest.mark.parametrize("name", DAMAGED_TENSORS | DAMAGED_MATRICES)
def test_graphs(name):
    with pytest.raises(ValueError, match="graph is a damaged sparse matrix"):
        prepare((DAMAGED_TENSORS | DAMAGED_MATRICES)[name]())


@pytest.mark.parametrize("name", DAMAGED_TENSORS)
def test_features(name):
    for call in (
        lambda feat: propagate(EDGES, feat, (0, 1)),
        lambda feat: SGCLayer(3, 2, cached=True)(EDGES, feat),
        lambda feat: SGC(3, 2, dropout=0.5)(EDGES, feat),
        SGC(3, 2).head,
    ):
        with pytest.raises(ValueError, match="feat is a damaged sparse matrix"):
            call(DAMAGED_TENSORS[name]())


@pytest.mark.parametrize("dense", [torch.rand(4, 6).round(), torch.zeros(4, 6)], ids=["some", "none"])
def test_sound_matrices_of_every_layout_pass(dense):
    tensors = dense.to_sparse(), dense.to_sparse(1), dense.to_sparse_csr(), dense.to_sparse_csc()
    blocks = dense.to_sparse_bsr((2, 3)), dense.to_sparse_bsc((2, 3)), sp.bsr_array(dense.numpy(), blocksize=(2, 3))
    matrices = [sp.coo_array(dense.numpy()).asformat(form) for form in ("coo", "csr", "csc", "lil", "dok", "dia")]
    assert [check_sparse(matrix, "feat") for matrix in (*tensors, *blocks, *matrices)] == [None] * 13
