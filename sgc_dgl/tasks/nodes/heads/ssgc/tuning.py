"""The order in which settings are tried: one setting at a time, each trial starting from the best so far.

Two lines are followed, one with the graph and one without, since they want different scalings and penalties. Each is
tuned on the features' principal components and then tried at full width. The better one goes on to self-training.

On a large graph hops are expensive. There the line without the graph chooses the scaling and the width, and the
other adds hops only while they help.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from torch import Tensor

from sgc_dgl.learning.matrix import is_mostly_zero
from sgc_dgl.tasks.nodes.data import Problem
from sgc_dgl.tasks.nodes.heads.ssgc.formula import Formula, Settings
from sgc_dgl.tasks.nodes.heads.ssgc.spaces import COMPONENTS
from sgc_dgl.tasks.nodes.heads.ssgc.trials import Trial, Trials

ALPHAS = (0.0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.85)
COARSE_ALPHAS = (0.1, 0.5)  # Each k is tried with both: weak links help only beside much of a node's own features.
L2S = (1e-1, 3e-2, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 3e-6, 1e-6, 1e-7)
PLAIN = {"scaling": "standard", "normalize": False, "l2": 1e-5}  # What suits most tables, three steps from the start.
ROUNDS = 3
MAX_KEPT_LOGITS = 50_000  # Every trial's held-out logits are kept if they are no more than this.


class Outcome(NamedTuple):
    """What the report needs of the tuning. Logits are those of the held-out nodes, calibrated."""

    formula: Formula  # The winner, fitted on all of train.
    variances: Tensor  # (F,) the variance of its logits that each column would cause alone
    logits_by_k: dict[int, Tensor]  # of the best trial with each k
    logits_by_trial: dict[Settings, Tensor]


class Tuning:
    """One search over the settings that are not `fixed`."""

    def __init__(self, problem: Problem, fixed: Mapping[str, Any]) -> None:
        self.problem, self.fixed, matrix = problem, fixed, problem.data.matrix
        self.options: dict[str, Sequence] = {
            "scaling": ("tfidf", "unit", "standard") if is_mostly_zero(matrix) else ("standard", "unit", "none"),
            "k": problem.budget.ks,
            "alpha": ALPHAS,
            "l2": L2S,
            "normalize": (True, False),
        } | {name: (value,) for name, value in fixed.items()}
        self.can_widen = "reduce" not in fixed and matrix.shape[1] > COMPONENTS
        self.trials = Trials(problem, self.options["k"])
        self.tried: set[Settings] = set()
        self.best_by_k: dict[int, Trial] = {}
        self.logits_by_trial: dict[Settings, Tensor] = {}

    def run(self) -> Trial:
        first = Settings(**{"scaling": self.options["scaling"][0], **self.fixed, "self_training": 0})
        if "k" in self.fixed:
            return self.self_train(self.try_direction(self.tune(self.attempt(first))))
        without_graph = self.tune(self.attempt(replace(first, k=0)))
        with_graph = self.add_hops(without_graph) if self.problem.budget.is_large else self.tune(self.attempt(first))
        return self.self_train(_best(self.try_direction(with_graph), without_graph))

    def outcome(self, best: Trial) -> Outcome:
        formula = self.trials.formula(best, self.trials.refit(best))
        variances = formula.linear.weight.square().sum(0) * self.trials.space(best.settings).features().variance
        by_k = self.best_by_k | {best.settings.k: best}
        return Outcome(formula, variances, {k: by_k[k].logits for k in sorted(by_k)}, self.logits_by_trial)

    def tune(self, best: Trial) -> Trial:
        best = self.climb(best, "l2")
        if self.problem.data.matrix.shape[1] <= COMPONENTS:
            best = self.sweep(best, [{name: self.fixed.get(name, value) for name, value in PLAIN.items()}])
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
        if "directed" in self.fixed or not undirected.settings.k or self.problem.data.graph.is_symmetric:
            return undirected
        directed = self.attempt(replace(undirected.settings, directed=True))
        if not self.problem.budget.is_large and directed.settings.reduce:
            directed = self.sweep(directed, self.filters(self.options["k"][:4]))
        if _best(undirected, directed) is undirected:
            return undirected
        return directed if self.problem.budget.is_large else self.tune(directed)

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
        if trial.logits.numel() <= MAX_KEPT_LOGITS:
            self.logits_by_trial[settings] = trial.logits
        self.problem.tick()
        return trial


def _best(*trials: Trial) -> Trial:
    """The trial of least error, and the first of equals."""
    return min(trials, key=lambda trial: trial.error)
