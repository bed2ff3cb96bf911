"""All that a fitted estimator holds. These dataclasses, and those in their fields, are the schema of its file."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor

from sgc_dgl.learning.folds import Labels
from sgc_dgl.learning.matrix import FeatureMatrix
from sgc_dgl.learning.objective import Objective
from sgc_dgl.learning.selection import Blend, Calibration
from sgc_dgl.tasks.nodes.data import GraphFeatures, Inputs, NodeData
from sgc_dgl.tasks.nodes.graph import GraphViews
from sgc_dgl.tasks.nodes.heads import AnyHead, LinearSSGC
from sgc_dgl.tasks.nodes.known import LabelMemory, LabelTrust
from sgc_dgl.tasks.nodes.reader import FeatureReader
from sgc_dgl.tasks.nodes.targets import Classes, Numbers


@dataclass(frozen=True)
class Member:
    head: AnyHead
    calibration: Calibration


@dataclass(frozen=True)
class Ensemble:
    """The heads that a search kept, by title, and how they are blended without and with known labels."""

    objective: Objective
    members: dict[str, Member]  # The linear SSGC model is always the first, since `transform` needs it.
    without_labels: Blend
    with_labels: Blend
    features: GraphFeatures | None = None
    trust: LabelTrust | None = None

    @property
    def linear(self) -> LinearSSGC:
        return self.members[LinearSSGC.key].head

    def data(self, graph: GraphViews, matrix: FeatureMatrix, nodes: Tensor) -> NodeData:
        """What `predict` takes."""
        return (
            NodeData(graph, matrix, nodes) if self.features is None else NodeData(graph, matrix, nodes, self.features)
        )

    def uses_labels(self, blend: Blend) -> bool:
        return any(self.members[title].head.inputs is Inputs.LABELS for title in blend.shares)

    def predict(self, data: NodeData, known: Labels | None) -> Tensor:
        """The (C, n) probabilities or standardised numbers of `data.nodes`."""
        wanted = self.without_labels.shares | ({} if known is None else self.with_labels.shares)
        members = {title: member for title, member in self.members.items() if title in wanted}
        logits = {
            title: member.calibration.apply(member.head.decision_function(data, known))
            for title, member in members.items()
        }
        data.forget_tables()
        return self.combine(logits, data, known)

    def combine(self, logits: dict[str, Tensor], data: NodeData, known: Labels | None) -> Tensor:
        """`predict`, given each head's calibrated logits."""
        predictions = self.objective.predictions
        if known is None or self.trust is None or not self.uses_labels(self.with_labels):
            return predictions((self.without_labels if known is None else self.with_labels).apply(logits))
        with_labels = predictions(self.with_labels.apply(logits))
        if self.uses_labels(self.without_labels):  # There are no features, so only the prior is left.
            without_labels = data.features.labels.prior.to(with_labels.device).expand_as(with_labels)
        else:
            without_labels = predictions(self.without_labels.apply(logits))
        return self.trust.mix(data, known, without_labels, with_labels)


@dataclass(frozen=True)
class Report:
    """The estimators' attributes of the same names."""

    metric: str
    validation_score: float
    validation_score_with_labels: float
    validation_score_without_graph: float
    scores_by_k: dict[int, float]
    column_importances: dict[str | int, float]
    label_copies: list[str]


@dataclass(frozen=True)
class Model:
    params: dict[str, Any]  # as they were in `fit`
    reader: FeatureReader
    weight_unit: float  # What edge weights are divided by.
    encoding: Classes | Numbers
    ensemble: Ensemble
    memory: LabelMemory | None
    report: Report
    gives_tensors: bool
