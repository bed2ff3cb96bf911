"""The heads: the small models that the search tries and blends. `base.Head` is their one interface."""

from typing import TypeAlias, Union

from sgc_dgl.tasks.nodes.data import Inputs
from sgc_dgl.tasks.nodes.heads.adjacency_ridge import AdjacencyRidge
from sgc_dgl.tasks.nodes.heads.base import Head
from sgc_dgl.tasks.nodes.heads.gnn import GNN
from sgc_dgl.tasks.nodes.heads.label_propagation import LabelPropagation
from sgc_dgl.tasks.nodes.heads.linear import LinearOnHops
from sgc_dgl.tasks.nodes.heads.mlp import MLP
from sgc_dgl.tasks.nodes.heads.ssgc import LinearSSGC
from sgc_dgl.tasks.nodes.heads.trees import Trees

__all__ = ["GNN", "HEADS", "MLP", "AnyHead", "Head", "LabelPropagation", "LinearOnHops", "LinearSSGC", "Trees"]

# Those that are tried after the linear SSGC model, cheapest first. Each search fits copies of them.
HEADS: tuple[Head, ...] = (
    *(learner(inputs) for inputs in (Inputs.HOPS, Inputs.LABELS) for learner in (LinearOnHops, Trees, MLP)),
    LinearOnHops(Inputs.STRUCTURE),
    Trees(Inputs.STRUCTURE),
    *(learner(Inputs.OWN) for learner in (LinearOnHops, Trees, MLP)),
    LabelPropagation(),
    AdjacencyRidge(),
    GNN(Inputs.HOPS),
    GNN(Inputs.LABELS),
)

AnyHead: TypeAlias = Union[(LinearSSGC, *map(type, HEADS))]  # type: ignore[valid-type]
"""What a saved file may hold."""
