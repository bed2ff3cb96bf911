import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC

from sgc_dgl.learning.losses import BinaryCrossEntropy, CrossEntropy, SquaredError, SquaredHinge
from sgc_dgl.learning.solver import Design, fit_linear


def problem(seed, size=200, width=10):
    random = np.random.RandomState(seed)
    classes = np.arange(size) % 3
    rows = (random.randn(size, width) + random.randn(3, width)[classes]) / np.sqrt(width)
    return rows, np.where(classes == np.arange(3)[:, None], 1.0, -1.0), random.uniform(0.2, 2, size)


def solve(kind, rows, targets, weights, l2, **options):
    loss = kind(torch.tensor(targets), torch.tensor(weights))
    return fit_linear(Design.dense(torch.tensor(rows)), loss, l2, **options)


def test_squared_error_is_ridge_regression():
    rows, signs, weights = problem(0)
    targets = signs * [[1], [100], [0]] + 5
    found = solve(SquaredError, rows, targets, weights, 0.01, tolerance=1e-14)
    ridge = Ridge(0.01 * weights.sum()).fit(rows, targets.T, sample_weight=weights)
    np.testing.assert_allclose(found.weight, ridge.coef_, atol=1e-4)
    np.testing.assert_allclose(found.bias[:, 0], ridge.intercept_, atol=1e-4)


def test_squared_hinge_is_liblinears_svm():
    rows, signs, _ = problem(0)
    found = solve(SquaredHinge, rows, signs, np.ones(200), 0.01, tolerance=1e-12)
    svm = LinearSVC(C=1 / (2 * 200 * 0.01), intercept_scaling=100, dual=False, tol=1e-8).fit(rows, signs.argmax(0))
    np.testing.assert_allclose(found.weight, svm.coef_, atol=5e-3)
    np.testing.assert_allclose(found.bias[:, 0], svm.intercept_, atol=5e-3)


@settings(max_examples=25)
@given(st.integers(0, 99), st.integers(3, 60), st.integers(2, 40), st.sampled_from([0.1, 1, 10]))
def test_the_usual_tolerance_comes_near_the_minimum(seed, size, width, penalty):
    rows, signs, weights = problem(seed, size, width)

    def objective(**options):
        weight, bias = (part.numpy() for part in solve(SquaredHinge, rows, signs, weights, penalty / size, **options))
        shortfall = np.maximum(1 - signs * (weight @ rows.T + bias), 0)
        return np.average(shortfall**2, 1, weights).sum() + penalty / size * (weight**2).sum()

    assert objective() <= 1.05 * objective(tolerance=1e-12)


@pytest.mark.parametrize("kind", [SquaredError, SquaredHinge, BinaryCrossEntropy, CrossEntropy])
def test_derivatives_match_finite_differences(kind):
    scores, change = torch.randn(2, 3, 20, dtype=torch.float64)
    targets = torch.randn(3, 20).sign() if kind is SquaredHinge else torch.randn(3, 20).softmax(0)
    loss = kind(targets.double(), torch.rand(20).double())
    gradient, curvature = loss.derivatives(scores)
    before, here, after = (loss(scores + step * change) for step in (-1e-4, 0, 1e-4))
    torch.testing.assert_close(loss.total(gradient * change), (after - before) / 2e-4)
    torch.testing.assert_close(curvature(change), (after - 2 * here + before) / 1e-8, atol=1e-5, rtol=1e-5)
