"""Predict the nodes of a graph, the same or a new one, with a model that `train` saved."""

import argparse
from functools import partial
from typing import Any

from sgc_dgl.cli import options
from sgc_dgl.cli.inputs import add_input_arguments, read_input
from sgc_dgl.cli.results import Results, Writer

FILES = ("predictions.csv",)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", metavar="DIR", type=options.folder, required=True, help="the folder that train wrote")
    add("--out", metavar="DIR", type=options.folder, required=True, help="the folder for the predictions")
    options.add_run_arguments(parser)
    add_input_arguments(parser, for_saved_model=True)


def run(args: argparse.Namespace) -> None:
    results = Results(args.out, "predict")
    results.check(options.output_files(args, FILES), options.input_files(args))
    options.check_early(args)

    from sgc_dgl.cli import summary
    from sgc_dgl.cli.model_folder import SavedModel
    from sgc_dgl.cli.node_tables import write_embeddings, write_nodes
    from sgc_dgl.cli.predictions import predict
    from sgc_dgl.cli.understood import describe, overview

    saved = SavedModel.load(args.model)
    model = saved.model.set_params(device=args.device)
    data = read_input(args, like=saved.layout)
    labels, known = saved.known_labels(data)
    predictions = predict(model, data.graph, data.features, labels=labels, known=known)

    metrics: dict[str, Any] = {
        "known_labels": 0 if known is None else int(known.sum()),
        "predicted": overview(predictions.values),
        "data": describe(data, model.encoder_),
    }
    writers: dict[str, Writer] = {"predictions.csv": partial(write_nodes, data=data, columns=predictions.columns())}
    if args.embeddings:
        embedding = model.transform(data.graph, data.features, labels=labels, known=known)
        writers["embeddings.csv"] = partial(write_embeddings, data=data, embedding=embedding)
    summary.show([*summary.of_input(metrics["data"]), *summary.of_prediction(metrics), results.write(writers, metrics)])
