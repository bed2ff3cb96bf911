"""The work of `train`: a model, and its scores beside those without the graph and without any model."""

import argparse
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sgc_dgl import NodeClassifier, NodeRegressor
from sgc_dgl.cli.drift import profile
from sgc_dgl.cli.holdout import Split
from sgc_dgl.cli.model_folder import SavedModel
from sgc_dgl.cli.predictions import Predictions
from sgc_dgl.cli.understood import describe, is_labelled, node_labels
from sgc_dgl.learning.columns.cells import Columns
from sgc_dgl.tables import GraphData
from sgc_dgl.tables.cells import listing

_SCORE_BY_K = {"classes": "accuracy", "multilabel": "micro_f1", "numbers": "r2"}
_FEW_CLASSES = 20
_MOST_BASELINE_NODES = 100_000  # The model without the graph learns from no more.


class Training:
    """A fitted `model`, its `predictions` for every node, and `held_out` ones for the nodes of known `truth`."""

    def __init__(self, data: GraphData, args: argparse.Namespace) -> None:
        self._data, self._args = data, args
        self._labels = _checked_labels(data, args)
        self._feat, self._task = data.inputs, data.layout.options["task"]
        self.split = split = Split.of(data, self._labels, args.seed)
        self.truth = self._labels[split.scored]

        # With no labelled test nodes, the scores come from a trial run without a fifth of the training nodes.
        self.model = self._estimator(k=args.k, alpha=args.alpha)
        self.predictions = self._fit_and_predict(split.train & ~split.scored, split.known & ~split.scored)
        self.held_out = self.predictions.at(split.scored)
        if (split.scored & split.train).any():
            self.predictions = self._fit_and_predict(split.train, split.known)

    def metrics(self) -> dict[str, Any]:
        """The content of metrics.json."""
        model, split, is_regression = self.model, self.split, self._task == "numbers"
        taught = self._labels[split.train & ~split.scored]
        features_only = self._features_only()
        classes = {"classes": self._data.classes, "positive_class": self.held_out.positive(self.truth)}
        return {
            "task": "regression" if is_regression else "classification",
            "scored_on": "test" if split.test.any() else "held-out training",
            "scored_nodes": len(self.truth),
            **self.held_out.scores(self.truth),
            "features_only": None if features_only is None else features_only.scores(self.truth),
            "mean" if is_regression else "commonest_class": self.held_out.guess(taught).scores(self.truth),
            **({} if is_regression else classes),
            "metric": model.metric_,
            "blend": model.blend_,
            "settings": asdict(model.settings_),
            f"validation_{_SCORE_BY_K[self._task]}_by_k": {
                k: v for k, v in model.scores_by_k_.items() if np.isfinite(v)
            },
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
        withheld = data.ids[is_labelled(data) & ~self.split.known].tolist()
        if encoder is None:
            return SavedModel(self.model, data.layout, withheld, profiles={})
        return SavedModel(self.model, data.layout.drop(encoder.left_out_), withheld, profile(data.all_columns, encoder))

    def _estimator(self, **fixed: float | None) -> NodeClassifier | NodeRegressor:
        args = self._args
        shared = {"head": args.head, "device": args.device, "seed": args.seed, **fixed}
        if self._task == "numbers":
            return NodeRegressor(**shared)
        return NodeClassifier(metric=args.metric, class_weight="balanced" if args.balanced else None, **shared)

    def _fit_and_predict(self, train: NDArray[np.bool_], known: NDArray[np.bool_]) -> Predictions:
        self.model.fit(self._data.graph, self._feat, self._labels, train, self.split.val)
        return Predictions.of(
            self.model, self._data.layout, self._data.graph, self._feat, labels=self._labels, known=known
        )

    def _features_only(self) -> Predictions | None:
        """What a model with no edges says of the scored nodes. There is none without features."""
        encoder, split = self.model.encoder_, self.split
        if self._feat is None or (encoder is not None and not encoder.kinds_):
            return None
        rows = split.sample(_MOST_BASELINE_NODES, self._args.seed)
        feat = self._feat.take(rows) if isinstance(self._feat, Columns) else self._feat[rows]
        train, no_edges = split.train & ~split.scored, np.empty((2, 0), int)
        model = self._estimator(k=0).fit(no_edges, feat, self._labels[rows], train[rows], split.val[rows])
        return Predictions.of(model, self._data.layout, no_edges, feat).at(split.scored[rows])


def _checked_labels(data: GraphData, args: argparse.Namespace) -> NDArray:
    path, task = " and ".join(args.nodes or args.edges or [args.dataset]), data.layout.options["task"]
    if data.labels is None:
        if not args.nodes:
            raise ValueError(f"{path} has no labels to learn from. Pass a table of ids and labels with --nodes.")
        if data.layout.columns.names is None:
            raise ValueError(
                f"{path} has no header. Give --label the position of the column to predict: -1 is the last."
            )
        choices = listing(data.columns.cells)
        raise ValueError(f"{path} has no column of labels. Give --label the column to predict, from {choices}.")
    labelled = is_labelled(data)
    taught = data.labels[labelled if data.split is None else labelled & (data.split == "train")]
    distinct = sorted(set(taught))
    noun = "value" if task == "numbers" else "class"
    if len(distinct) < 2:
        which = "labelled nodes" if data.split is None else "labelled nodes whose split is train"
        found = f"only the {noun} {distinct[0]!r}" if distinct else f"no {noun}"
        raise ValueError(f"{path}: the {which} have {found}. Label nodes that differ, or check --label.")

    if task == "numbers" and (args.balanced or args.metric != "auto"):
        flag = "--balanced" if args.balanced else f"--metric {args.metric}"
        raise ValueError(f"{flag} is for classes, but the labels are numbers. Leave it out, or pass --task classes.")
    if task == "classes" and data.split is None and len(distinct) > max(_FEW_CLASSES, len(taught) / 2):
        raise ValueError(
            f"{path}: the {len(taught):,} labels are of {len(distinct):,} classes, too many to learn. "
            "Give --label a column of classes or of numbers, and not of names."
        )
    return node_labels(data)
