"""Fitting one setting on every fold, and scoring it on the nodes held out."""

from collections.abc import Collection
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np
import torch

from sgc_dgl import filters
from sgc_dgl.graph import Operator
from sgc_dgl.learning.linear import Linear, fit_logistic
from sgc_dgl.learning.matrix import Matrix
from sgc_dgl.learning.scaling import Scaled, Scaling
from sgc_dgl.propagation import propagate
from sgc_dgl.tasks.node_classifier.labels import Labelled, Labels
from sgc_dgl.tasks.node_classifier.model import Model, Settings
from sgc_dgl.tasks.node_classifier.scoring import Score, score
from sgc_dgl.tasks.node_classifier.spaces import Space

PUPILS = 4000  # Self-training labels at most this many nodes.
SMOOTHING_HOPS = 8
CONFIDENCE_POWER = 4  # A guess that is 70% sure weighs a quarter of a certain one,
LABEL_WEIGHT = 3  # which weighs a third of a real label.


class Trial(NamedTuple):
    settings: Settings
    lessons: list[Labelled]  # What each fold learnt from,
    fits: list[Linear]  # and what it learnt.
    score: Score
    teacher: "Trial | None"  # The trial whose predictions were part of the lessons.


class Trials:
    """Runs trials on one graph."""

    def __init__(self, operator: Operator, matrix: Matrix, labels: Labels, ks: Collection[int], seed: int) -> None:
        random = np.random.RandomState(seed)
        self.operator, self.labels = operator, labels
        self.folds = labels.folds(random)
        self.val = Labelled.join(*(fold.val for fold in self.folds))
        self.pupils = self.val.nodes.new_tensor(np.sort(random.permutation(operator.num_nodes)[:PUPILS]))
        self.can_self_train = not labels.multilabel and len(labels.train.nodes) < len(self.pupils) / 2
        watched = torch.cat([self.pupils, self.val.nodes, *(fold.train.nodes for fold in self.folds)]).unique()
        scaling = cache(lambda name: Scaling.fit(name, matrix))
        scaled = lru_cache(1)(lambda name: Scaled(matrix, scaling(name), watched.device))
        self.space = cache(lambda name: Space(operator, partial(scaled, name), watched, ks, seed))

    def run(self, settings: Settings, near: Trial | None = None) -> Trial:
        """Fit and score `settings`, starting from the weights of the trial `near`.

        With one more round of self-training than `near`, it learns from that trial's predictions.
        """
        if near is None:
            teacher, lessons = None, [fold.train for fold in self.folds]
        elif settings.self_training > near.settings.self_training:
            teacher = near
            lessons = [self._teach(near, fit, fold.train) for fit, fold in zip(near.fits, self.folds, strict=True)]
        else:
            teacher, lessons = near.teacher, near.lessons
        space = self.space(settings.scaling)
        fits = [self._fit(settings, lesson, self._start(settings, near, i)) for i, lesson in enumerate(lessons)]
        logits = [
            fit.logits(space.design(settings, fold.val.nodes)) for fit, fold in zip(fits, self.folds, strict=True)
        ]
        result = score(torch.cat(logits, 1), self.val, lessons[0], self.labels.multilabel)
        return Trial(settings, lessons, fits, result, teacher)

    def finish(self, trial: Trial) -> Model:
        """The model that `trial` stands for, fitted on all of train if its fold was not."""
        return self._model(trial, self._refit(trial))

    def _refit(self, trial: Trial) -> Linear:
        lesson = self.labels.train
        if len(lesson.nodes) == len(self.folds[0].train.nodes):
            return trial.fits[0]
        if trial.teacher is not None:
            lesson = self._teach(trial.teacher, self._refit(trial.teacher), lesson)
        return self._fit(trial.settings, lesson, trial.fits[0])

    def _fit(self, settings: Settings, lesson: Labelled, start: Linear | None) -> Linear:
        design = self.space(settings.scaling).design(settings, lesson.nodes)
        multilabel = self.labels.multilabel
        return fit_logistic(design, lesson.targets, lesson.weights, settings.l2, start=start, multilabel=multilabel)

    def _start(self, settings: Settings, near: Trial | None, fold: int) -> Linear | None:
        if near is None or near.settings.scaling != settings.scaling or settings.reduce > near.settings.reduce:
            return None
        fit = near.fits[fold]
        return fit if settings.reduce else self.space(settings.scaling).widen(near.settings, fit)

    def _model(self, trial: Trial, fit: Linear) -> Model:
        return self.space(trial.settings.scaling).model(trial.settings, trial.score.calibrate(fit))

    def _teach(self, teacher: Trial, fit: Linear, train: Labelled) -> Labelled:
        """Add other nodes to `train`, labelled by the teacher's smoothed predictions and weighted by its confidence."""
        features = self.space(teacher.settings.scaling).features()
        chances = self._model(teacher, fit).logits(self.operator, features).softmax(0)
        chances[:, train.nodes] = train.targets
        pupils = self.pupils[~torch.isin(self.pupils, train.nodes)]
        smoothing = filters.appnp(min(teacher.settings.k, SMOOTHING_HOPS))
        smooth = propagate(self.operator, chances.T.contiguous(), smoothing, nodes=pupils)
        confidence, guesses = torch.nn.functional.normalize(smooth, p=1).max(1)
        targets = chances.new_zeros(len(chances), len(pupils)).scatter_(0, guesses[None], 1.0)
        weights = confidence**CONFIDENCE_POWER * self.labels.class_weights[guesses] / LABEL_WEIGHT
        return Labelled.join(train, Labelled(pupils, targets, weights[None]))
