"""Time `sgc-dgl precompute` beside the usual in-memory SciPy script, as whole processes, with their peak memory."""

import argparse
import multiprocessing
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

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
    from graphs import power_law

    edges = power_law(nodes, 20 * nodes)
    np.save(folder / "E.npy", edges[:, : edges.shape[1] // 2].numpy())
    features = np.lib.format.open_memmap(folder / "X.npy", "w+", np.float32, (nodes, 128))
    np.random.default_rng(0).random(dtype=np.float32, out=features)
    features.flush()


def measure(*arguments):
    """Return the seconds and the peak resident GB of a Python process. This one stays small, as a child inherits it."""
    os.sync()
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, [sys.executable, *map(str, arguments)], os.environ), 0)
    if status:
        raise SystemExit("A run failed.")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--k", type=int, default=16)
    parser.add_argument("--max-memory", default="0.9GB")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--no-scipy", action="store_true", help="for sizes at which it does not fit")
    parser.add_argument("--folder", type=Path, help="keep the generated inputs here, and reuse them")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=args.folder) as scratch:
        inputs, ours, theirs = args.folder or Path(scratch), Path(scratch, "ours.npy"), Path(scratch, "scipy.npy")
        edges, features = inputs / "E.npy", inputs / "X.npy"
        if not features.exists():
            (writer := multiprocessing.Process(target=write_inputs, args=(inputs, args.nodes))).start()
            writer.join()
        command = ["-m", "sgc_dgl", "precompute", "--edges", edges, "--features", features, "--out", ours]
        command += ["--k", args.k, "--max-memory", args.max_memory, "--device", args.device]
        seconds, memory = measure(*command)
        if not args.no_scipy:
            their_seconds, their_memory = measure("-c", SCIPY_SCRIPT, edges, features, theirs, args.k)
            np.testing.assert_allclose(np.load(ours), np.load(theirs), rtol=1e-3)
            print(f"SciPy: {their_seconds:.1f} s, {their_memory:.2f} GB")
            print(f"{their_seconds / seconds:.1f}x as fast, in {memory / their_memory:.0%} of the memory")
        print(f"sgc-dgl: {seconds:.1f} s, {memory:.2f} GB")


if __name__ == "__main__":
    main()
