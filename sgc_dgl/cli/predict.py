"""Predict the nodes of a graph, the same or a new one, with a model that `train` saved."""

import argparse
from typing import TYPE_CHECKING, Any

from sgc_dgl.cli.inputs import add_input_arguments, read_input
from sgc_dgl.cli.outputs import check_folder, folder, replacing_files, summarise, write_nodes

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from sgc_dgl import NodeClassifier

FILES = ("predictions.csv",)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="DIR", type=folder, required=True, help="the folder that train wrote")
    parser.add_argument("--out", metavar="DIR", type=folder, required=True, help="the folder for the predictions")
    add_input_arguments(parser, for_saved_model=True)


def run(args: argparse.Namespace) -> None:
    check_folder(args, FILES)

    from sgc_dgl.cli.model_folder import load_model

    model, layout = load_model(args.model)
    data = read_input(args, like=layout)
    columns = predict(model, data.graph, data.feat)
    with replacing_files(args.out) as scratch:
        write_nodes(scratch / "predictions.csv", data, columns)
    summarise(data, [], args.out, FILES)


def predict(model: "NodeClassifier", graph: Any, feat: Any) -> dict[str, "NDArray"]:
    """Each node's likeliest class, and its chance."""
    chances = model.predict_proba(graph, feat)
    return {"prediction": model.classes_[chances.argmax(axis=1)], "confidence": chances.max(axis=1)}
