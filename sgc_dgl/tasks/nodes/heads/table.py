"""What the learners on the table of concatenated hops share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from sgc_dgl.learning.folds import Labels
from sgc_dgl.tasks.nodes.data import Inputs, NodeData, Problem
from sgc_dgl.tasks.nodes.heads.base import Head

_ROWS_AT_ONCE = 2**17


class Examples(NamedTuple):
    rows: Tensor  # (n, F), in half precision
    labels: Labels


@dataclass(eq=False)
class TableHead(Head):
    """A learner of rows. A subclass sees only `Examples`."""

    inputs: Inputs

    @property
    def title(self) -> str:
        return f"{self.key} on {self.inputs.value}"

    def applies(self, problem: Problem) -> bool:
        if self.inputs is Inputs.STRUCTURE and problem.budget.is_large:
            return False
        return self.inputs is Inputs.OWN or problem.budget.max_hops > 0

    def fit(self, problem: Problem) -> Tensor:
        trains = [self._examples(problem, train, train.at_most(self.max_rows(problem))) for train, _ in problem.folds]
        return self.tune(problem, trains, [self._examples(problem, train, val) for train, val in problem.folds])

    def refit(self, problem: Problem) -> None:
        train = problem.train.at_most(problem.budget.max_train)
        if train.size > min(problem.folds[0].train.size, self.max_rows(problem)):
            self.learn(problem, self._examples(problem, problem.train, train))

    def decision_function(self, data: NodeData, known: Labels | None) -> Tensor:
        parts = zip(*(block.split(_ROWS_AT_ONCE) for block in data.table(self.inputs, known)), strict=True)
        return torch.cat([self.logits(torch.cat(part, 1)) for part in parts], 1)

    def max_rows(self, problem: Problem) -> int:
        """The most training rows that `tune` is given."""
        return problem.budget.max_train

    @abstractmethod
    def tune(self, problem: Problem, trains: Sequence[Examples], vals: Sequence[Examples]) -> Tensor:
        """`fit`, given the rows of each fold."""

    @abstractmethod
    def learn(self, problem: Problem, train: Examples) -> None:
        """`refit`, given more rows."""

    @abstractmethod
    def logits(self, rows: Tensor) -> Tensor:
        """The (C, n) logits of (n, F) rows."""

    def _examples(self, problem: Problem, known: Labels, labels: Labels) -> Examples:
        return Examples(problem.data.rows(self.inputs, known, labels.nodes), labels)
