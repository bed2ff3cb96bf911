"""Fitting one setting on every fold, and scoring it on the nodes held out."""

from collections.abc import Collection
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sgc_dgl import filters
from sgc_dgl.learning.folds import Labels
from sgc_dgl.learning.objective import Objective
from sgc_dgl.learning.scaling import Scaled, Scaling
from sgc_dgl.learning.selection import Calibration, calibrate
from sgc_dgl.learning.solver import Linear, fit_linear
from sgc_dgl.propagation import propagate
from sgc_dgl.tasks.nodes.data import Problem
from sgc_dgl.tasks.nodes.heads.ssgc.formula import Formula, Settings
from sgc_dgl.tasks.nodes.heads.ssgc.spaces import Space

MAX_PSEUDO_LABELS = 4000
SMOOTHING_HOPS = 8
CONFIDENCE_POWER = 4  # A pseudo-label that is 70% sure weighs a quarter of a certain one,
LABEL_WEIGHT = 3  # which weighs a third of a real label.


class Trial(NamedTuple):
    settings: Settings
    training_sets: list[Labels]  # What each fold learnt from,
    fits: list[Linear]  # and what it learnt.
    calibration: Calibration
    logits: Tensor  # (C, n), calibrated
    error: float
    teacher: "Trial | None"  # The trial whose predictions were part of the training sets.


class Trials:
    """Runs trials on one graph."""

    def __init__(self, problem: Problem, ks: Collection[int]) -> None:
        self.problem, (graph, matrix), train = problem, (problem.data.graph, problem.data.matrix), problem.train
        self.trains = [fold.train.at_most(problem.budget.max_compared) for fold in problem.folds]
        sample = np.random.RandomState(problem.seed).permutation(graph.num_nodes)[:MAX_PSEUDO_LABELS]
        self.sample = train.nodes.new_tensor(np.sort(sample))  # The nodes that self-training may label.
        self.can_self_train = train.objective is Objective.MULTICLASS and train.size < len(self.sample) / 2

        watched = torch.cat([self.sample, problem.val.nodes, *(each.nodes for each in self.trains)]).unique()
        scaling = cache(lambda name: Scaling.fit(name, matrix))
        scaled = lru_cache(1)(lambda name: Scaled(matrix, scaling(name), graph.device))

        @cache
        def space(name: str, directed: bool) -> Space:
            return Space(graph.operator(directed), partial(scaled, name), watched, ks, problem.seed)

        self._space = space

    def space(self, settings: Settings) -> Space:
        return self._space(settings.scaling, settings.directed)

    def run(self, settings: Settings, near: Trial | None = None) -> Trial:
        """Fit and score `settings`, starting from the weights of the trial `near`.

        With one more round of self-training than `near`, it learns from that trial's predictions.
        """
        if near is None:
            teacher, training_sets = None, self.trains
        elif settings.self_training > near.settings.self_training:
            pairs = zip(near.fits, self.trains, strict=True)
            teacher, training_sets = near, [self._with_pseudo_labels(near, fit, train) for fit, train in pairs]
        else:
            teacher, training_sets = near.teacher, near.training_sets

        fits, by_fold = [], []
        for place, (fold, training_set) in enumerate(zip(self.problem.folds, training_sets, strict=True)):
            fits.append(self._fit(settings, training_set, self._start(settings, near, place)))
            by_fold.append(fits[-1].logits(self.space(settings).design(settings, fold.val.nodes)))
        calibration = calibrate(torch.cat(by_fold, 1), self.problem.val, training_sets[0])
        logits = calibration.apply(torch.cat(by_fold, 1))
        return Trial(settings, training_sets, fits, calibration, logits, self.problem.val.error(logits), teacher)

    def formula(self, trial: Trial, fit: Linear) -> Formula:
        calibrated = Linear(fit.weight * trial.calibration.gain, trial.calibration.apply(fit.bias))
        return self.space(trial.settings).formula(trial.settings, calibrated)

    def refit(self, trial: Trial) -> Linear:
        """The weights of `trial` from all of train."""
        train = self.problem.train
        if train.size == self.trains[0].size:
            return trial.fits[0]
        if trial.teacher is not None:
            train = self._with_pseudo_labels(trial.teacher, self.refit(trial.teacher), train)
        return self._fit(trial.settings, train, trial.fits[0])

    def _fit(self, settings: Settings, train: Labels, start: Linear | None) -> Linear:
        return fit_linear(self.space(settings).design(settings, train.nodes), train.loss(), settings.l2, start=start)

    def _start(self, settings: Settings, near: Trial | None, fold: int) -> Linear | None:
        if near is None or self.space(near.settings) is not self.space(settings):
            return None
        if settings.reduce:
            return near.fits[fold] if near.settings.reduce else None
        return self.space(settings).widen(near.settings, near.fits[fold])

    def _with_pseudo_labels(self, teacher: Trial, fit: Linear, train: Labels) -> Labels:
        """Add other nodes to `train`, labelled by the teacher's smoothed predictions and weighted by its confidence."""
        space = self.space(teacher.settings)
        probabilities = self.formula(teacher, fit).logits(space.operator, space.features()).softmax(0)
        probabilities[:, train.nodes] = train.targets
        unlabelled = self.sample[~torch.isin(self.sample, train.nodes)]
        smoothing = filters.appnp(min(teacher.settings.k, SMOOTHING_HOPS))
        smooth = propagate(space.operator, probabilities.T.contiguous(), smoothing, nodes=unlabelled)
        confidence, classes = torch.nn.functional.normalize(smooth, p=1).max(1)
        targets = probabilities.new_zeros(len(probabilities), len(unlabelled)).scatter_(0, classes[None], 1.0)
        class_weights = (train.targets * train.weights).sum(1) / train.targets.sum(1).clamp_min(1)
        weights = confidence**CONFIDENCE_POWER * class_weights[classes] / LABEL_WEIGHT
        return Labels.join([train, Labels(train.objective, unlabelled, targets, weights[None])])
