"""Train SGC, SSGC or SSGC+MLP in mini-batches on an OGB graph. papers100M is propagated on disk."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from common import options, or_exit, positive, report

from sgc_dgl import SGC, SSGC, datasets, precompute
from sgc_dgl.compat import has_dgl
from sgc_dgl.tasks.minibatch import fit_head, predict_head

MODELS = {"sgc": SGC, "ssgc": SSGC, "mlp": partial(SSGC, hidden=(256, 256), dropout=0.3)}


def propagate_in_memory(args, model, nodes):
    data = datasets.load(args.dataset, data_dir=args.data_dir)
    feat = data.feat.to(args.device)
    if data.name != "ogbn-mag" or args.papers_only:
        return model.propagate(data.edges, feat, nodes=nodes)
    # Authors, institutions and fields of study have no features. They start as zeros, and pass on the papers'.
    graph = or_exit(lambda: data.heterograph)
    return model.propagate(graph, {"paper": feat}, nodes={"paper": nodes})["paper"]


def propagate_on_disk(args, model, nodes):
    data, hop_weights = datasets.ogb.load_arrays(args.dataset, args.data_dir), model.hop_weights
    filter_name = "ssgc" if hop_weights[0] else "sgc"
    out = Path(data.features.filename).with_name(f"{filter_name}-k{args.k}.npy")
    return or_exit(precompute, data.edges, data.features, out, hop_weights, max_memory=args.max_memory, rows=nodes)


if __name__ == "__main__":
    parser = options(__doc__, list(MODELS), default=["ssgc"], runs=1)
    parser.add_argument("dataset", nargs="?", default="arxiv", help="arxiv, products, mag or papers100M")
    parser.add_argument("--k", type=positive, default=5, help="hops")
    parser.add_argument("--epochs", type=positive, default=100)
    parser.add_argument("--batch-size", type=positive, default=4096)
    parser.add_argument("--lr", type=float, default=0.01)
    parser.add_argument("--max-memory", default="48GB", help="for propagating papers100M")
    parser.add_argument("--papers-only", action="store_true", help="of mag's four node types (always, without DGL)")
    args = parser.parse_args()

    evaluator = or_exit(datasets.ogb.evaluator, args.dataset)
    if evaluator.name == "ogbn-mag" and not (args.papers_only or has_dgl()):
        print("A heterograph needs DGL, which is not installed, so only papers and citations are used.")
        args.papers_only = True
    data = or_exit(datasets.ogb.load_arrays, args.dataset, args.data_dir)
    nodes = np.concatenate([data.train, data.val, data.test])  # Only labelled rows are kept.
    labels = data.labels[nodes]
    train, val, test = np.split(np.arange(len(nodes)), np.cumsum([len(data.train), len(data.val)]))

    propagate = propagate_on_disk if evaluator.name == "ogbn-papers100M" else propagate_in_memory
    propagated = {}  # Models with the same filter share their rows.

    def run(name, _seed):
        model = MODELS[name](data.features.shape[1], int(labels.max()) + 1, k=args.k).to(args.device)
        if model.hop_weights not in propagated:
            propagated[model.hop_weights] = propagate(args, model, nodes)
        rows = propagated[model.hop_weights]
        fit_head(model, rows, labels, train, val, epochs=args.epochs, batch_size=args.batch_size, lr=args.lr)
        predictions = predict_head(model, rows, test)
        return evaluator.eval({"y_true": torch.from_numpy(labels[test, None]), "y_pred": predictions[:, None]})["acc"]

    report(args, run)
