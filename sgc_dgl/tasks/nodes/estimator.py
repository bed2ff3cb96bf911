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
from sgc_dgl.learning.folds import Labels
from sgc_dgl.learning.labels import check_labels, is_missing
from sgc_dgl.learning.matrix import Features
from sgc_dgl.learning.objective import Objective
from sgc_dgl.progress import progress_bar
from sgc_dgl.tasks.nodes import files
from sgc_dgl.tasks.nodes.arguments import check_same_order, count_nodes, read_known, sorted_ids, split_nodes
from sgc_dgl.tasks.nodes.attributes import FittedAttributes
from sgc_dgl.tasks.nodes.data import NodeData
from sgc_dgl.tasks.nodes.fitting import Fitting
from sgc_dgl.tasks.nodes.graph import GraphViews
from sgc_dgl.tasks.nodes.heads.ssgc.formula import Settings
from sgc_dgl.tasks.nodes.reader import FeatureReader
from sgc_dgl.tasks.nodes.targets import Encoding, encode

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
    def _read_task(self, train_labels: NDArray) -> tuple[Encoding, str]:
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
        """Predict every node.

        Args:
            graph: The fitted graph or any other.
            feat: Its features, with the columns of `fit`. A DataFrame's are found by name.
            labels: An entry for each node. Only those at `known` are read.
            known: A mask or the ids of the nodes whose labels may be used. Each of them is predicted without its own.
            edge_weight: Weights of shape (E,), in the unit of those of `fit`.

        Returns:
            Each node's class, row of 0 and 1, or number. It is a tensor if `fit` was given its labels in one, and
            otherwise an array.
        """
        predictions = self._predictions(graph, feat, labels, known, edge_weight)[1]
        return self._as_output(self._fitted().encoding.decode(predictions.cpu().numpy()), predictions.device)

    def transform(
        self,
        graph: Graph,
        feat: Features | None = None,
        *,
        labels: ArrayLike | None = None,
        known: Nodes | None = None,
        edge_weight: Tensor | None = None,
    ) -> Output:
        """Embed every node.

        Args:
            graph: The fitted graph or any other.
            feat: Its features, with the columns of `fit`. A DataFrame's are found by name.
            labels: An entry for each node. Only those at `known` are read.
            known: A mask or the ids of the nodes whose labels may be used. Each of them is predicted without its own.
            edge_weight: Weights of shape (E,), in the unit of those of `fit`.

        Returns:
            A row for each node: its smoothed features in up to 128 principal components, and then its probabilities or
            standardised numbers.
        """
        data, predictions = self._predictions(graph, feat, labels, known, edge_weight)
        with _plain_mode(predictions.device):
            embeddings = torch.cat([self._fitted().ensemble.linear.embed(data), predictions], 1)
        return self._as_output(embeddings, predictions.device)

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
        """Score the predictions of some nodes.

        Args:
            graph: The fitted graph or any other.
            feat: Its features, with the columns of `fit`. A DataFrame's are found by name.
            labels: An entry for each node. Only those at `nodes` and `known` are read.
            nodes: A mask or the ids of the nodes to score. The default is all that have a label and are not `known`.
            known: A mask or the ids of the nodes whose labels may be used. Each of them is predicted without its own.
            edge_weight: Weights of shape (E,), in the unit of those of `fit`.

        Returns:
            The score in `metric_`.
        """
        check_same_order(feat=feat, labels=labels, nodes=nodes)
        encoding = self._fitted().encoding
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
        truth = encoding.truth(check_labels(labels, size, scored, advice="Leave nodes with no label out of nodes."))
        if encoding.objective is Objective.REGRESSION:
            predictions = encoding.decode(predictions)
        return metrics.score(self.metric_, truth, predictions[scored])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to `path`, as one safetensors file. It holds no graph and no pickle."""
        files.save(path, self._kind, self._fitted())

    @classmethod
    def load(cls: type[Self], path: str | os.PathLike[str]) -> Self:
        """Return the model that `save` wrote to `path`, in this release or any earlier one."""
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
        check_same_order(feat=feat, **{self._labels_name: labels}, train=train, val=val)
        device, fixed = choose_device(self.device, feat), self._fixed_settings()
        params = {name: value for name, value in self.get_params().items() if name != "device"}
        with _plain_mode(device), progress_bar("Searching", unit=" steps", show=self.progress) as bar:
            reader, matrix = FeatureReader.fit(feat)
            views = GraphViews(graph, edge_weight, count_nodes(graph, feat, labels), device)
            if fixed.get("k") == 0:
                if matrix is None:
                    raise ValueError(
                        "k=0 ignores the graph, and feat has no usable column: there is nothing to learn from."
                    )
                views = GraphViews.without_edges(views.num_nodes, device)

            train_ids, val_ids = split_nodes(train, val, views.num_nodes)
            nodes, n_train = np.concatenate([train_ids, val_ids]), len(train_ids)
            advice = "Leave nodes with no label out of train and val."
            given = check_labels(labels, views.num_nodes, nodes, advice=advice, name=self._labels_name)
            encoding, metric = self._read_task(given[:n_train])
            matrix = _degrees(views) if matrix is None else matrix
            fitting = Fitting(
                params, fixed, metric, views, feat, reader, matrix, encoding, nodes, given, n_train, bar.update
            )
            self.model_ = files.as_if_loaded(fitting.run(gives_tensors=isinstance(labels, Tensor)))

    def _predictions(
        self,
        graph: Graph,
        feat: Features | None,
        labels: ArrayLike | None,
        known: Nodes | None,
        edge_weight: Tensor | None,
    ) -> tuple[NodeData, Tensor]:
        """What was read, and the (N, C) probabilities or standardised numbers."""
        model, device = self._fitted(), choose_device(self.device, feat)
        check_same_order(feat=feat, labels=labels, known=known)
        with _plain_mode(device):
            n_nodes = count_nodes(graph, feat, labels, at_least=0 if model.memory is None else model.memory.num_nodes)
            matrix = model.reader.read(feat) if model.reader.has_features else None
            views = GraphViews(graph, edge_weight, n_nodes, device, model.weight_unit)
            everyone = torch.arange(views.num_nodes, device=device)
            data = model.ensemble.data(views, _degrees(views) if matrix is None else matrix, everyone)
            shown = self._known_labels(views, labels, known)
            with threads_for(data.n_entries):
                return data, model.ensemble.predict(data, shown).T.contiguous()

    def _known_labels(self, graph: GraphViews, labels: ArrayLike | None, known: Nodes | None) -> Labels | None:
        """Those of the call, and after them those that a model with no features has kept for this graph."""
        encoding, memory = self._fitted().encoding, self._fitted().memory
        given = read_known(encoding, labels, known, graph.num_nodes)
        parts = [] if given is None else [given]
        if memory is not None and memory.belongs_to(graph):
            parts.append((memory.nodes, memory.truth))
        elif memory is not None and given is None:
            raise ValueError(
                "This model has no features, so it predicts from known labels, and graph is not the one whose labels "
                "it was fitted on. Pass labels= and known=."
            )
        if not parts:
            return None
        all_nodes, truth = map(np.concatenate, zip(*parts, strict=True))
        nodes, first = np.unique(all_nodes, return_index=True)
        return encode(encoding, nodes, truth[first], graph.device)

    def _as_output(self, values: Output, device: torch.device) -> Output:
        if self._fitted().gives_tensors:
            return torch.as_tensor(values, device=device)
        return values.cpu().numpy() if isinstance(values, Tensor) else values


def _degrees(graph: GraphViews) -> NDArray:
    """The one feature of a node that has no other."""
    return graph.neighbours.degrees.log1p().cpu().numpy()


@contextmanager
def _plain_mode(device: torch.device) -> Iterator[None]:
    """Leave the caller's inference mode too, in which a network could not learn."""
    with torch.inference_mode(False), plain_float32(device):
        yield
