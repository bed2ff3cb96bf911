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

    import numpy as np

    from sgc_dgl.cli import summary
    from sgc_dgl.cli.drift import changes
    from sgc_dgl.cli.model_folder import SavedModel
    from sgc_dgl.cli.node_tables import write_embeddings, write_nodes
    from sgc_dgl.cli.predictions import Predictions
    from sgc_dgl.cli.understood import describe, is_labelled, overview

    saved = SavedModel.load(args.model)
    model = saved.model.set_params(device=args.device)
    data = read_input(args, like=saved.layout)
    encoder, (labels, is_known) = model.encoder_, saved.known_labels(data)
    feat = data.feat if encoder is None else data.all_columns
    known: dict[str, Any] = {"labels": labels, "known": is_known} if is_known.any() else {}
    predictions = Predictions.of(model, saved.layout, data.graph, feat, **known)

    understood = describe(data, encoder)
    counts = (understood["labels"] or {}).get("classes", {})
    metrics: dict[str, Any] = {
        "known_labels": int(is_known.sum()),
        "changed_columns": {} if encoder is None else changes(data.all_columns, encoder, saved.profiles),
        "unknown_classes": {name: count for name, count in counts.items() if name not in predictions.classes},
        "predicted": overview(predictions.values, predictions.task),
        "data": understood,
    }
    split = np.select([is_known, is_labelled(data)], ["known", "unused"], "unlabelled")
    columns = predictions.columns() | {"split": split}
    writers: dict[str, Writer] = {"predictions.csv": partial(write_nodes, data=data, columns=columns)}
    if args.embeddings:
        embedding = model.transform(data.graph, feat, **known)
        writers["embeddings.csv"] = partial(write_embeddings, data=data, embedding=embedding)
    summary.show([*summary.of_input(understood), *summary.of_prediction(metrics), results.write(writers, metrics)])
