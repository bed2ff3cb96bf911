"""The parts of the networks' training."""

import numpy as np
import pytest
import torch

from sgc_dgl.learning.network import Dropout
from sgc_dgl.learning.training import _orthogonalised


def test_dropout_keeps_the_mean_and_changes_its_mask():
    dropout = Dropout(0.25, torch.Generator().manual_seed(0))
    first, second = dropout(torch.ones(300, 100)), dropout(torch.ones(300, 100))
    assert first.mean() == pytest.approx(1, abs=0.02)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.25**2, abs=0.01)


def test_orthogonalising_keeps_the_singular_vectors_and_evens_the_values():
    matrix = np.random.RandomState(0).randn(8, 8)
    left, _, right = np.linalg.svd(matrix)
    values = left.T @ _orthogonalised(torch.tensor(matrix)).numpy() @ right.T
    np.testing.assert_allclose(values - np.diag(values.diagonal()), 0, atol=1e-9)
    np.testing.assert_allclose(values.diagonal(), 1, atol=0.35)
