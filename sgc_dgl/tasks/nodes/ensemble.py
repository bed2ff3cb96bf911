"""The heads that a search kept, and how their scores are blended with and without known labels."""

from typing import NamedTuple

from torch import Tensor

from sgc_dgl.learning.blending import Blend
from sgc_dgl.learning.calibration import Calibration
from sgc_dgl.learning.folds import Labelled
from sgc_dgl.tasks.nodes.features import Inputs
from sgc_dgl.tasks.nodes.heads.evidence import Evidence, Head, Plan
from sgc_dgl.tasks.nodes.linear.model import LinearModel

LINEAR = "linear SSGC"


class Member(NamedTuple):
    head: Head
    calibration: Calibration


class Ensemble(NamedTuple):
    linear: LinearModel
    plan: Plan | None
    members: dict[str, Member]
    without_labels: Blend
    with_labels: Blend

    @classmethod
    def of_linear(cls, linear: LinearModel) -> "Ensemble":
        return cls(linear, None, {}, Blend({LINEAR: 1.0}), Blend({LINEAR: 1.0}))

    def scores(self, inputs: Inputs, known: Labelled | None) -> Tensor:
        """The (C, N) scores of every node."""
        blend = self.without_labels if known is None else self.with_labels
        evidence = None if self.plan is None else Evidence(inputs, self.plan, known)

        def scores_of(name: str) -> Tensor:
            if name == LINEAR or evidence is None:
                return self.linear.scores(inputs)
            head, calibration = self.members[name]
            return calibration.apply(head.scores(evidence))

        # The linear model goes first, so that its copies of the features are gone before the tables are built.
        linear_first = sorted(blend.shares.items(), key=lambda pair: pair[0] != LINEAR)
        return blend._replace(shares=dict(linear_first)).apply(scores_of)
