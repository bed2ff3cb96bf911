"""What users can read from a fitted node estimator."""

from typing import TYPE_CHECKING

from sgc_dgl.learning.estimator import Estimator
from sgc_dgl.tasks.nodes.heads.ssgc.formula import Settings
from sgc_dgl.tasks.nodes.model import Model

if TYPE_CHECKING:
    from sgc_dgl.learning.columns import ColumnEncoder


class FittedAttributes(Estimator):
    model_: Model

    @property
    def metric_(self) -> str:
        """The metric of the validation scores and of `score`."""
        return self._fitted().report.metric

    @property
    def validation_score_(self) -> float:
        """The score of `predict` on `val`, or else an estimate from parts of `train`. NaN if none could be held out."""
        return self._fitted().report.validation_score

    @property
    def validation_score_with_labels_(self) -> float:
        """The same when the labels of `train` are `known`."""
        return self._fitted().report.validation_score_with_labels

    @property
    def validation_score_without_graph_(self) -> float:
        """The same from each node's own features alone. The difference is what the graph added."""
        return self._fitted().report.validation_score_without_graph

    @property
    def blend_(self) -> dict[str, float]:
        """Each head's share of the logits when labels are known, with the largest first."""
        return self._fitted().ensemble.with_labels.shares

    @property
    def blend_without_labels_(self) -> dict[str, float]:
        """The same when none are."""
        return self._fitted().ensemble.without_labels.shares

    @property
    def settings_(self) -> Settings:
        """The settings of the linear SSGC model."""
        return self._fitted().ensemble.linear.formula.settings

    @property
    def scores_by_k_(self) -> dict[int, float]:
        """The validation accuracy, micro-F1 or R^2 of the best linear SSGC model with each k."""
        return self._fitted().report.scores_by_k

    @property
    def column_importances_(self) -> dict[str | int, float]:
        """Each column's share of the held-out error that permuting it adds, by name or place, the largest first."""
        return self._fitted().report.column_importances

    @property
    def label_copies_(self) -> list[str]:
        """The DataFrame's feature columns that alone give the label."""
        return self._fitted().report.label_copies

    @property
    def encoder_(self) -> "ColumnEncoder | None":
        """How the DataFrame's columns were encoded, if `feat` was one."""
        return self._fitted().reader.encoder

    def _fitted(self) -> Model:
        self._check_fitted()
        return self.model_
