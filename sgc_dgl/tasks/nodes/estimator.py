"""What `NodeClassifier` and `NodeRegressor` share: arguments in, predictions out."""

import os
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from sgc_dgl.graph import Graph, Nodes
from sgc_dgl.learning import metrics
from sgc_dgl.learning.checks import check_integer
from sgc_dgl.learning.devices import choose_device, plain_float32, threads_for
from sgc_dgl.learning.estimator import plain
from sgc_dgl.learning.labels import check_labels, is_missing
from sgc_dgl.learning.matrix import Features
from sgc_dgl.learning.objective import Objective
from sgc_dgl.progress import progress_bar
from sgc_dgl.tasks.nodes import files
from sgc_dgl.tasks.nodes.coding import Coding
from sgc_dgl.tasks.nodes.features import FeatureReader, Inputs, count_nodes
from sgc_dgl.tasks.nodes.fitted_attributes import FittedAttributes
from sgc_dgl.tasks.nodes.labels import Labels, read_known, sorted_ids, split_nodes
from sgc_dgl.tasks.nodes.linear.model import Settings
from sgc_dgl.tasks.nodes.memory import LabelMemory
from sgc_dgl.tasks.nodes.report import Report
from sgc_dgl.tasks.nodes.search import Request, Search

Self = TypeVar("Self", bound="NodeEstimator")
Output = Tensor | NDArray
"""A tensor if `fit` was given its labels in one, or else an array."""

HEADS = (None, "auto", "linear")


