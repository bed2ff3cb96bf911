"""What a command prints. All of it comes from the content of metrics.json."""

import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sgc_dgl.cli.inputs import as_flag

Metrics = Mapping[str, Any]

SCORES = {  # each one's heading and format
    "accuracy": ("accuracy", ".1%"),
    "micro_f1": ("micro-F1", ".1%"),
    "macro_f1": ("macro-F1", ".1%"),
    "auc": ("AUC", ".1%"),
    "average_precision": ("avg. precision", ".1%"),
    "r2": ("R^2", ".3f"),
    "mae": ("MAE", ",.6g"),
}
_BASELINES = {
    "features_only": "features only",
    "commonest_class": "always the commonest class",
    "mean": "always the mean",
}
_NAMELESS = "the column with no name"
_MOST_LISTED = 60  # metrics.json has the rest.
_MOST_IMPORTANT = 5
_LINE, _HEADING = 110, 12  # characters


def of_input(data: Metrics) -> list[str]:
    kind_of_edge = ("directed" if data["directed"] else "undirected") + (", weighted" if data["weighted"] else "")
    lines = [f"Read {data['nodes']:,} nodes and {data['edges']:,} edges ({kind_of_edge})."]
    if data["id_column"] is not None:
        lines += _entry("Id", data["id_column"] or _NAMELESS)

    features = [f"{kind}: {_listing(names)}" for kind, names in _by_value(data["feature_columns"]).items()]
    others = f"a matrix of {data['features']:,} columns" if data["features"] else "none, so the graph alone is used"
    lines += _entry("Features", *(features or [others]))
    lines += _entry("Left out", *(f"{_listing(names)}: {why}" for why, names in _by_value(data["left_out"]).items()))

    if data["unlabelled"] < data["nodes"]:
        column = "" if data["label_column"] is None else f"{data['label_column']}, with "
        lines += _entry("Label", column + _overview(data["labels"]))
    lines += _entry("Unlabelled", f"{data['unlabelled']:,} of {data['nodes']:,} nodes")
    return lines + _entry("Note", *data["notes"])


def of_training(metrics: Metrics) -> list[str]:
    lines = _entry("Split", "{train:,} train, {val:,} val, {test:,} test".format(**metrics["split"]))
    lines += _entry("Model", f"{_shares(metrics['blend'])}, chosen by {SCORES[metrics['metric']][0]}")
    if len(importances := metrics["column_importances"]) > 1 and metrics["data"]["feature_columns"]:
        lines += _entry("Mattered", _shares(dict(list(importances.items())[:_MOST_IMPORTANT])))
    for name in metrics["label_copies"]:
        advice = f"Unless it is known before the label is, train again with {as_flag('ignore', name)}."
        lines += _entry("Warning", f"{name!r} copies the label, so the scores say nothing of other columns. {advice}")
    if not metrics["scored_nodes"]:
        return [*lines, "There are too few labels to hold any out, so there are no scores."]

    lines += ["", *_score_table(metrics)]
    if metrics.get("positive_class") is not None:
        lines.append(f"AUC and average precision are for finding {metrics['positive_class']!r}.")
    return [*lines, ""]


def of_prediction(metrics: Metrics) -> list[str]:
    used = _entry("Used", f"{metrics['known_labels']:,} known labels") if metrics["known_labels"] else []
    changed = [f"column {name!r}: {how}." for name, how in metrics["changed_columns"].items()]
    if unknown := [f"{name} ({count:,})" for name, count in metrics["unknown_classes"].items()]:
        changed.append(f"the model has no class {_listing(unknown)}, so those labels were not used.")
    return _entry("Changed", *changed) + used + _entry("Predicted", _overview(metrics["predicted"]))


def of_clusters(metrics: Metrics) -> list[str]:
    sizes, data = metrics["sizes"], metrics["data"]
    found = f"Found {len(sizes):,} clusters of {min(sizes):,} to {max(sizes):,} nodes"
    lines = ["", f"{found}, with k={metrics['k']} and modularity {metrics['modularity']:.2f}."]
    if "nmi" in metrics:
        n_labels = data["nodes"] - data["unlabelled"]
        lines.append(f"Against {n_labels:,} labels: accuracy {metrics['accuracy']:.1%}, NMI {metrics['nmi']:.1%}.")
    return lines


def contenders(metrics: Metrics) -> dict[str, Metrics]:
    """The model's scores and the baselines', by name."""
    return {"with the graph": metrics} | {name: metrics[key] for key, name in _BASELINES.items() if metrics.get(key)}


def show(lines: Iterable[str]) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print("\n".join(lines).encode(encoding, "backslashreplace").decode(encoding))


def _score_table(metrics: Metrics) -> list[str]:
    shown = {key: style for key, style in SCORES.items() if metrics.get(key) is not None}
    rows = [[f"On {metrics['scored_nodes']:,} {metrics['scored_on']} nodes", *(title for title, _ in shown.values())]]
    for name, scores in contenders(metrics).items():
        rows.append([f"  {name}", *(format(scores[key], number_format) for key, (_, number_format) in shown.items())])
    first_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([name.ljust(first_width), *map(str.rjust, cells, widths)]) for name, *cells in rows]


def _entry(heading: str, *items: str) -> list[str]:
    """A heading, with each item on lines of its own. No items give no lines."""
    wrapper = textwrap.TextWrapper(_LINE, break_long_words=False, break_on_hyphens=False)
    wrapper.initial_indent, wrapper.subsequent_indent = f"{heading}:".ljust(_HEADING), " " * (_HEADING + 2)
    lines = []
    for item in items:
        lines += wrapper.wrap(_printable(item))
        wrapper.initial_indent = " " * _HEADING
    return lines


def _overview(labels: Metrics) -> str:
    if "classes" not in labels:
        return "numbers from {least:,.7g} to {greatest:,.7g} (median {median:,.7g})".format(**labels)
    counts = [f"{name} ({count:,})" for name, count in labels["classes"].items()]
    return f"{len(counts):,} {'class' if len(counts) == 1 else 'classes'}: {_listing(counts)}"


def _shares(shares: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {share:.0%}" if share < 1 else name for name, share in shares.items() if share >= 0.005)


def _by_value(mapping: Mapping[str, str]) -> dict[str, list[str]]:
    keys = defaultdict(list)
    for key, value in mapping.items():
        keys[value].append(key or _NAMELESS)
    return keys


def _listing(items: Sequence[str]) -> str:
    rest = f" and {len(items) - _MOST_LISTED:,} more" if len(items) > _MOST_LISTED else ""
    return ", ".join(items[:_MOST_LISTED]) + rest


def _printable(text: str) -> str:
    """A cell may hold characters that a terminal would obey."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
