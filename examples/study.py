"""Draw what the SGC and SSGC papers argue, on random splits of Cora. It needs DGL for the GCN, and no download."""

import argparse
import time

import numpy as np
import torch
from common import positive
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from sgc_dgl import SGC, NodeClassifier, datasets, filters, propagate
from sgc_dgl.atomic import replacing
from sgc_dgl.compat import import_dgl
from sgc_dgl.progress import progress_bar
from sgc_dgl.tasks import recipes
from sgc_dgl.tasks.minibatch import fit_head, predict_head

FILTERS = {"SGC": filters.sgc, "SSGC": filters.ssgc, "APPNP": filters.appnp}
COLOURS = {"SGC": "#0072B2", "SSGC": "#D55E00", "APPNP": "#009E73", "GCN": "#666666", "NodeClassifier": "#CC79A7"}
KS, ALPHAS, GCN_EPOCHS = (1, 2, 4, 8, 16, 32, 64, 128), (0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1), range(10, 201, 10)


def score(predictions, data):
    return 100 * (predictions.cpu() == data.labels)[data.test].double().mean().item()


def linear(data, feat, hop_weights):
    """The seconds that the authors' recipe takes with a filter, and its accuracy."""
    start, model = time.perf_counter(), SGC(feat.shape[1], data.n_classes).to(feat.device)
    rows = propagate(data.graph, feat, hop_weights)
    fit_head(model, rows, data.labels, data.train, lr=0.2, weight_decay=1e-5, progress=False)
    return time.perf_counter() - start, score(predict_head(model, rows), data)


def search(data, feat):
    start = time.perf_counter()
    model = NodeClassifier(progress=False).fit(data.graph, feat, data.labels, data.train, data.val)
    return time.perf_counter() - start, score(model.predict(data.graph, feat), data)


def gcn(data, feat):
    """Seconds and accuracy as Kipf and Welling's two-layer network trains, on the CPU, which every DGL can use."""
    dgl = import_dgl("The GCN")
    graph, feat = dgl.add_self_loop(data.graph), feat.cpu()
    layers = torch.nn.ModuleList([dgl.nn.GraphConv(feat.shape[1], 16), dgl.nn.GraphConv(16, data.n_classes)])
    optimizer = torch.optim.Adam(layers.parameters(), lr=0.01, weight_decay=5e-4)

    def logits(training):
        return layers[1](graph, torch.nn.functional.dropout(layers[0](graph, feat).relu(), 0.5, training))

    seconds, curve = 0, []
    for epoch in range(1, GCN_EPOCHS[-1] + 1):
        start = time.perf_counter()
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits(True)[data.train], data.labels[data.train]).backward()
        optimizer.step()
        seconds += time.perf_counter() - start
        if epoch in GCN_EPOCHS:
            curve.append((seconds, score(logits(False).argmax(1), data)))
    return curve


def measure(data, device):
    """Every curve's (seconds, accuracy) points on one split."""
    feat, points = recipes.row_normalize(data.feat).to(device), {}
    for name, make in FILTERS.items():
        points[name, "k"] = [linear(data, feat, make(k)) for k in KS]
        if name != "SGC":
            points[name, "alpha"] = [linear(data, feat, make(16, alpha)) for alpha in ALPHAS]
    points["SGC", "time"] = [linear(data, feat, filters.sgc(2))]
    points["SSGC", "time"] = [linear(data, feat, filters.ssgc(16))]
    points["NodeClassifier", "time"] = [search(data, data.feat.to(device))]
    points["GCN", "time"] = gcn(data, feat)
    return points


def draw(runs):
    figure = Figure(figsize=(10, 7.2), layout="constrained")
    depth, share, response, cost = figure.subplots(2, 2).flat
    for name, against in runs[0]:
        points = np.array([run[name, against] for run in runs])
        seconds, accuracy = np.median(points[..., 0], 0), points[..., 1].mean(0)
        axes, x = {"k": (depth, KS), "alpha": (share, ALPHAS), "time": (cost, seconds)}[against]
        style = {"linestyle": "", "markersize": 9} if len(x) == 1 else {"markersize": 4}
        axes.plot(x, accuracy, marker="o", color=COLOURS[name], label=name, **style)
    eigenvalues = np.linspace(-1, 1, 401)
    for name, k in ("SGC", 2), ("SGC", 16), ("SSGC", 16), ("APPNP", 16):
        gains = np.polynomial.polynomial.polyval(eigenvalues, FILTERS[name](k))
        response.plot(1 - eigenvalues, gains, "--" if k == 2 else "-", color=COLOURS[name], label=f"{name}, k = {k}")

    accuracy = "test accuracy (%)"
    depth.set(title="Accuracy against depth", xlabel="hops k", ylabel=accuracy, xscale="log")
    depth.set_xticks(KS, map(str, KS))
    depth.minorticks_off()
    share.set(title="Accuracy against a node's own share, k = 16", xlabel="alpha", ylabel=accuracy)
    response.set(title="Frequency response", xlabel="frequency (1 - eigenvalue of S)", ylabel="gain")
    cost.set(title="Accuracy against training time", xlabel="seconds", ylabel=accuracy, xscale="log", ylim=(70, 86))
    cost.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    cost.xaxis.set_major_formatter("{x:g}")
    cost.minorticks_off()
    for axes in figure.axes:
        axes.legend(loc="lower right" if axes is cost else "best")
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(f"Cora, mean of {len(runs)} random splits with 20 labels a class")
    return figure


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=positive, default=5, help="random splits")
    parser.add_argument("--seed", type=int, default=0, help="of the first split")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--out", default="study.png")
    args = parser.parse_args()

    torch.manual_seed(args.seed)
    seeds = progress_bar("Splits", range(args.seed, args.seed + args.runs))
    figure = draw([measure(datasets.load("cora", seed=seed), args.device) for seed in seeds])
    with replacing(args.out) as scratch:
        figure.savefig(scratch, dpi=110)
    print(f"Wrote {args.out}")
