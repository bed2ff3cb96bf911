"""The interface of a head."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

import torch
from torch import Tensor

from sgc_dgl.learning.folds import Labels
from sgc_dgl.learning.selection import calibrated_error
from sgc_dgl.tasks.nodes.data import Inputs, NodeData, Problem

UNFITTED: Any = None  # The default of a field that `fit` sets.


class Head(ABC):
    """A dataclass whose fields are its settings and what it has learnt. They are all that a saved head knows."""

    key: ClassVar[str]  # Its name in a saved file.
    inputs: Inputs

    @property
    def title(self) -> str:
        """Its name in `blend_`."""
        return self.key

    def applies(self, problem: Problem) -> bool:
        """Whether it is worth trying."""
        return True

    def work(self, problem: Problem) -> int:
        """The numbers that one of its steps reads. A small job runs on one thread."""
        return problem.data.n_entries

    @abstractmethod
    def fit(self, problem: Problem) -> Tensor:
        """Tune on the folds, keep the first one's model, and return the (C, n) logits of `problem.val`."""

    def refit(self, problem: Problem) -> None:  # noqa: B027 (a head that keeps no weights has nothing to do)
        """Learn from all of `problem.train`, with the settings that `fit` chose. Only the blend's heads are asked."""

    @abstractmethod
    def decision_function(self, data: NodeData, known: Labels | None) -> Tensor:
        """The (C, n) logits of `data.nodes`. A head on labels is given `known`, and no node may see its own."""


class LabelSpreadingHead(Head):
    """A head that keeps no weights, but works from each call's graph and known labels."""

    inputs = Inputs.LABELS

    @abstractmethod
    def variants(self, problem: Problem) -> Sequence["LabelSpreadingHead"]:
        """Copies with each of the settings to try."""

    @abstractmethod
    def spread(self, data: NodeData, shown: Labels, nodes: Tensor) -> Tensor:
        """The (n, C) logits of `nodes`, none of which is among `shown`."""

    def fit(self, problem: Problem) -> Tensor:
        logits = {
            head: torch.cat(
                [head.spread(problem.data, train, val.nodes) for train, val in problem.folds]
            ).T.contiguous()
            for head in self.variants(problem)
        }
        best = min(logits, key=lambda head: calibrated_error(logits[head], problem.val))
        vars(self).update(vars(best))
        return logits[best]

    def decision_function(self, data: NodeData, known: Labels | None) -> Tensor:
        assert known is not None
        return data.features.labels.without_own_label(known, data.nodes, partial(self.spread, data)).T.contiguous()
