"""Learn from the labelled nodes, predict every node, and show whether the graph helps."""

import argparse
from functools import partial

from sgc_dgl.cli import options
from sgc_dgl.cli.inputs import add_input_arguments, read_input
from sgc_dgl.cli.results import Results, Writer

FILES = ("predictions.csv", "report.png", "model.safetensors", "model.json")
METRICS = ("auto", "accuracy", "macro_f1", "auc", "average_precision")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", metavar="DIR", type=options.folder, help="the folder for the predictions, scores and model")
    add("--metric", choices=METRICS, default="auto", metavar="NAME", help=f"what to tune for: {', '.join(METRICS)}")
    add("--balanced", action="store_true", help="let rare classes count as much as common ones")
    add("--head", choices=["linear"], help="fit only the linear model, which is the quickest (default: searched)")
    add("--alpha", type=float, help="the share of a node's own features (default: searched)")
    options.add_learning_arguments(parser)
    options.add_run_arguments(parser)
    add_input_arguments(parser)


def run(args: argparse.Namespace) -> None:
    results = Results(args.out, "train") if args.out else None
    if results:
        results.check(options.output_files(args, FILES), options.input_files(args))
    elif args.edges or args.embeddings:
        raise ValueError("the results would be lost. Name a folder for them with --out.")
    options.check_early(args)
    data = read_input(args, task="auto")

    from sgc_dgl.cli import summary
    from sgc_dgl.cli.training import Training

    training = Training(data, args)
    metrics = training.metrics()
    lines = [*summary.of_input(metrics["data"]), *summary.of_training(metrics)]
    if not results:
        summary.show([*lines, "Pass --out to keep the results."])
        return

    from sgc_dgl.cli.figures.training import draw_training
    from sgc_dgl.cli.node_tables import write_embeddings, write_nodes

    columns = training.predictions.columns(split=training.split.parts(data))
    writers: dict[str, Writer] = {
        "predictions.csv": partial(write_nodes, data=data, columns=columns),
        "report.png": partial(draw_training, metrics=metrics, truth=training.truth, predictions=training.held_out),
        **training.saved_model().writers(),
    }
    if args.embeddings:
        writers["embeddings.csv"] = partial(write_embeddings, data=data, embedding=training.embedding())
    summary.show([*lines, results.write(writers, metrics)])
