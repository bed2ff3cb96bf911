"""What the heads read, computed on first use and shared by all of them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from sgc_dgl.learning.folds import Fold, Labels
from sgc_dgl.learning.matrix import FeatureMatrix, values
from sgc_dgl.tasks.nodes.budget import SearchBudget
from sgc_dgl.tasks.nodes.features.hops import HopFeatures
from sgc_dgl.tasks.nodes.features.labels import LabelFeatures
from sgc_dgl.tasks.nodes.features.projection import Projection
from sgc_dgl.tasks.nodes.graph import GraphViews


class Inputs(str, Enum):
    """How much a head reads. Each kind includes those before it."""

    OWN = "own columns"
    STRUCTURE = "graph shape"
    HOPS = "hops"
    LABELS = "hops and labels"

    def includes(self, other: "Inputs") -> bool:
        order = list(Inputs)
        return order.index(other) <= order.index(self)


@dataclass(frozen=True)
class GraphFeatures:
    """How features and labels are propagated. It is the same for all heads but the linear SSGC model."""

    hops: HopFeatures
    labels: LabelFeatures


@dataclass(eq=False)
class NodeData:
    """A graph with its features, and the nodes whose rows or logits are wanted."""

    graph: GraphViews
    matrix: FeatureMatrix
    nodes: Tensor
    features: GraphFeatures = None  # type: ignore[assignment]  # The linear SSGC model needs none.
    _label_rows: list[tuple[Labels, Tensor]] = field(default_factory=list, init=False)

    @property
    def n_entries(self) -> int:
        return self.graph.given.num_edges + values(self.matrix).size

    def projected(self) -> Tensor:
        """The (N, width) projected features of all nodes."""
        return self.features.hops.projection.apply(self.matrix, self.graph.device)

    def table(self, inputs: Inputs, known: Labels | None) -> list[Tensor]:
        """The rows of `nodes` that a head on `inputs` reads, in blocks that stand side by side."""
        hops = self.features.hops
        if inputs is Inputs.OWN:
            return [self._hop_rows[:, : hops.width]]
        if inputs is Inputs.STRUCTURE:
            return [hops.structure_part(self._hop_rows)]
        if inputs is Inputs.HOPS or known is None:
            return [self._hop_rows]
        if not any(labels is known for labels, _ in self._label_rows):
            self._label_rows.append((known, self.features.labels.rows(self.graph, known, self.nodes)))
        return [self._hop_rows, next(rows for labels, rows in self._label_rows if labels is known)]

    def rows(self, inputs: Inputs, known: Labels, nodes: Tensor) -> Tensor:
        """The rows of some of `self.nodes`, which must be sorted."""
        places = torch.searchsorted(self.nodes, nodes)
        return torch.cat([block[places] for block in self.table(inputs, known)], 1)

    def forget_tables(self) -> None:
        """Free their memory. They are computed again if they are needed."""
        vars(self).pop("_hop_rows", None)
        self._label_rows.clear()

    @cached_property
    def _hop_rows(self) -> Tensor:
        is_all = len(self.nodes) == self.graph.num_nodes
        return self.features.hops.rows(self.graph, self.projected(), slice(None) if is_all else self.nodes)


@dataclass(eq=False)
class Problem:
    """What the heads of one search are given."""

    data: NodeData  # Its nodes are the labelled ones, in order.
    train: Labels  # All of it, which a head learns from in the end.
    folds: list[Fold]
    budget: SearchBudget
    seed: int
    tick: Callable[[], object] = lambda: None  # Called at each step of long work.
    least_errors: dict[Inputs, float] = field(default_factory=dict)  # Of the heads so far that read no more.
    shared: dict[str, Any] = field(default_factory=dict)  # What one head has worked out for another.

    @cached_property
    def val(self) -> Labels:
        """The held-out nodes of each fold in turn."""
        return Labels.join([fold.val for fold in self.folds])

    def with_graph_features(self, directed: bool) -> "Problem":
        """The same problem with hops, which every head but the linear SSGC model needs."""
        graph, matrix, earlier = self.data.graph, self.data.matrix, self.data.features
        projection = earlier.hops.projection if earlier else Projection.fit(graph, matrix, self.budget, self.seed)
        hops = HopFeatures.plan(projection, self.budget, directed)
        features = GraphFeatures(hops, LabelFeatures.plan(self.train, self.budget, directed, self.seed))
        data = NodeData(graph, matrix, self.data.nodes, features)
        return replace(self, data=data)
