"""The order in which settings are tried: one setting at a time, each trial starting from the best so far.

Two lines are followed, one with the graph and one without, since they want different scalings and penalties. Each is
tuned on the features' leading directions and then tried at full width. The better one goes on to self-training.

On a large graph hops are dear. There the line without the graph chooses the scaling and the width, and the other adds
hops only while they help.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from torch import Tensor

from sgc_dgl.learning.folds import Fold
from sgc_dgl.learning.scaling import looks_like_counts
from sgc_dgl.tasks.nodes.features import Inputs
from sgc_dgl.tasks.nodes.labels import Labels
from sgc_dgl.tasks.nodes.linear.model import LinearModel, Settings
from sgc_dgl.tasks.nodes.linear.spaces import DIRECTIONS
from sgc_dgl.tasks.nodes.linear.trials import Trial, Trials

KS = (0, 1, 2, 4, 8, 16, 32)
LARGE_GRAPH_KS = (0, 1, 2, 4, 8)
ALPHAS = (0.0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.85)
COARSE_ALPHAS = (0.1, 0.5)  # Each k is tried with both: weak links help only beside much of a node's own features.
L2S = (1e-1, 3e-2, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 3e-6, 1e-6, 1e-7)
ROUNDS = 3
MAX_KEPT_SCORES = 50_000  # Every trial's held-out scores are kept if they are no more than this.


class LinearResult(NamedTuple):
    """The winner, and the calibrated (C, n) scores that it and others gave the held-out nodes."""

    model: LinearModel
    importances: Tensor  # (F,)
    val_scores: Tensor
    val_scores_by_k: dict[int, Tensor]  # of the best trial with each k
    val_scores_by_trial: dict[Settings, Tensor]


class LinearSearch:
    """One search over the settings that are not `fixed`. `tick` is called after each trial."""

    def __init__(
        self,
        inputs: Inputs,
        labels: Labels,
        folds: Sequence[Fold],
        fixed: Mapping[str, Any],
        seed: int,
        tick: Callable[[], object],
    ) -> None:
        self.inputs, self.fixed, self.tick = inputs, fixed, tick
        is_counts = looks_like_counts(inputs.matrix)
        self.options: dict[str, Sequence] = {
            "scaling": ("tfidf", "unit", "standard") if is_counts else ("standard", "unit", "none"),
            "k": LARGE_GRAPH_KS if inputs.is_large else KS,
            "alpha": ALPHAS,
            "l2": L2S,
            "normalize": (True, False),
        } | {name: (value,) for name, value in fixed.items()}
        self.can_widen = "reduce" not in fixed and inputs.matrix.shape[1] > DIRECTIONS
        self.trials = Trials(inputs, labels, folds, self.options["k"], seed)
        self.tried: set[Settings] = set()
        self.best_by_k: dict[int, Trial] = {}
        self.val_scores_by_trial: dict[Settings, Tensor] = {}

    def run(self) -> LinearResult:
        first = Settings(**{"scaling": self.options["scaling"][0], **self.fixed, "self_training": 0})
        if "k" in self.fixed:
            best = self.try_direction(self.tune(self.attempt(first)))
        else:
            without_graph = self.tune(self.attempt(replace(first, k=0)))
            with_graph = self.add_hops(without_graph) if self.inputs.is_large else self.tune(self.attempt(first))
            best = _best(self.try_direction(with_graph), without_graph)
        best = self.self_train(best)

        self.best_by_k[best.settings.k] = best
        by_k = {k: self.best_by_k[k].val_scores for k in sorted(self.best_by_k)}
        model = self.trials.finish(best)
        return LinearResult(model, self.trials.importances(model), best.val_scores, by_k, self.val_scores_by_trial)

    def tune(self, best: Trial) -> Trial:
        best = self.climb(best, "l2")
        for name in "scaling", "normalize":
            best = self.sweep(best, ({name: value} for value in self.options[name]))
        if best.settings.k:
            best = self.climb(self.sweep(best, self.filters(self.options["k"])), "alpha")
        best = self.climb(best, "l2")
        return self.widen(best) if self.can_widen else best

    def add_hops(self, without_graph: Trial) -> Trial:
        """Tune the graph's line with few hops, given what the other line found."""
        settings = replace(without_graph.settings, k=1, reduce=self.fixed.get("reduce", True))
        best = self.sweep(self.attempt(settings), self.filters([1]))
        for k in self.options["k"][2:]:
            last, best = best, self.sweep(best, self.filters([k]))
            if best is last:
                break
        best = self.climb(self.climb(best, "alpha"), "l2")
        if best.settings.reduce and not without_graph.settings.reduce:
            best = _best(best, self.attempt(replace(best.settings, reduce=False), best))
        return best

    def widen(self, reduced: Trial) -> Trial:
        """Try all the features and, if that is better, see whether they want another filter."""
        wide = self.climb(self.attempt(replace(reduced.settings, reduce=False), reduced), "l2")
        if _best(reduced, wide) is reduced:
            return reduced
        return self.climb(self.climb(wide, "alpha"), "k") if wide.settings.k else wide

    def try_direction(self, undirected: Trial) -> Trial:
        """Where some edges have no reverse, see whether features should flow only along them."""
        if "directed" in self.fixed or not undirected.settings.k or self.inputs.links.is_symmetric:
            return undirected
        directed = self.attempt(replace(undirected.settings, directed=True))
        if not self.inputs.is_large and directed.settings.reduce:
            directed = self.sweep(directed, self.filters(self.options["k"][:4]))
        if _best(undirected, directed) is undirected:
            return undirected
        return directed if self.inputs.is_large else self.tune(directed)

    def self_train(self, best: Trial) -> Trial:
        """Add as many rounds as were asked for, or else rounds for as long as they help."""
        asked = self.fixed.get("self_training")
        most_rounds = ROUNDS if self.trials.can_self_train else 0
        for done in range(most_rounds if asked is None else asked):
            taught = self.climb(self.attempt(replace(best.settings, self_training=done + 1), best), "l2")
            if asked is None and _best(best, taught) is best:
                break
            best = taught
        return best

    def filters(self, ks: Iterable[int]) -> list[dict[str, Any]]:
        alphas = self.options["alpha"] if "alpha" in self.fixed else COARSE_ALPHAS
        return [{"k": k, "alpha": alpha} for k in ks if k for alpha in alphas]

    def sweep(self, start: Trial, changes: Iterable[dict[str, Any]]) -> Trial:
        """Try each change to `start`."""
        best = start
        for change in changes:
            settings = replace(start.settings, **change)
            if settings not in self.tried:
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
        self.tried.add(settings)
        self.best_by_k[settings.k] = _best(self.best_by_k.get(settings.k, trial), trial)
        if trial.val_scores.numel() <= MAX_KEPT_SCORES:
            self.val_scores_by_trial[settings] = trial.val_scores
        self.tick()
        return trial


def _best(*trials: Trial) -> Trial:
    """The trial of least error, and the first of equals."""
    return min(trials, key=lambda trial: trial.calibration.error)
