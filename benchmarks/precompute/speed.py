"""Time `sgc-dgl precompute` as a whole process: beside the usual in-memory SciPy script, and for all hops."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.graphs import power_law
from benchmarks.harness import print_header, print_row, time_process

SCIPY_SCRIPT = """
import sys, numpy as np, scipy.sparse as sp
edges, x, k, alpha = np.load(sys.argv[1]), np.load(sys.argv[2]), int(sys.argv[4]), 0.05
a = sp.csr_matrix((np.ones(edges.shape[1], np.float32), tuple(edges)), shape=(len(x), len(x)))
a = ((a + a.T + sp.eye(len(x), dtype=np.float32)) > 0).astype(np.float32)
scale = sp.diags(np.asarray(a.sum(1)).ravel() ** -0.5)
s = (scale @ a @ scale).tocsr()
total = alpha * x
for _ in range(k):
    x = s @ x
    total += (1 - alpha) / k * x
np.save(sys.argv[3], total)
"""


def write_inputs(folder, nodes):
    """20 stored edges a node, listed in one direction as OGB lists them, and 128 features."""
    edges = power_law(nodes, 20 * nodes)
    np.save(folder / "E.npy", edges[:, : edges.shape[1] // 2].numpy())
    features = np.lib.format.open_memmap(folder / "X.npy", "w+", np.float32, (nodes, 128))
    np.random.default_rng(0).random(dtype=np.float32, out=features)
    features.flush()


def command(folder, out, *flags):
    files = ["--edges", folder / "E.npy", "--features", folder / "X.npy", "--out", folder / out]
    return ["-m", "sgc_dgl", "precompute", *files, "--device", "cpu", *flags]


def compare_with_scipy(folder, args):
    ours = time_process(
        *command(folder, "ours.npy", "--k", args.k, "--max-memory", args.max_memory), rounds=args.rounds
    )
    files = (folder / name for name in ("E.npy", "X.npy", "scipy.npy"))
    theirs = time_process("-c", SCIPY_SCRIPT, *files, args.k, rounds=args.rounds)
    np.testing.assert_allclose(np.load(folder / "ours.npy"), np.load(folder / "scipy.npy"), rtol=1e-3)
    print_header(f"SSGC, k = {args.k}", "Seconds", "Peak GB")
    for name, run in {"`sgc-dgl precompute`": ours, "SciPy": theirs}.items():
        print_row(name, run.seconds, run.peak_gb)


def compare_hops(folder, args):
    """With one row in a hundred, there is next to nothing to write."""
    np.save(folder / "R.npy", np.arange(0, args.nodes, 100))
    print_header("Seconds", "Hop 4 alone", "Hops 0 to 4")
    for title, rows in {"All rows": [], "One row in a hundred": ["--rows", folder / "R.npy"]}.items():
        commands = [command(folder, f"{name}.npy", "--filter", name, "--k", 4, *rows) for name in ("sgc", "hops")]
        print_row(title, *(time_process(*each, rounds=args.rounds).seconds for each in commands))
        np.testing.assert_array_equal(np.load(folder / "sgc.npy"), np.load(folder / "hops.npy", mmap_mode="r")[4])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--k", type=int, default=16)
    parser.add_argument("--max-memory", default="0.9GB")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each side, of which the median is shown")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_inputs(Path(scratch), args.nodes)
        compare_with_scipy(Path(scratch), args)
        compare_hops(Path(scratch), args)


if __name__ == "__main__":
    main()
