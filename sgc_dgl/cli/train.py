"""Learn from the labelled nodes, predict every node, and show whether the graph helps."""

import argparse
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from sgc_dgl.cli.inputs import add_input_arguments, read_input
from sgc_dgl.cli.outputs import check_folder, describe, folder, replacing_files, summarise, write_json, write_nodes

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from sgc_dgl.tables import GraphData

FILES = ("predictions.csv", "metrics.json", "report.png", "model.safetensors", "model.json")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", type=folder, help="the folder for the predictions, scores and model")
    parser.add_argument("--k", type=int, help="the number of hops (default: searched)")
    parser.add_argument("--alpha", type=float, help="the share of a node's own features (default: searched)")
    parser.add_argument("--balanced", action="store_true", help="let rare classes count as much as common ones")
    parser.add_argument("--seed", type=int, default=0, help="fixes the split and the search (default: 0)")
    add_input_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if args.out:
        check_folder(args, FILES)
    elif args.edges:
        raise ValueError("the results would be lost. Name a folder for them with --out.")
    data = read_input(args)
    labels = _check_labels(data, args.nodes or args.edges)

    import numpy as np

    from sgc_dgl import NodeClassifier, prepare
    from sgc_dgl.cli.evaluation import score, stratified_split
    from sgc_dgl.cli.predict import predict

    options = {"seed": args.seed, "class_weight": "balanced" if args.balanced else None}
    model, features_only = NodeClassifier(k=args.k, alpha=args.alpha, **options), NodeClassifier(k=0, **options)
    known = labels != ""
    split = stratified_split(labels, known, ("val", "test"), args.seed) if data.split is None else data.split
    train, val, test = (known & (split == part) for part in ("train", "val", "test"))
    graph, no_edges = prepare(data.graph), prepare(np.empty((2, 0), int), num_nodes=len(labels))

    # With no labelled test nodes, the scores come from a trial run without a fifth of the training nodes.
    scored = test if test.any() else stratified_split(labels, train, ("test",), args.seed) == "test"
    features_only.fit(no_edges, data.feat, labels, train & ~scored, val)
    columns = predict(model.fit(graph, data.feat, labels, train & ~scored, val), graph, data.feat)
    truth, predicted = labels[scored], columns["prediction"][scored]
    if (scored & train).any():
        columns = predict(model.fit(graph, data.feat, labels, train, val), graph, data.feat)

    metrics = {
        "scored_on": "test" if test.any() else "held-out training",
        "scored_nodes": len(truth),
        **score(truth, predicted),
        "features_only": score(truth, features_only.predict(no_edges, data.feat)[scored]),
        "settings": asdict(model.settings_),
        "validation_accuracy_by_k": {k: value for k, value in model.scores_by_k_.items() if value == value},
        "classes": sorted(set(labels[known].tolist())),
        "split": {"train": int(train.sum()), "val": int(val.sum()), "test": int(test.sum())},
        "seed": args.seed,
        "data": describe(data),
    }
    if args.out:
        from sgc_dgl.cli.figures import draw_training
        from sgc_dgl.cli.model_folder import save_model

        with replacing_files(args.out) as scratch:
            write_nodes(scratch / "predictions.csv", data, {**columns, "split": _parts_played(split, known)})
            write_json(scratch / "metrics.json", metrics)
            draw_training(scratch / "report.png", metrics, truth, predicted)
            save_model(scratch, model, data.layout)
    summarise(data, _summary(metrics), args.out, FILES)


def _check_labels(data: "GraphData", path: str) -> "NDArray":
    if data.labels is None:
        raise ValueError(
            f"{path} has no column named label. Give --label the classes' column: a name, or -1 for the last."
        )
    labels = data.labels.astype(str)
    known = labels != ""
    taught = labels[known if data.split is None else known & (data.split == "train")].tolist()
    n_classes = len(set(taught))
    if n_classes < 2:
        which = "labelled nodes" if data.split is None else "labelled nodes whose split is train"
        found = f"only the class {taught[0]!r}" if taught else "no class"
        raise ValueError(f"{path}: the {which} have {found}. Label nodes of two classes or more, or check --label.")
    if data.split is None and n_classes > max(20, len(taught) / 2):
        raise ValueError(
            f"{path}: the {len(taught):,} labels are of {n_classes:,} classes, too many to learn. "
            "Give --label a column of classes, and not of names or measurements."
        )
    return labels


def _parts_played(split: "NDArray", known: "NDArray") -> "NDArray":
    parts = split.copy()
    parts[split == ""] = "unused"
    parts[~known & (split != "test")] = "unlabelled"
    return parts


def _summary(metrics: dict[str, Any]) -> list[str]:
    settings = ", ".join(f"{name}={value}" for name, value in metrics["settings"].items())
    lines = ["Labelled nodes: {train:,} train, {val:,} val, {test:,} test.".format(**metrics["split"])]
    lines.append(f"Settings: {settings}.")
    if not metrics["scored_nodes"]:
        return [*lines, "There are too few labels to hold any out, so there are no scores."]
    title = f"On {metrics['scored_nodes']:,} {metrics['scored_on']} nodes"
    width = max(len(title), 16)
    lines += ["", f"{title:{width}}  accuracy  macro-F1"]
    for name, scores in (("with the graph", metrics), ("features only", metrics["features_only"])):
        lines.append(f"{'  ' + name:{width}}  {scores['accuracy']:8.1%}  {scores['macro_f1']:8.1%}")
    return [*lines, ""]
