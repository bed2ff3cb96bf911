"""The work of `train`: a model, and its scores beside those without the graph and without any model."""

import argparse
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pandas import DataFrame

from sgc_dgl import NodeClassifier, NodeRegressor
from sgc_dgl.cli.holdout import Split
from sgc_dgl.cli.model_folder import SavedModel
from sgc_dgl.cli.options import chosen_features
from sgc_dgl.cli.predictions import ClassPredictions, Predictions, guess, predict
from sgc_dgl.cli.understood import describe, is_labelled, node_labels
from sgc_dgl.tables import GraphData
from sgc_dgl.tables.cells import listing

_FEW_CLASSES = 20
_MOST_BASELINE_NODES = 100_000  # The model without the graph learns from no more.


class Training:
    """A fitted `model`, its `predictions` for every node, and `held_out` ones for the nodes of known `truth`."""

    def __init__(self, data: GraphData, args: argparse.Namespace) -> None:
        self._data, self._args = data, args
        self._labels = _checked_labels(data, args)
        self._feat = chosen_features(data, args)
        self.split = split = Split.of(data, self._feat, self._labels, args.seed)
        self.truth = self._labels[split.scored]

        # With no labelled test nodes, the scores come from a trial run without a fifth of the training nodes.
        self.model = self._estimator(k=args.k, alpha=args.alpha)
        self.predictions = self._fit_and_predict(split.train & ~split.scored, split.known & ~split.scored)
        self.held_out = self.predictions.at(split.scored)
        if (split.scored & split.train).any():
            self.predictions = self._fit_and_predict(split.train, split.known)

    def metrics(self) -> dict[str, Any]:
        """The content of metrics.json."""
        model, split, is_regression = self.model, self.split, self._data.targets is not None
        taught = self._labels[split.train & ~split.scored]
        features_only = self._features_only()
        return {
            "task": "regression" if is_regression else "classification",
            "scored_on": "test" if split.test.any() else "held-out training",
            "scored_nodes": len(self.truth),
            **self.held_out.scores(self.truth),
            "features_only": None if features_only is None else features_only.scores(self.truth),
            "mean" if is_regression else "commonest_class": guess(taught, len(self.truth)).scores(self.truth),
            **self._classes(),
            "metric": model.metric_,
            "blend": model.blend_,
            "settings": asdict(model.settings_),
            f"validation_{'r2' if is_regression else 'accuracy'}_by_k": _finite(model.scores_by_k_),
            "column_importances": {str(name): float(share) for name, share in model.column_importances_.items()},
            "label_copies": list(model.label_copies_),
            "split": {"train": int(split.train.sum()), "val": int(split.val.sum()), "test": int(split.test.sum())},
            "seed": self._args.seed,
            "data": describe(self._data, model.encoder_),
        }

    def embedding(self) -> ArrayLike:
        return self.model.transform(self._data.graph, self._feat, labels=self._labels, known=self.split.known)

    def saved_model(self) -> SavedModel:
        encoder, data = self.model.encoder_, self._data
        layout = data.layout if encoder is None else data.layout.drop(encoder.left_out_)
        return SavedModel(self.model, layout, withheld=data.ids[is_labelled(data) & ~self.split.known].tolist())

    def _estimator(self, **fixed: float | None) -> NodeClassifier | NodeRegressor:
        args = self._args
        shared = {"head": args.head, "device": args.device, "seed": args.seed, **fixed}
        if self._data.targets is not None:
            return NodeRegressor(**shared)
        return NodeClassifier(metric=args.metric, class_weight="balanced" if args.balanced else None, **shared)

    def _fit_and_predict(self, train: NDArray[np.bool_], known: NDArray[np.bool_]) -> Predictions:
        self.model.fit(self._data.graph, self._feat, self._labels, train, self.split.val)
        return predict(self.model, self._data.graph, self._feat, labels=self._labels, known=known)

    def _features_only(self) -> Predictions | None:
        """What a model with no edges says of the scored nodes. There is none without features."""
        encoder, split = self.model.encoder_, self.split
        if self._feat is None or (encoder is not None and not encoder.kinds_):
            return None
        rows = split.sample(_MOST_BASELINE_NODES, self._args.seed)
        feat = self._feat.iloc[rows] if isinstance(self._feat, DataFrame) else self._feat[rows]
        train, no_edges = split.train & ~split.scored, np.empty((2, 0), int)
        model = self._estimator(k=0).fit(no_edges, feat, self._labels[rows], train[rows], split.val[rows])
        return predict(model, no_edges, feat).at(split.scored[rows])

    def _classes(self) -> dict[str, Any]:
        if not isinstance(self.held_out, ClassPredictions):
            return {}
        positive = self.held_out.positive(self.truth)
        return {
            "classes": sorted(set(self._labels.tolist()) - {""}),
            "positive_class": None if positive is None else str(self.held_out.classes[positive]),
        }


def _checked_labels(data: GraphData, args: argparse.Namespace) -> NDArray:
    path = args.nodes or args.edges
    if data.labels is None:
        if not args.nodes:
            raise ValueError(f"{path} has no labels to learn from. Pass a table of ids and labels with --nodes.")
        if data.layout.columns.names is None:
            raise ValueError(
                f"{path} has no header. Give --label the position of the column to predict: -1 is the last."
            )
        choices = listing(list(data.columns))
        raise ValueError(f"{path} has no column of labels. Give --label the column to predict, from {choices}.")
    labels, labelled = node_labels(data), is_labelled(data)
    taught = labels[labelled if data.split is None else labelled & (data.split == "train")]
    distinct = np.unique(taught).tolist()
    noun = "class" if data.targets is None else "value"
    if len(distinct) < 2:
        which = "labelled nodes" if data.split is None else "labelled nodes whose split is train"
        found = f"only the {noun} {distinct[0]!r}" if distinct else f"no {noun}"
        raise ValueError(f"{path}: the {which} have {found}. Label nodes that differ, or check --label.")

    if data.targets is not None and (args.balanced or args.metric != "auto"):
        flag = "--balanced" if args.balanced else f"--metric {args.metric}"
        raise ValueError(f"{flag} is for classes, but the labels are numbers. Leave it out, or pass --task classes.")
    if data.targets is None and data.split is None and len(distinct) > max(_FEW_CLASSES, len(taught) / 2):
        raise ValueError(
            f"{path}: the {len(taught):,} labels are of {len(distinct):,} classes, too many to learn. "
            "Give --label a column of classes or of numbers, and not of names."
        )
    return labels


def _finite(scores: dict[int, float]) -> dict[int, float]:
    return {k: float(score) for k, score in scores.items() if np.isfinite(score)}
