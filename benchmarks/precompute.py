"""Time `sgc-dgl precompute` beside the usual in-memory SciPy script, as whole processes, with their peak memory."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from graphs import power_law
from harness import time_process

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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--k", type=int, default=16)
    parser.add_argument("--max-memory", default="0.9GB")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each side, of which the median is shown")
    parser.add_argument("--no-scipy", action="store_true", help="for sizes at which it does not fit")
    parser.add_argument("--folder", type=Path, help="keep the generated inputs here, and reuse them")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=args.folder) as scratch:
        inputs = Path(args.folder or scratch).resolve()
        edges, features = inputs / "E.npy", inputs / "X.npy"
        our_file, their_file = Path(scratch, "ours.npy").resolve(), Path(scratch, "scipy.npy").resolve()
        if not features.exists():
            write_inputs(inputs, args.nodes)

        command = ["-m", "sgc_dgl", "precompute", "--edges", edges, "--features", features, "--out", our_file]
        command += ["--k", args.k, "--max-memory", args.max_memory, "--device", args.device]
        ours = time_process(*command, rounds=args.rounds)
        print(f"sgc-dgl: {ours.seconds:.1f} s, {ours.peak_gb:.2f} GB")
        if args.no_scipy:
            return
        theirs = time_process("-c", SCIPY_SCRIPT, edges, features, their_file, args.k, rounds=args.rounds)
        np.testing.assert_allclose(np.load(our_file), np.load(their_file), rtol=1e-3)
        print(f"SciPy: {theirs.seconds:.1f} s, {theirs.peak_gb:.2f} GB")
        print(f"{theirs.seconds / ours.seconds:.1f}x as fast, in {ours.peak_gb / theirs.peak_gb:.0%} of the memory")


if __name__ == "__main__":
    main()
