"""Time `read_graph` beside pandas, on long edge lists and on node tables with every kind of column (Linux).

python -m benchmarks.files.reading [edges] [nodes] [--rounds 3] [--folder DIR]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from benchmarks.harness import print_header, print_row, time_process

# Each reader runs in a process of its own, and prints its seconds without the imports, and its edges.
PROGRAM = """
import pathlib, sys, time
import numpy, pandas, scipy.sparse
from sgc_dgl.tables import read_graph
folder, start = pathlib.Path(sys.argv[1]), time.perf_counter()
{}
print(time.perf_counter() - start, graph.nnz)
"""
OURS = """
data = read_graph(folder / "edges.csv", folder / "nodes.csv")
graph, features = data.graph, data.features
"""
IN_PARTS = """
data = read_graph(sorted(folder.glob("edges-*.csv")), sorted(folder.glob("nodes-*.csv")))
graph, features = data.graph, data.features
"""
PANDAS = """
nodes = pandas.read_csv(folder / "nodes.csv", dtype={"id": str}, index_col="id")
edges = pandas.read_csv(folder / "edges.csv")
ends = [nodes.index.get_indexer(edges[end]) for end in ("source", "target")]
listed = scipy.sparse.csr_array((numpy.ones(len(edges), bool), ends), shape=(len(nodes),) * 2)
graph = (listed + listed.T).tocoo()
"""


def mixed_columns(size, random):
    """Twenty columns: numbers with and without missing values, categories, yes/no, dates and free text."""

    def levels(name, count):
        return pa.array([f"{name} {level}" for level in range(count)]).take(random.integers(count, size=size))

    numbers = [pa.array(random.normal(size=size).round(3), mask=random.random(size) < i / 100) for i in range(11)]
    counts = [random.poisson(mean, size) for mean in (3, 300)]
    categories = [levels("level", count) for count in (3, 30, 300, 3000)]
    dates = np.datetime64("2015-01-01") + random.integers(3650, size=size)
    text = pc.binary_join_element_wise(*(levels("word", 5000) for _ in range(10)), " ")
    return [*numbers, *counts, *categories, random.random(size) < 0.3, dates, text]


def write_graph(folder, n_nodes, n_edges, is_mixed):
    """Two CSV files with text ids, in no order, and each also in ten parts. The edges are uniform."""
    random = np.random.default_rng(0)
    ids = pa.array([f"user_{number:x}" for number in random.choice(2**26, n_nodes, replace=False)])
    columns = mixed_columns(n_nodes, random) if is_mixed else [random.normal(size=n_nodes).round(3)]
    nodes = {"id": ids, **{f"x{i}": cells for i, cells in enumerate(columns)}, "label": np.arange(n_nodes) % 7}
    edges = {end: ids.take(random.integers(n_nodes, size=n_edges)) for end in ("source", "target")}
    folder.mkdir(parents=True)
    for role, table in ("nodes", pa.table(nodes)), ("edges", pa.table(edges)):
        size = len(table) // 10
        parts = {f"{role}-{part}.csv": table[part * size : (part + 1) * size] for part in range(10)}
        for name, rows in {f"{role}.csv": table, **parts}.items():
            pyarrow.csv.write_csv(rows, folder / name, pyarrow.csv.WriteOptions(quoting_style="none"))


def time_readers(folder, readers, rounds):
    """Print each reader's median, from rounds in which they take turns."""
    samples = {name: [] for name in readers}
    for _ in range(rounds):
        for name, code in readers.items():
            run = time_process("-c", PROGRAM.format(code), folder)
            samples[name].append([*map(float, run.printed.split()), run.peak_gb])
    if len({n_edges for rows in samples.values() for _, n_edges, _ in rows}) > 1:
        raise SystemExit(f"The readers found different graphs: {samples}")
    for name, rows in samples.items():
        seconds, _, peak_gb = np.median(rows, axis=0).tolist()
        print_row(folder.name, name, seconds, peak_gb)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["edges", "nodes"])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--folder", type=Path, help="keep the generated files here, for the next run")
    args = parser.parse_args()

    readers = {
        "`read_graph`": OURS,
        "from ten files each": IN_PARTS,
        f"pandas {pd.__version__} and SciPy": PANDAS,
    }
    print_header("Files", "Reader", "Seconds", "Peak GB")
    with tempfile.TemporaryDirectory() as scratch:
        for part in args.parts:
            for n_nodes in (100_000, 1_000_000):
                n_edges = 10 * n_nodes if part == "edges" else 2 * n_nodes
                name = f"{n_edges:,} edges" if part == "edges" else f"{n_nodes:,} nodes, 20 columns"
                folder = Path(args.folder or scratch).resolve() / name
                if not folder.exists():
                    write_graph(folder, n_nodes, n_edges, is_mixed=part == "nodes")
                time_readers(folder, readers, args.rounds)


if __name__ == "__main__":
    main()
