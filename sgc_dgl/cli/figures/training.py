"""report.png: what the graph added, what the model is made of, which columns mattered, and where it errs."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from sgc_dgl.cli.figures.drawing import draw_shares, legible, save
from sgc_dgl.cli.figures.errors import draw_confusion, draw_precision_and_recall, draw_predicted_against_true
from sgc_dgl.cli.predictions import Predictions
from sgc_dgl.cli.summary import SCORES, Metrics, contenders

_COLOURS = {"with the graph": "C0", "features only": "C1"}


def draw_training(path: Path, metrics: Metrics, truth: NDArray, predictions: Predictions) -> None:
    """`truth` and `predictions` are those of the held-out nodes. A panel that has nothing to show is left out."""
    linear = "linear SSGC, k={k}".format(**metrics["settings"])
    blend = {linear if name == "linear SSGC" else name: share for name, share in metrics["blend"].items()}
    about_model: list[Callable[[Axes], None]] = [partial(draw_shares, shares=blend, title="What the model is made of")]
    if len(metrics["column_importances"]) > 1:
        about_model.append(partial(_draw_importances, metrics=metrics))
    rows = [about_model]
    if len(truth):
        rows.insert(0, [partial(_draw_scores, metrics=metrics), *_error_panels(metrics, truth, predictions)])

    figure = Figure(figsize=(5 + 4.5 * len(rows[0]), 6 * len(rows) - 2), layout="constrained")
    figure.get_layout_engine().set(w_pad=0.15, h_pad=0.1)  # type: ignore[union-attr, call-arg]
    figure.suptitle(f"Predicting {legible(metrics['data']['label_column'] or 'the label', 'the label')}", size=15)
    parts = figure.subfigures(len(rows), squeeze=False, height_ratios=[3, 2][: len(rows)], hspace=0.04)
    for panels, part in zip(rows, parts.flat, strict=True):
        for draw, axes in zip(panels, part.subplots(1, len(panels), squeeze=False).flat, strict=True):
            draw(axes)
    save(figure, path)


def _error_panels(metrics: Metrics, truth: NDArray, predictions: Predictions) -> list[Callable[[Axes], None]]:
    if predictions.task == "numbers":
        return [partial(draw_predicted_against_true, truth=truth, predicted=predictions.outputs)]
    if predictions.task == "multilabel":
        commonest_first = [predictions.classes[place] for place in np.argsort(-truth.sum(0), kind="stable")]
        return [
            partial(
                draw_shares,
                shares={name: metrics["f1_by_class"][name] for name in commonest_first},
                title="F1 by label",
            )
        ]
    panels: list[Callable[[Axes], None]] = [
        partial(draw_confusion, truth=truth.tolist(), predicted=predictions.values.tolist(), classes=metrics["classes"])
    ]
    if (name := metrics["positive_class"]) is not None and metrics["auc"] is not None:
        probability = predictions.outputs[:, predictions.classes.index(name)]
        panels.append(partial(draw_precision_and_recall, is_positive=truth == name, probability=probability, name=name))
    return panels


def _draw_scores(axes: Axes, metrics: Metrics) -> None:
    """Scores share one axis. An error has the target's unit, so it is drawn as a share of the largest."""
    keys = [key for key in SCORES if metrics.get(key) is not None]
    rivals = contenders(metrics)
    largest_error = max(scores.get("mae") or 0 for scores in rivals.values()) or 1
    height = 0.84 / len(rivals)
    for place, (name, scores) in enumerate(rivals.items()):
        lengths = [scores[key] / largest_error if key == "mae" else max(scores[key], 0) for key in keys]
        centres = np.arange(len(keys)) + (place - (len(rivals) - 1) / 2) * height
        bars = axes.barh(centres, lengths, height, label=name, color=_COLOURS.get(name, "0.7"))
        axes.bar_label(bars, [format(scores[key], SCORES[key][1]) for key in keys], size=9, padding=3)
    axes.set_yticks(range(len(keys)), [SCORES[key][0] + ("\n(less is better)" if key == "mae" else "") for key in keys])
    axes.set(title=f"Scores on {metrics['scored_nodes']:,} {metrics['scored_on']} nodes", xlim=(0, 1.25), xticks=[])
    axes.invert_yaxis()
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, frameon=False, fontsize=9)


def _draw_importances(axes: Axes, metrics: Metrics) -> None:
    prefix = "" if metrics["data"]["feature_columns"] else "column "
    remarks = {prefix + name: " (copies the label)" for name in metrics["label_copies"]}
    shares = {prefix + name: share for name, share in metrics["column_importances"].items()}
    draw_shares(axes, shares, "Which columns mattered", remarks)
