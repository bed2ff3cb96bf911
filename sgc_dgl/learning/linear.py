"""Logistic or ridge regression on rows of features, with the penalty that does best on held-out nodes."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from sgc_dgl.learning.calibration import calibrate
from sgc_dgl.learning.folds import Examples, Split, Tuned, held_out
from sgc_dgl.learning.objective import Objective
from sgc_dgl.learning.solver import Design, Linear, fit_linear

L2S = (1e-1, 2e-2, 4e-3, 1e-3, 2e-4, 4e-5, 1e-5, 1e-6)
LARGEST = 8  # deviations
MAX_COMPARED = 20_000  # Penalties are compared on at most this many rows.


class Standardization(NamedTuple):
    """What gives columns mean 0 and deviation 1. One that hardly varied in `fit` may vary later, so it is capped."""

    mean: Tensor
    factor: Tensor

    @classmethod
    def fit(cls, rows: Tensor) -> "Standardization":
        deviation, mean = torch.std_mean(rows.float(), 0, correction=0)
        return cls(mean, 1 / deviation.clamp_min(0.01))

    def apply(self, rows: Tensor) -> Tensor:
        return (rows - self.mean.to(rows.device)).mul_(self.factor.to(rows.device)).clamp_(-LARGEST, LARGEST)


class LinearPredictor(NamedTuple):
    standardization: Standardization
    linear: Linear

    def scores(self, rows: Tensor) -> Tensor:
        weight, bias = (part.to(rows.device) for part in self.linear)
        return weight @ self.standardization.apply(rows).T + bias


def tune_linear(splits: Sequence[Split], objective: Objective, seed: int) -> Tuned:
    """Lower the penalty for as long as that helps. The method has no use for `seed`."""
    val = held_out(splits)
    standardization = Standardization.fit(splits[0].train.rows)
    width = len(standardization.factor)  # A row's squared length, which the penalty is relative to.

    def fit(examples: Examples, l2: float, start: Linear | None) -> Linear:
        design = Design.dense(standardization.apply(examples.rows))
        return fit_linear(
            design, objective.loss(examples.labelled.targets, examples.labelled.weights), l2 * width, start=start
        )

    samples = [_thinned(split.train) for split in splits]
    starts: Sequence[Linear | None] = [None] * len(splits)
    least_error = torch.inf
    for l2 in L2S:
        starts = fits = [fit(sample, l2, start) for sample, start in zip(samples, starts, strict=True)]
        predictors = [LinearPredictor(standardization, linear) for linear in fits]
        scores = torch.cat([each.scores(split.val.rows) for each, split in zip(predictors, splits, strict=True)], 1)
        error = calibrate(scores, val, objective).error
        if error > least_error:
            break
        least_error, best_l2, best, best_scores = error, l2, predictors[0], scores

    def finish(examples: Examples) -> LinearPredictor:
        if len(examples.rows) == len(samples[0].rows):
            return best
        return best._replace(linear=fit(examples, best_l2, best.linear))

    return Tuned(best_scores, best.linear.weight.square().sum(0), finish)


def _thinned(examples: Examples) -> Examples:
    if len(examples.rows) <= MAX_COMPARED:
        return examples
    positions = torch.linspace(0, len(examples.rows) - 1, MAX_COMPARED, dtype=torch.float64).long()
    return Examples(examples.rows[positions], examples.labelled.take(positions))
