"""Logistic or ridge regression on concatenated hops."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from sgc_dgl.learning.scaling import Standardization
from sgc_dgl.learning.selection import calibrated_error
from sgc_dgl.learning.solver import Design, Linear, fit_linear
from sgc_dgl.tasks.nodes.data import Problem
from sgc_dgl.tasks.nodes.heads.base import UNFITTED
from sgc_dgl.tasks.nodes.heads.table import Examples, TableHead

L2S = (1e-1, 2e-2, 4e-3, 1e-3, 2e-4, 4e-5, 1e-5, 1e-6)


@dataclass(eq=False)
class LinearOnHops(TableHead):
    key: ClassVar[str] = "linear"
    standardization: Standardization = UNFITTED
    linear: Linear = UNFITTED
    l2: float = L2S[0]

    def max_rows(self, problem: Problem) -> int:
        return problem.budget.max_compared

    def tune(self, problem: Problem, trains: Sequence[Examples], vals: Sequence[Examples]) -> Tensor:
        """Lower the penalty for as long as that helps."""
        self.standardization = Standardization.fit(trains[0].rows)
        starts: Sequence[Linear | None] = [None] * len(trains)
        least_error = torch.inf
        for l2 in L2S:
            starts = fits = [self._solve(train, l2, start) for train, start in zip(trains, starts, strict=True)]
            logits = torch.cat([fit.logits(self._design(val.rows)) for fit, val in zip(fits, vals, strict=True)], 1)
            error = calibrated_error(logits, problem.val)
            if error > least_error:
                break
            least_error, best_logits, self.l2, self.linear = error, logits, l2, fits[0]
        return best_logits

    def learn(self, problem: Problem, train: Examples) -> None:
        self.linear = self._solve(train, self.l2, self.linear)

    def logits(self, rows: Tensor) -> Tensor:
        return Linear(*(part.to(rows.device) for part in self.linear)).logits(self._design(rows))

    def _solve(self, train: Examples, l2: float, start: Linear | None) -> Linear:
        """The penalty is relative to a row's squared length, which is its width."""
        return fit_linear(self._design(train.rows), train.labels.loss(), l2 * train.rows.shape[1], start=start)

    def _design(self, rows: Tensor) -> Design:
        return Design.dense(self.standardization.apply(rows))