class NodeEstimator(FittedAttributes):
    head: str | None
    device: str | torch.device | None
    seed: int
    progress: bool
    _kind: str  # the name in its files
    _labels_name: str  # what `fit` calls its third argument

    @abstractmethod
    def _read_task(self, train_labels: NDArray) -> tuple[Coding, str]:
        """How the labels become targets, and the metric."""

    def predict(
        self,
        graph: Graph,
        feat: Features | None = None,
        *,
        labels: ArrayLike | None = None,
        known: Nodes | None = None,
        edge_weight: Tensor | None = None,
    ) -> Output:
        """Predict every node, on any graph with the same feature columns.

        Args:
            graph: As in `fit`.
            feat: As in `fit`. A DataFrame's columns are found by name.
            labels: An entry for each node. Only those at `known` are read.
            known: A mask or ids of the nodes whose labels may be used. Each of them is predicted without its own.
            edge_weight: As in `fit`.
        """
        predictions = self._predictions(graph, feat, labels, known, edge_weight)[1]
        return self._as_output(self._fitted().coding.decode(predictions.cpu().numpy()), predictions.device)

    def transform(
        self,
        graph: Graph,
        feat: Features | None = None,
        *,
        labels: ArrayLike | None = None,
        known: Nodes | None = None,
        edge_weight: Tensor | None = None,
    ) -> Output:
        """An embedding of each node: its smoothed features in up to 128 directions, and then its predictions."""
        inputs, predictions = self._predictions(graph, feat, labels, known, edge_weight)
        with _plain_mode(inputs.device):
            embeddings = torch.cat([self._fitted().ensemble.linear.embed(inputs), predictions], 1)
        return self._as_output(embeddings, inputs.device)

    def score(
        self,
        graph: Graph,
        feat: Features | None,
        labels: ArrayLike,
        nodes: Nodes | None = None,
        *,
        known: Nodes | None = None,
        edge_weight: Tensor | None = None,
    ) -> float:
        """The score in `metric_` on `nodes`. The default is every node that has a label and is not `known`."""
        coding = self._fitted().coding
        shown = None if known is None else labels
        predictions = self._predictions(graph, feat, shown, known, edge_weight)[1].cpu().numpy()
        size = len(predictions)
        if nodes is None:
            scored = np.flatnonzero(~is_missing(labels).reshape(len(labels), -1).any(1))  # type: ignore[arg-type]
            scored = scored if known is None else np.setdiff1d(scored, sorted_ids(known, size, "known"))
        else:
            scored = sorted_ids(nodes, size, "nodes")
        if not len(scored):
            raise ValueError("There are no nodes to score. Give nodes that have labels and are not known.")
        truth = coding.truth(check_labels(labels, size, scored, advice="Leave nodes with no label out of nodes."))
        if coding.objective is Objective.REGRESSION:
            predictions = coding.decode(predictions)
        return metrics.score(self.metric_, truth, predictions[scored])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one safetensors file. It holds no graph and no pickle."""
        files.save(path, self._kind, self._fitted())

    @classmethod
    def load(cls: type[Self], path: str | os.PathLike[str]) -> Self:
        """Read what `save` wrote, in this release or any earlier one."""
        fitted = files.load(path, cls._kind)
        estimator = cls(**fitted.params)
        estimator.model_ = fitted
        return estimator

    def _check_params(self) -> None:
        Settings(**self._fixed_settings())
        if self.head not in HEADS:
            raise ValueError(f"head must be 'linear', or None to search all heads, but is {self.head!r}.")
        check_integer("seed", self.seed)
        choose_device(self.device)

    def _fixed_settings(self) -> dict[str, Any]:
        given = {field.name: getattr(self, field.name, None) for field in fields(Settings)}
        return {name: plain(value) for name, value in given.items() if value is not None}

    def _fit(
        self,
        graph: Graph,
        feat: Features | None,
        labels: ArrayLike,
        train: Nodes,
        val: Nodes | None,
        edge_weight: Tensor | None,
    ) -> None:
        self._check_params()
        device, fixed = choose_device(self.device, feat), self._fixed_settings()
        with _plain_mode(device), progress_bar("Searching", unit=" steps", show=self.progress) as bar:
            reader, matrix = FeatureReader.fit(feat)
            inputs = Inputs.read(graph, edge_weight, matrix, count_nodes(graph, feat, labels), device)
            if fixed.get("k") == 0:
                if matrix is None:
                    raise ValueError(
                        "k=0 ignores the graph, and feat has no usable column: there is nothing to learn from."
                    )
                inputs = inputs.without_edges()

            train_ids, val_ids = split_nodes(train, val, inputs.links.num_nodes)
            nodes, n_train = np.concatenate([train_ids, val_ids]), len(train_ids)
            advice = "Leave nodes with no label out of train and val."
            given = check_labels(labels, inputs.links.num_nodes, nodes, advice=advice, name=self._labels_name)
            coding, metric = self._read_task(given[:n_train])
            truth = coding.truth(given)
            encoded = Labels.encode(coding, truth, nodes, n_train, getattr(self, "class_weight", None), device)

            request = Request(fixed, self.head == "linear", matrix is not None, metric, int(self.seed))
            search = Search(inputs, encoded, request, bar.update)
            ensemble = files.as_if_loaded(search.run())
            copies = reader.label_copies(feat, given, nodes, numeric=coding.objective is Objective.REGRESSION)
            with threads_for(search.judge.val.targets.numel()):
                report = Report.of(search, ensemble, reader, copies)
            memory = LabelMemory.of(inputs.links, train_ids, truth[:n_train]) if matrix is None else None
        params = {name: value for name, value in self.get_params().items() if name != "device"}
        self.model_ = files.Fitted(params, reader, coding, ensemble, memory, report, isinstance(labels, Tensor))

    def _predictions(
        self,
        graph: Graph,
        feat: Features | None,
        labels: ArrayLike | None,
        known: Nodes | None,
        edge_weight: Tensor | None,
    ) -> tuple[Inputs, Tensor]:
        """What was read, and the (N, C) chances or standardised numbers."""
        _, reader, coding, ensemble, memory, _, _ = self._fitted()
        device = choose_device(self.device, feat)
        with _plain_mode(device):
            n_nodes = count_nodes(graph, feat, labels, at_least=0 if memory is None else memory.num_nodes)
            inputs = Inputs.read(graph, edge_weight, reader.read(feat), n_nodes, device)
            shown = read_known(coding, labels, known, inputs.links.num_nodes, device)
            if shown is None and memory is not None:
                shown = memory.recall(inputs.links, coding)
            with threads_for(inputs.n_entries):
                return inputs, coding.objective.predictions(ensemble.scores(inputs, shown)).T.contiguous()

    def _as_output(self, values: Output, device: torch.device) -> Output:
        if self._fitted().gives_tensors:
            return torch.as_tensor(values, device=device)
        return values.cpu().numpy() if isinstance(values, Tensor) else values


@contextmanager
def _plain_mode(device: torch.device) -> Iterator[None]:
    """Leave the caller's inference mode too, in which a network could not learn."""
    with torch.inference_mode(False), plain_float32(device):
        yield
