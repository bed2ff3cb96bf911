"""The linear SSGC model: logistic or ridge regression on one smoothed sum of hops.

formula   the settings, and the fitted formula that they lead to
tuning    the order in which settings are tried
trials    fitting one setting, and self-training
spaces    the features that a setting gives, with the work shared between settings
"""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from torch import Tensor

from sgc_dgl.learning.folds import Labels
from sgc_dgl.learning.scaling import Scaled
from sgc_dgl.tasks.nodes.data import Inputs, NodeData, Problem
from sgc_dgl.tasks.nodes.heads.base import UNFITTED, Head
from sgc_dgl.tasks.nodes.heads.ssgc.formula import Formula
from sgc_dgl.tasks.nodes.heads.ssgc.tuning import Tuning


@dataclass(eq=False)
class LinearSSGC(Head):
    """`fixed` holds the settings that are not searched."""

    key: ClassVar[str] = "linear SSGC"
    inputs = Inputs.HOPS
    fixed: dict[str, Any] = field(default_factory=dict)
    formula: Formula = UNFITTED

    def fit(self, problem: Problem) -> Tensor:
        """The trials hold hops of the whole graph. So the final model is fitted at once, and they are freed."""
        tuning = Tuning(problem, self.fixed)
        best = tuning.run()
        self.formula = tuning.trials.formula(best, best.fits[0])
        problem.shared[self.key] = tuning.outcome(best)
        return best.logits

    def refit(self, problem: Problem) -> None:
        self.formula = problem.shared[self.key].formula

    def decision_function(self, data: NodeData, known: Labels | None) -> Tensor:
        logits = self.formula.logits(*self._arguments(data))
        return logits[:, data.nodes]

    def embed(self, data: NodeData) -> Tensor:
        return self.formula.embed(*self._arguments(data))

    def _arguments(self, data: NodeData) -> tuple[Any, Scaled]:
        settings, graph = self.formula.settings, data.graph
        operator = graph.operator(settings.directed or not settings.k)
        return operator, Scaled(data.matrix, self.formula.scaling, graph.device)
