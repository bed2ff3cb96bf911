"""A generated graph as CSV files, whose node table has 20 feature columns of every kind."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from benchmarks.graphs import planted

CLASSES, EDGES_PER_NODE, LABELLED = 7, 5, 0.5
NUMBERS, LEVELS = 11, (3, 12, 200, 5000)
VOCABULARY, WORDS_PER_CELL = 50_000, 20


def write_mixed_graph(folder, n_nodes):
    """Eleven columns of numbers, four of categories, two of yes/no, two of dates and one of text."""
    edges, numbers, classes = (
        part.numpy() for part in planted(n_nodes, 2 * EDGES_PER_NODE * n_nodes, NUMBERS, CLASSES)
    )
    random = np.random.default_rng(0)

    def some(share):
        return random.random(n_nodes) < share

    def telling(codes, share):
        """Move `codes` so that, in a share of the rows, their remainder is the class."""
        return np.where(random.random(codes.shape) < share, codes - codes % CLASSES + classes, codes)

    def named(prefix, codes):
        return pc.binary_join_element_wise(prefix, pa.array(codes).cast(pa.string()), "")

    columns = {"id": named("user_", random.permutation(n_nodes))}
    columns |= {f"measure_{i}": pa.array(numbers[:, i].round(3), mask=some(0.05)) for i in range(NUMBERS - 2)}
    columns["spent"] = np.exp(3 * numbers[:, -2]).round(2)
    columns["score"] = np.where(some(0.02), -999, numbers[:, -1].round(2))
    columns |= {f"one_of_{n}": named("level ", telling(random.integers(n, size=n_nodes), 0.03)) for n in LEVELS}
    columns |= {"member": np.where(some(0.3), "yes", "no"), "verified": some(0.6)}
    moments = pa.array(random.integers(1.5e9, 1.7e9, (2, n_nodes)).ravel(), pa.timestamp("s"))
    columns |= {"joined": pc.strftime(moments[:n_nodes], "%d/%m/%Y"), "last_seen": moments[n_nodes:]}
    words = telling((VOCABULARY ** random.random((WORDS_PER_CELL, n_nodes))).astype(int), 0.05)  # Zipf's law
    columns["about"] = pc.binary_join_element_wise(*(named("w", codes) for codes in words), " ")
    columns["segment"] = pc.if_else(some(LABELLED), named("class ", classes), "")

    folder.mkdir(parents=True)
    source, target = edges[:, : edges.shape[1] // 2]
    ends = {"source": columns["id"].take(source), "target": columns["id"].take(target)}
    for name, table in {"nodes.csv": columns, "edges.csv": ends}.items():
        pyarrow.csv.write_csv(pa.table(table), folder / name, pyarrow.csv.WriteOptions(quoting_style="none"))
