"""The order in which settings are tried: one setting at a time, each trial starting from the best so far.

Two lines are followed, one with the graph and one without, since they want different scalings and penalties. Each is
tuned on the features' leading directions and then tried at full width. The better one goes on to self-training.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from sgc_dgl.graph import Operator
from sgc_dgl.learning.matrix import Matrix
from sgc_dgl.learning.scaling import looks_like_counts
from sgc_dgl.tasks.node_classifier.labels import Labels
from sgc_dgl.tasks.node_classifier.model import Model, Settings
from sgc_dgl.tasks.node_classifier.scoring import Score
from sgc_dgl.tasks.node_classifier.spaces import DIRECTIONS
from sgc_dgl.tasks.node_classifier.trials import Trial, Trials

KS = (0, 1, 2, 4, 8, 16, 32)
ALPHAS = (0.0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.85)
COARSE_ALPHAS = (0.1, 0.5)  # Each k is tried with both: weak links help only beside much of a node's own features.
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
        self.fixed, self.report = fixed, report
        self.options: dict[str, Sequence] = {
            "scaling": ("tfidf", "unit", "standard") if looks_like_counts(matrix) else ("standard", "unit", "none"),
            "k": KS,
            "alpha": ALPHAS,
            "l2": L2S,
            "normalize": (True, False),
        } | {name: (value,) for name, value in fixed.items()}
        self.can_widen = "reduce" not in fixed and matrix.shape[1] > DIRECTIONS
        self.trials = Trials(operator, matrix, labels, self.options["k"], seed)
        self.scores: dict[Settings, Score] = {}

    def run(self) -> tuple[Model, Score]:
        first = Settings(**{"scaling": self.options["scaling"][0], **self.fixed, "self_training": 0})
        lines = [first] if "k" in self.fixed else [first, replace(first, k=0)]
        finalists = [self.tune(self.attempt(settings)) for settings in lines]
        best = self.self_train(_best(*finalists))
        return self.trials.finish(best), best.score

    def tune(self, best: Trial) -> Trial:
        best = self.climb(best, "l2")
        for name in "scaling", "normalize":
            best = self.sweep(best, ({name: value} for value in self.options[name]))
        if best.settings.k:
            alphas = self.options["alpha"] if "alpha" in self.fixed else COARSE_ALPHAS
            best = self.sweep(best, ({"k": k, "alpha": alpha} for k in self.options["k"] if k for alpha in alphas))
            best = self.climb(best, "alpha")
        best = self.climb(best, "l2")
        return self.widen(best) if self.can_widen else best

    def widen(self, reduced: Trial) -> Trial:
        """Try all the features and, if that is better, see whether they want another filter."""
        wide = self.climb(self.attempt(replace(reduced.settings, reduce=False), reduced), "l2")
        if _best(reduced, wide) is reduced:
            return reduced
        return self.climb(self.climb(wide, "alpha"), "k") if wide.settings.k else wide

    def self_train(self, best: Trial) -> Trial:
        """Add as many rounds as were asked for, or else rounds for as long as they help."""
        asked = self.fixed.get("self_training")
        for done in range(ROUNDS * self.trials.can_self_train if asked is None else asked):
            pupil = self.climb(self.attempt(replace(best.settings, self_training=done + 1), best), "l2")
            if asked is None and _best(best, pupil) is best:
                break
            best = pupil
        return best

    def sweep(self, start: Trial, changes: Iterable[dict[str, Any]]) -> Trial:
        """Try each change to `start`."""
        best = start
        for change in changes:
            if (settings := replace(start.settings, **change)) not in self.scores:
                best = _best(best, self.attempt(settings, best))
        return best

    def climb(self, start: Trial, name: str) -> Trial:
        """Walk along an ordered setting for as long as it helps: one way or, if the first step fails, the other."""
        values = self.options[name]
        at = values.index(getattr(start.settings, name))
        best = start
        for path in values[:at][::-1], values[at + 1 :]:
            for value in path:
                last, best = best, self.sweep(best, [{name: value}])
                if best is last:
                    break
            if best is not start:
                break
        return best

    def attempt(self, settings: Settings, near: Trial | None = None) -> Trial:
        trial = self.trials.run(settings, near)
        self.scores[settings] = trial.score
        self.report()
        return trial


def _best(*trials: Trial) -> Trial:
    """The trial of least error, and the first of equals."""
    return min(trials, key=lambda trial: trial.score.error)
