"""What the heads read from a graph, built on first use and shared by all of them."""

from functools import cached_property
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from sgc_dgl.learning.folds import Labelled
from sgc_dgl.tasks.nodes.features import Inputs
from sgc_dgl.tasks.nodes.heads.label_hops import LabelHops
from sgc_dgl.tasks.nodes.heads.table import HopTable


class Plan(NamedTuple):
    """How features and labels are hopped. `fit` settles it for all heads."""

    table: HopTable
    label_hops: LabelHops


class Evidence:
    """A graph, its features and the labels that may be used, for predicting all of its nodes."""

    def __init__(self, inputs: Inputs, plan: Plan, known: Labelled | None) -> None:
        self.inputs, self.plan, self._known = inputs, plan, known
        self.nodes = torch.arange(inputs.links.num_nodes, device=inputs.device)

    @property
    def known(self) -> Labelled:
        assert self._known is not None, "Only the blend with labels has heads that ask for them."
        return self._known

    @cached_property
    def hop_rows(self) -> Tensor:
        return self.plan.table.rows(self.inputs, slice(None))

    @cached_property
    def label_rows(self) -> Tensor:
        return self.plan.label_hops.rows(self.known, self.inputs.links, self.nodes)


class Head(Protocol):
    def scores(self, evidence: Evidence) -> Tensor:
        """The (C, N) scores of every node."""
