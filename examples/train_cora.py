"""Train SGC and SSGC on Cora with their authors' recipe. The default run needs no download."""

import argparse
import time

import torch
from tqdm import trange

from sgc_dgl import SGC, SSGC, datasets

MODELS = {"sgc": (SGC, 1.3e-5), "ssgc": (SSGC, 1e-5)}  # Each with its weight decay.


def train_and_test(name, data, device):
    graph = data.graph  # A DGLGraph. It needs no self-loops, and may stay on the CPU.
    feat = (data.feat / data.feat.sum(1, keepdim=True)).to(device)
    labels = data.labels.to(device)

    model_class, weight_decay = MODELS[name]
    model = model_class(feat.shape[1], data.n_classes).to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.2, weight_decay=weight_decay)

    # The filter has nothing to learn, so it runs once. `model(graph, feat)[data.train]` would give the same.
    rows, targets = model.propagate(graph, feat, nodes=data.train), labels[data.train]
    for _ in range(100):
        loss = torch.nn.functional.nll_loss(model.head(rows), targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    model.eval()
    with torch.no_grad():
        predictions = model(graph, feat).argmax(1)
    return (predictions == labels)[data.test].float().mean().item()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument(
        "--split", choices=["random", "public"], default="random", help="public needs Planetoid's files"
    )
    parser.add_argument("--runs", type=int, default=10, help="each has its own seed, and its own random split")
    parser.add_argument("--seed", type=int, default=0, help="of the first run")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--data-dir", help="default: SGC_DGL_DATA, or else your cache")
    args = parser.parse_args()
    if args.runs < 1:
        parser.error(f"--runs must be at least 1, but is {args.runs}")

    try:
        cora = datasets.load("cora", args.split, data_dir=args.data_dir)
    except (OSError, ValueError) as error:
        raise SystemExit(error) from None
    for name in args.model:
        start, scores = time.perf_counter(), []
        for seed in trange(args.seed, args.seed + args.runs, desc=name, disable=None, leave=False):
            torch.manual_seed(seed)
            data = cora.random_split(seed) if args.split == "random" else cora
            scores.append(100 * train_and_test(name, data, args.device))
        deviation, mean = torch.std_mean(torch.tensor(scores), correction=0)
        seconds = time.perf_counter() - start
        print(f"{name.upper():4}  test accuracy {mean:.1f} +/- {deviation:.1f}  ({args.runs} runs in {seconds:.1f} s)")
