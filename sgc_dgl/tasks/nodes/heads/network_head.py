"""The fitted network as a head, and what it reads."""

from typing import NamedTuple

import torch
from torch import Tensor

from sgc_dgl.learning.folds import Labelled
from sgc_dgl.learning.linear import Standardization
from sgc_dgl.learning.network import Hop, Network
from sgc_dgl.tasks.nodes.features import Inputs
from sgc_dgl.tasks.nodes.heads.candidates import Reads
from sgc_dgl.tasks.nodes.heads.evidence import Evidence, Plan
from sgc_dgl.tasks.nodes.heads.label_hops import without_own_label
from sgc_dgl.tasks.nodes.heads.table import shape_columns


class NetworkHead(NamedTuple):
    reads: Reads
    shape_standardization: Standardization
    network: Network

    def scores(self, evidence: Evidence) -> Tensor:
        inputs, plan = evidence.inputs, evidence.plan
        network = self.network.copy(inputs.device)
        rows, hops = input_rows(inputs, plan, self.shape_standardization), hops_for(inputs, plan)
        if self.reads is not Reads.LABELS:
            return network.forward(rows, hops)

        def rows_from(shown: Labelled, nodes: Tensor) -> Tensor:
            return network.forward(rows, hops, labels=plan.label_hops.signal(shown, len(rows)), nodes=nodes).T

        return without_own_label(evidence.known, evidence.nodes, plan.label_hops.n_folds, rows_from).T


def input_rows(inputs: Inputs, plan: Plan, standardization: Standardization) -> Tensor:
    shape = standardization.apply(shape_columns(inputs.links, plan.table.directed))
    return torch.cat([plan.table.projection.apply(inputs), shape], 1)


def hops_for(inputs: Inputs, plan: Plan) -> list[Hop]:
    links = inputs.links
    return [direction.mean for direction in links.directions] if plan.table.directed else [links.neighbours.hop]
