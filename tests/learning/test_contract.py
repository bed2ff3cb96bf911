"""What every estimator promises, whatever it learns from."""

import inspect
import pickle
from typing import NamedTuple

import numpy as np
import pytest
import sklearn.base
import torch
from sklearn.exceptions import NotFittedError

import sgc_dgl
from sgc_dgl import NodeClassifier, NodeRegressor, TextClassifier
from sgc_dgl.learning.estimator import Estimator
from tests.tasks.clustering.sample import planted
from tests.tasks.text.sample import topics


class Case(NamedTuple):
    kind: type
    inputs: tuple  # what `predict` takes
    targets: np.ndarray
    after_targets: tuple  # what else `fit` takes
    params: dict  # that make it quick

    def make(self, **params):
        return self.kind(**self.params | params)

    def fit(self, estimator, targets=None):
        return estimator.fit(*self.inputs, self.targets if targets is None else targets, *self.after_targets)

    def output(self, estimator):
        return getattr(estimator, "predict_proba", estimator.predict)(*self.inputs)


EDGES, FEAT, CLASSES = planted(120)
TEXTS, TOPICS = topics(120, 3)
SPLIT = np.arange(60), np.arange(60, 90)
CASES = [
    Case(NodeClassifier, (EDGES, FEAT), CLASSES, SPLIT, {"head": "linear", "k": 2}),
    Case(NodeRegressor, (EDGES, FEAT), CLASSES * 2.5, SPLIT, {"head": "linear", "k": 2}),
    Case(TextClassifier, (TEXTS,), TOPICS, (), {"k": 2}),
]


@pytest.fixture(scope="module", params=CASES, ids=lambda case: case.kind.__name__)
def case(request):
    return request.param


@pytest.fixture(scope="module")
def fitted(case):
    return case.fit(case.make())


def test_every_public_estimator_is_tested_here():
    public = (getattr(sgc_dgl, name) for name in sgc_dgl.__all__)
    estimators = {each for each in public if isinstance(each, type) and hasattr(each, "predict")}
    assert estimators == {case.kind for case in CASES}
    assert all(issubclass(each, Estimator) for each in estimators)


def test_the_parameters_are_the_constructors_arguments_unchanged(case):
    seed = np.int64(3)
    estimator = case.make(seed=seed)
    assert estimator.get_params().keys() == inspect.signature(case.kind).parameters.keys()
    assert estimator.get_params()["seed"] is seed
    assert "k=2" in repr(estimator)


@pytest.mark.parametrize("clone", [Estimator.clone, sklearn.base.clone])
def test_a_clone_has_the_parameters_and_has_learnt_nothing(case, fitted, clone, tmp_path):
    copy = clone(fitted)
    assert copy.get_params() == fitted.get_params() == case.make().get_params()
    with pytest.raises(NotFittedError, match=f"This {case.kind.__name__} is not fitted"):
        copy.predict(*case.inputs)
    with pytest.raises(NotFittedError):
        copy.save(tmp_path / "model")


def test_a_parameter_that_is_set_later_is_used_by_the_next_fit_and_not_before(case, fitted):
    estimator = case.fit(case.make(k=0))
    before = case.output(estimator)
    assert not np.allclose(before, case.output(fitted), atol=1e-3)
    estimator.k = 2
    np.testing.assert_array_equal(case.output(estimator), before)
    np.testing.assert_array_equal(case.output(case.fit(estimator)), case.output(fitted))
    np.testing.assert_array_equal(case.output(case.fit(estimator.set_params(k=0))), before)


def test_a_bad_parameter_is_refused_however_it_is_given(case):
    estimator = case.make()
    with pytest.raises(ValueError, match=r"^k must be"):
        case.make(k=-1)
    with pytest.raises(ValueError, match=r"^k must be"):
        estimator.set_params(seed=5, k=-1)
    with pytest.raises(ValueError, match="Invalid parameter 'hops'"):
        estimator.set_params(hops=1)
    assert estimator.get_params() == case.make().get_params()
    estimator.k = -1
    with pytest.raises(ValueError, match=r"^k must be"):
        case.fit(estimator)


def test_the_score_is_higher_for_the_true_targets(case, fitted):
    assert fitted.score(*case.inputs, np.roll(case.targets, 1)) < 0.3 < 0.7 < fitted.score(*case.inputs, case.targets)


@pytest.mark.parametrize("gap", ["", None, float("nan")])
def test_a_missing_target_is_refused_and_the_last_model_kept(case, fitted, gap):
    before = case.output(fitted)
    with pytest.raises(ValueError, match="is missing for 1 "):
        case.fit(fitted, [gap, *case.targets[1:]])
    np.testing.assert_array_equal(case.output(fitted), before)


def test_a_saved_or_pickled_model_is_the_same(case, fitted, tmp_path):
    fitted.save(tmp_path / "model")
    for copy in case.kind.load(tmp_path / "model"), pickle.loads(pickle.dumps(fitted)):
        np.testing.assert_array_equal(case.output(copy), case.output(fitted))
        assert copy.get_params() == fitted.get_params()


def test_a_damaged_file_says_so(case, fitted, tmp_path):
    fitted.save(path := tmp_path / "model")
    path.write_bytes(path.read_bytes().replace(b"seed", b"seek"))
    with pytest.raises(ValueError, match="This file is damaged"):
        case.kind.load(path)


def test_fit_leaves_torchs_generator_alone(case):
    state = torch.get_rng_state()
    case.fit(case.make())
    assert torch.equal(torch.get_rng_state(), state)
