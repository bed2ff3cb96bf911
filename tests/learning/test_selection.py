"""Metrics, calibration and blends."""

import math

import numpy as np
import pytest
import torch
from sklearn import metrics as reference

from sgc_dgl.learning import metrics
from sgc_dgl.learning.folds import Labels
from sgc_dgl.learning.objective import Objective
from sgc_dgl.learning.selection import calibrate, is_clearly_better, select_blend


def held_out(targets, objective=Objective.REGRESSION):
    return Labels(objective, torch.arange(targets.shape[1]), targets, torch.ones(1, targets.shape[1]))


def noise(seed, *shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


def test_independent_errors_are_averaged_and_a_useless_model_is_left_out():
    truth, *errors = noise(0, 4, 1, 2000)
    scores = {"useless": errors[0], "one": truth + errors[1] / 2, "other": truth + errors[2] / 2}
    blend = select_blend(scores, held_out(truth), "r2")
    assert blend.shares == {"one": pytest.approx(0.5, abs=0.06), "other": pytest.approx(0.5, abs=0.06)}


def test_modest_logits_are_sharpened():
    logits = 2 * noise(0, 3, 4000)
    drawn = torch.multinomial(logits.softmax(0).T, 1, generator=torch.Generator().manual_seed(0))[:, 0]
    assert calibrate(logits / 10, held_out(torch.eye(3)[:, drawn], Objective.MULTICLASS)).gain == pytest.approx(
        10, rel=0.25
    )


def test_a_lead_is_clear_only_beyond_chance():
    def is_clear(seed, size):
        truth, first, second = noise(seed, 3, 1, 300)
        return is_clearly_better(truth + size * first, truth + second, held_out(truth))

    assert np.mean([is_clear(seed, 1.0) for seed in range(100)]) < 0.15
    assert all(is_clear(seed, 0.7) for seed in range(10))


def test_rankings_of_many_classes_and_of_a_rare_first_class():
    chances = noise(0, 200, 3).softmax(1).double().numpy()
    truth = np.arange(200) % 3
    assert metrics.score("auc", truth, chances) == pytest.approx(
        reference.roc_auc_score(truth, chances, multi_class="ovr")
    )
    expected = reference.average_precision_score(truth == 0, chances[:, 0])
    assert metrics.score("average_precision", truth.clip(max=1), chances[:, :2]) == expected


@pytest.mark.parametrize(("metric", "truth"), [("auc", [1, 1]), ("accuracy", []), ("r2", [0.5])])
def test_an_undefined_score_is_nan(metric, truth):
    assert math.isnan(metrics.score(metric, np.array(truth), np.ones((len(truth), 2))))
