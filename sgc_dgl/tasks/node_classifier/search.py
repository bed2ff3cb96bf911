"""The order in which settings are tried: one setting at a time, each trial starting from the best so far."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from sgc_dgl.graph import Operator
from sgc_dgl.tasks.matrix import Matrix
from sgc_dgl.tasks.node_classifier.labels import Labels
from sgc_dgl.tasks.node_classifier.model import Model, Settings
from sgc_dgl.tasks.node_classifier.spaces import DIRECTIONS
from sgc_dgl.tasks.node_classifier.trials import Trial, Trials
from sgc_dgl.tasks.scaling import looks_like_counts

KS = (0, 1, 2, 4, 8, 16, 32)
ALPHAS = (0.0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7)
L2S = (1e-1, 3e-2, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 3e-6, 1e-6, 1e-7)
ROUNDS = 3


class Search:
    """One search over the settings that are not `fixed`. `report` is called after each trial."""

    def __init__(
        self,
        operator: Operator,
        matrix: Matrix,
        labels: Labels,
        fixed: dict[str, Any],
        seed: int,
        report: Callable[[], object],
    ) -> None:
        counts = looks_like_counts(matrix)
        self.options: dict[str, Sequence] = {
            "scaling": ("tfidf", "unit", "standard") if counts else ("standard", "unit", "none"),
            "k": KS,
            "alpha": ALPHAS,
            "l2": L2S,
            "normalize": (True, False),
            "reduce": (True, False) if matrix.shape[1] > DIRECTIONS else (True,),
        } | {name: (value,) for name, value in fixed.items()}
        self.rounds: int | None = fixed.get("self_training")
        self.first = Settings(**{"scaling": self.options["scaling"][0], **fixed, "self_training": 0})
        self.trials = Trials(operator, matrix, labels, self.options["k"], seed)
        self.history: dict[Settings, float] = {}
        self.report = report

    def run(self) -> tuple[Model, float]:
        """Return the best model and its validation score."""
        best = self.try_(self.first)
        for step in ("l2", "scaling", "normalize", "k", "alpha", "l2"):
            best = self.improve(best, step)
        finalists = [best]
        if best.settings.k and 0 in self.options["k"]:
            alone = self.try_(replace(self.first, k=0))
            for step in ("l2", "scaling", "normalize", "l2"):
                alone = self.improve(alone, step)
            finalists.append(alone)
        if len(self.options["reduce"]) > 1:
            finalists = [self.widen(trial) for trial in finalists]
        best = self.self_train(_best(*finalists))
        return self.trials.finish(best), best.score.accuracy

    def widen(self, reduced: Trial) -> Trial:
        """Try all the features, and if that is better, see whether they want another filter."""
        wide = self.improve(self.try_(replace(reduced.settings, reduce=False), reduced), "l2")
        if _best(reduced, wide) is reduced:
            return reduced
        return self.climb(self.climb(wide, "alpha"), "k") if wide.settings.k else wide

    def self_train(self, best: Trial) -> Trial:
        """Add rounds while they help, or as many as were asked for."""
        labels = self.trials.labels
        pointless = labels.multilabel or len(labels.train.nodes) >= len(self.trials.pupils) / 2
        for done in range(self.rounds if self.rounds is not None else 0 if pointless else ROUNDS):
            pupil = self.improve(self.try_(replace(best.settings, self_training=done + 1), best), "l2")
            if self.rounds is None and _best(best, pupil) is best:
                break
            best = pupil
        return best

    def improve(self, best: Trial, name: str) -> Trial:
        if name in ("l2", "alpha"):
            return self.climb(best, name)
        near = best
        for value in self.options[name]:
            settings = replace(best.settings, **{name: value})
            if settings not in self.history:
                best = _best(best, self.try_(settings, near))
        return best

    def climb(self, start: Trial, name: str) -> Trial:
        """Walk along an ordered setting, down and then up, for as long as it helps."""
        if name == "alpha" and not start.settings.k:
            return start
        values = self.options[name]
        at = values.index(getattr(start.settings, name))
        best = start
        for path in (values[:at][::-1], values[at + 1 :]):
            for value in path:
                settings = replace(start.settings, **{name: value})
                if settings in self.history or _best(best, trial := self.try_(settings, best)) is best:
                    break
                best = trial
            if best is not start:
                break
        return best

    def try_(self, settings: Settings, near: Trial | None = None) -> Trial:
        trial = self.trials.run(settings, near)
        self.history[settings] = trial.score.accuracy
        self.report()
        return trial


def _best(*trials: Trial) -> Trial:
    """The trial of highest merit, and the first of equals."""
    return max(trials, key=lambda trial: trial.score.merit)
