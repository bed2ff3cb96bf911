"""Train SGC, SSGC or SSGC+MLP in mini-batches on an OGB graph. papers100M is propagated on disk."""

from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from common import options, or_exit, positive, report

import sgc_dgl
from sgc_dgl import SGC, SSGC, datasets, propagate
from sgc_dgl.tasks.minibatch import fit_head, predict_head

MODELS = {"sgc": SGC, "ssgc": SSGC, "mlp": partial(SSGC, hidden=(256, 256), dropout=0.3)}

if __name__ == "__main__":
    parser = options(__doc__, list(MODELS), default=["ssgc"], runs=1)
    parser.add_argument("dataset", nargs="?", default="arxiv", help="arxiv, products, mag or papers100M")
    parser.add_argument("--k", type=positive, default=5, help="hops")
    parser.add_argument("--epochs", type=positive, default=100)
    parser.add_argument("--batch-size", type=positive, default=4096)
    parser.add_argument("--lr", type=float, default=0.01)
    parser.add_argument("--max-memory", default="48GB", help="for propagating papers100M")
    args = parser.parse_args()

    evaluator = or_exit(datasets.ogb.evaluator, args.dataset)
    data = or_exit(datasets.ogb.load_arrays, args.dataset, args.data_dir)
    nodes = np.concatenate([data.train, data.val, data.test])  # Only labelled rows are kept.
    labels = data.labels[nodes]
    train, val, test = np.split(np.arange(len(nodes)), np.cumsum([len(data.train), len(data.val)]))

    @cache
    def propagated(hop_weights):
        if evaluator.name != "ogbn-papers100M":
            whole = datasets.load(args.dataset, data_dir=args.data_dir)
            return propagate(whole.edges, whole.feat.to(args.device), hop_weights, nodes=nodes)
        out = Path(data.features.filename).with_name(f"{'ssgc' if hop_weights[0] else 'sgc'}-k{args.k}.npy")
        or_exit(sgc_dgl.precompute, data.edges, data.features, out, hop_weights, max_memory=args.max_memory, rows=nodes)
        return out

    def run(name, _seed):
        model = MODELS[name](data.features.shape[1], int(labels.max()) + 1, k=args.k).to(args.device)
        rows = propagated(model.hop_weights)
        fit_head(model, rows, labels, train, val, epochs=args.epochs, batch_size=args.batch_size, lr=args.lr)
        predictions = predict_head(model, rows, test)
        return evaluator.eval({"y_true": torch.from_numpy(labels[test, None]), "y_pred": predictions[:, None]})["acc"]

    report(args, run)
