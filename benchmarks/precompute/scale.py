"""Run `sgc-dgl precompute` on a generated graph of ogbn-papers100M's size, in several budgets, and check sampled rows.

Node i has an edge to (a i + b) mod N for 14 pairs (a, b). N is prime, so a node's neighbours follow from its number.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import psutil
from sympy import prevprime

from benchmarks.harness import print_header, print_row, time_process
from sgc_dgl.atomic import file_hash

PAIRS, CHUNK, SPARE = 14, 2**22, 1e9


class Graph:
    def __init__(self, about):
        self.nodes = prevprime(about + 1)
        self.maps = np.random.default_rng(0).integers(2, self.nodes, (PAIRS, 2)).tolist()

    def neighbours(self, node):
        """In both directions, and the node itself."""
        targets = {(a * node + b) % self.nodes for a, b in self.maps}
        return targets | {(node - b) * pow(a, -1, self.nodes) % self.nodes for a, b in self.maps} | {node}

    def propagated(self, features, node, k):
        """Row `node` of `S^k X`, in float64."""
        if k == 0:
            return features[node].astype(np.float64)
        near = self.neighbours(node)
        return sum(self.propagated(features, u, k - 1) / (len(near) * len(self.neighbours(u))) ** 0.5 for u in near)

    def edges(self):
        for a, b in self.maps:
            for start in range(0, self.nodes, CHUNK):
                sources = np.arange(start, min(start + CHUNK, self.nodes))
                yield np.stack([sources, (a * sources + b) % self.nodes], axis=1, dtype=np.int32)

    def features(self, columns):
        random = np.random.default_rng(1)
        for start in range(0, self.nodes, CHUNK):
            yield random.random((min(CHUNK, self.nodes - start), columns), np.float32).astype(np.float16)


def write(path, shape, dtype, parts):
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": dtype, "fortran_order": False, "shape": shape})
        for part in parts:
            file.write(part.data)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=111_059_956)
    parser.add_argument("--columns", type=int, default=32)
    parser.add_argument("--k", type=int, default=2)
    parser.add_argument("--gigabytes", type=float, nargs="+", default=[12, 21])
    parser.add_argument("--folder", type=Path, help="where to write the files, about 55 GB by default")
    args = parser.parse_args()
    graph = Graph(args.nodes)
    with tempfile.TemporaryDirectory(dir=args.folder) as scratch:
        edges, features, out = (Path(scratch, name).resolve() for name in ("E.npy", "X.npy", "H.npy"))
        write(edges, (PAIRS * graph.nodes, 2), "<i4", graph.edges())
        write(features, (graph.nodes, args.columns), "<f2", graph.features(args.columns))
        command = ["-m", "sgc_dgl", "precompute", "--edges", edges, "--features", features, "--out", out]
        command += ["--filter", "sgc", "--k", args.k, "--dtype", "float16", "--device", "cpu"]
        print_header("`--max-memory`", "Seconds", "Peak GB", "Largest error of 100 rows", "SHA-256")
        for gigabytes in args.gigabytes:
            # The rest of the memory is taken, or the system would keep the files there, as a smaller machine cannot.
            ballast = np.ones(max(0, int(psutil.virtual_memory().available - 1e9 * gigabytes - SPARE)), np.uint8)
            run = time_process(*command, "--max-memory", f"{gigabytes}GB")
            del ballast
            print_row(
                f"{gigabytes:g}GB", run.seconds, run.peak_gb, check(graph, features, out, args.k), file_hash(out)[:8]
            )
            out.unlink()


def check(graph, features, out, k):
    """Stop unless sampled rows match the formula to float16's precision. Return the largest relative error."""
    inputs, result = np.load(features, mmap_mode="r"), np.load(out, mmap_mode="r")
    rows = [0, graph.nodes - 1, *np.random.default_rng(2).integers(graph.nodes, size=98).tolist()]
    error = float(np.abs(result[rows] / [graph.propagated(inputs, row, k) for row in rows] - 1).max())
    if not error < 1e-3:
        raise SystemExit(f"The result differs from the formula by {error:.1e}")
    return error


if __name__ == "__main__":
    main()
