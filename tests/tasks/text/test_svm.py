import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.svm import LinearSVC

from sgc_dgl.tasks.text import svm
from sgc_dgl.tasks.text.tuning import calibrate


def problem(seed, size, width):
    random = np.random.RandomState(seed)
    classes = np.arange(size) % 3
    rows = (random.randn(size, width) + random.randn(3, width)[classes] + 1) / np.sqrt(width)
    return rows, np.where(classes[:, None] == np.arange(3), 1.0, -1.0)


def solve(rows, signs, l2):
    dense = torch.tensor(rows).float()
    features = svm.Features(dense.matmul, dense.T.matmul, rows.shape[1], rows.var(0).sum())
    return [part.double().numpy() for part in svm.fit_svm(features, torch.tensor(signs).float(), l2, lambda: None)]


def test_the_solution_is_liblinears(monkeypatch):
    monkeypatch.setattr(svm, "TOLERANCE", 0)
    rows, signs = problem(0, 200, 10)
    weight, bias = solve(rows, signs, 0.01)
    theirs = LinearSVC(C=1 / (2 * 200 * 0.01), intercept_scaling=100, dual=False, tol=1e-8).fit(rows, signs.argmax(1))
    np.testing.assert_allclose(weight, theirs.coef_.T, atol=5e-3)
    np.testing.assert_allclose(bias, theirs.intercept_, atol=5e-3)


@settings(max_examples=25)
@given(st.integers(0, 99), st.integers(3, 60), st.integers(2, 40), st.sampled_from([0.1, 1, 10]))
def test_the_usual_tolerance_comes_near_the_minimum(seed, size, width, penalty):
    rows, signs = problem(seed, size, width)

    def loss(theta):
        weight, bias = np.split(theta.reshape(-1, 3), [width])
        errors = np.maximum(1 - signs * (rows @ weight + bias), 0) * signs
        gradient = np.vstack([penalty * weight - rows.T @ errors, -errors.sum(0)])
        return (errors**2).sum() + penalty * (weight**2).sum(), 2 * gradient.ravel()

    least = minimize(loss, np.zeros(3 * (width + 1)), jac=True, method="L-BFGS-B").fun
    assert loss(np.vstack(solve(rows, signs, penalty / size)))[0] <= 1.05 * least


def test_calibration_finds_the_true_sharpness():
    scores = torch.randn(5000, 4)
    classes = torch.multinomial((2 * scores).softmax(1), 1)[:, 0]
    assert calibrate(scores.numpy(), classes.numpy())[1] == pytest.approx(2, rel=0.1)
