"""Fitting one setting on every fold, and scoring it on the nodes held out."""

from collections.abc import Collection, Sequence
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sgc_dgl import filters
from sgc_dgl.learning.calibration import Calibration, calibrate
from sgc_dgl.learning.folds import Fold, Labelled
from sgc_dgl.learning.objective import Objective
from sgc_dgl.learning.scaling import Scaled, Scaling
from sgc_dgl.learning.solver import Linear, fit_linear
from sgc_dgl.propagation import propagate
from sgc_dgl.tasks.nodes.features import Inputs
from sgc_dgl.tasks.nodes.labels import Labels
from sgc_dgl.tasks.nodes.linear.model import LinearModel, Settings
from sgc_dgl.tasks.nodes.linear.spaces import Space

MAX_TRAIN = 20_000  # Settings are compared on at most this many training nodes. The winner then learns from all.
MAX_GUESSED = 4000  # Self-training labels at most this many nodes.
SMOOTHING_HOPS = 8
CONFIDENCE_POWER = 4  # A guess that is 70% sure weighs a quarter of a certain one,
LABEL_WEIGHT = 3  # which weighs a third of a real label.


class Trial(NamedTuple):
    settings: Settings
    training_sets: list[Labelled]  # What each fold learnt from,
    fits: list[Linear]  # and what it learnt.
    val_scores: Tensor  # (C, n), calibrated
    calibration: Calibration
    teacher: "Trial | None"  # The trial whose predictions were part of the training sets.


class Trials:
    """Runs trials on one graph."""

    def __init__(self, inputs: Inputs, labels: Labels, folds: Sequence[Fold], ks: Collection[int], seed: int) -> None:
        random = np.random.RandomState(seed)
        self.labels = labels
        self.folds = [Fold(fold.train.at_most(MAX_TRAIN, random), fold.val) for fold in folds]
        self.val = Labelled.join(*(fold.val for fold in folds))
        self.guessed = self.val.nodes.new_tensor(np.sort(random.permutation(inputs.links.num_nodes)[:MAX_GUESSED]))
        self.can_self_train = labels.objective is Objective.MULTICLASS and labels.train.size < len(self.guessed) / 2

        watched = torch.cat([self.guessed, self.val.nodes, *(fold.train.nodes for fold in self.folds)]).unique()
        scaling = cache(lambda name: Scaling.fit(name, inputs.matrix))
        scaled = lru_cache(1)(lambda name: Scaled(inputs.matrix, scaling(name), inputs.device))

        @cache
        def space(name: str, directed: bool) -> Space:
            return Space(inputs.links.operator(directed), partial(scaled, name), watched, ks, seed)

        self._space = space

    def space(self, settings: Settings) -> Space:
        return self._space(settings.scaling, settings.directed)

    def run(self, settings: Settings, near: Trial | None = None) -> Trial:
        """Fit and score `settings`, starting from the weights of the trial `near`.

        With one more round of self-training than `near`, it learns from that trial's predictions.
        """
        if near is None:
            teacher, training_sets = None, [fold.train for fold in self.folds]
        elif settings.self_training > near.settings.self_training:
            pairs = zip(near.fits, self.folds, strict=True)
            teacher, training_sets = near, [self._with_guesses(near, fit, fold.train) for fit, fold in pairs]
        else:
            teacher, training_sets = near.teacher, near.training_sets

        fits, scores = [], []
        for place, (fold, training_set) in enumerate(zip(self.folds, training_sets, strict=True)):
            fits.append(self._fit(settings, training_set, self._start(settings, near, place)))
            scores.append(fits[-1].logits(self.space(settings).design(settings, fold.val.nodes)))
        val_scores = torch.cat(scores, 1)
        calibration = calibrate(val_scores, self.val, self.labels.objective, training_sets[0])
        return Trial(settings, training_sets, fits, calibration.apply(val_scores), calibration, teacher)

    def finish(self, trial: Trial) -> LinearModel:
        """The model that `trial` stands for, fitted on all of train if its fold was not."""
        return self._model(trial, self._refit(trial))

    def importances(self, model: LinearModel) -> Tensor:
        """(F,) the variance of the scores that each column would cause alone."""
        return model.linear.weight.square().sum(0) * self.space(model.settings).features().variance

    def _refit(self, trial: Trial) -> Linear:
        train = self.labels.train
        if train.size == self.folds[0].train.size:
            return trial.fits[0]
        if trial.teacher is not None:
            train = self._with_guesses(trial.teacher, self._refit(trial.teacher), train)
        return self._fit(trial.settings, train, trial.fits[0])

    def _fit(self, settings: Settings, train: Labelled, start: Linear | None) -> Linear:
        design = self.space(settings).design(settings, train.nodes)
        return fit_linear(design, self.labels.objective.loss(train.targets, train.weights), settings.l2, start=start)

    def _start(self, settings: Settings, near: Trial | None, fold: int) -> Linear | None:
        if near is None or self.space(near.settings) is not self.space(settings):
            return None
        if settings.reduce:
            return near.fits[fold] if near.settings.reduce else None
        return self.space(settings).widen(near.settings, near.fits[fold])

    def _model(self, trial: Trial, fit: Linear) -> LinearModel:
        calibrated = Linear(fit.weight * trial.calibration.gain, trial.calibration.apply(fit.bias))
        return self.space(trial.settings).model(trial.settings, calibrated)

    def _with_guesses(self, teacher: Trial, fit: Linear, train: Labelled) -> Labelled:
        """Add other nodes to `train`, labelled by the teacher's smoothed predictions and weighted by its confidence."""
        space = self.space(teacher.settings)
        chances = self._model(teacher, fit).scores_from(space.operator, space.features()).softmax(0)
        chances[:, train.nodes] = train.targets
        unlabelled = self.guessed[~torch.isin(self.guessed, train.nodes)]
        smoothing = filters.appnp(min(teacher.settings.k, SMOOTHING_HOPS))
        smooth = propagate(space.operator, chances.T.contiguous(), smoothing, nodes=unlabelled)
        confidence, guesses = torch.nn.functional.normalize(smooth, p=1).max(1)
        targets = chances.new_zeros(len(chances), len(unlabelled)).scatter_(0, guesses[None], 1.0)
        weights = confidence**CONFIDENCE_POWER * self.labels.class_weights[guesses] / LABEL_WEIGHT
        return Labelled.join(train, Labelled(unlabelled, targets, weights[None]))
