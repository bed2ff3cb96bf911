"""A graph of three classes whose features say little, and whose edges say much."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from sgc_dgl.cli import main

SIZE = 240
CLASSES = np.array(["cat", "007", "=1+1"])[np.arange(SIZE) % 3]
IDS = np.array(["007", "7", "NA", "null", "-5", "@cmd", "a,b", *(f"n{number}" for number in range(7, SIZE))])
KNOWN = np.arange(SIZE) < 180
QUICK = ["--head", "linear", "--k", "2"]  # for tests that are not about the search


def tables():
    random = np.random.RandomState(0)
    codes = np.arange(SIZE) % 3
    feat = (0.8 * np.eye(3, 5)[codes] + random.normal(size=(SIZE, 5))).round(3)
    nodes = pd.DataFrame({"id": IDS, **dict(zip("vwxyz", feat.T, strict=True)), "label": np.where(KNOWN, CLASSES, "")})
    source = np.repeat(np.arange(SIZE), 4)
    target = (source + 3 * random.randint(1, SIZE // 3, len(source)) + (random.rand(len(source)) < 0.03)) % SIZE
    return pd.DataFrame({"source": IDS[source], "target": IDS[target]}), nodes


def mixed_nodes():
    """The same nodes with a column of every kind, and some that are no features."""
    random, nodes = np.random.RandomState(1), tables()[1]
    words = np.array(["oven", "wheel", "paint", "the", "and", "big", "small", "new", "old"])
    return pd.DataFrame(
        {
            "id": IDS,
            "facebook_id": random.randint(10**9, size=SIZE),
            "age": nodes["v"].where(random.rand(SIZE) < 0.9),
            "city": random.choice(["Oslo", "Lima", "New York"], SIZE),
            "member": random.choice(["yes", "no"], SIZE),
            "joined": [f"{day}/3/2021" for day in random.randint(1, 32, SIZE)],
            "about": [" ".join([*random.choice(words, 6), words[node % 3]]) for node in range(SIZE)],
            "place": [f"{w}, {x}" for w, x in zip(nodes["w"], nodes["x"], strict=True)],
            "planet": "Earth",
            "blank": "",
            "label": nodes["label"],
        }
    )


def write_graph(folder, edges=None, nodes=None, **options):
    folder.mkdir(exist_ok=True)
    for name, table, default in zip(("edges.csv", "nodes.csv"), (edges, nodes), tables(), strict=True):
        (default if table is None else table).to_csv(folder / name, index=False, **options)
    return folder


def flags(folder):
    return ["--edges", str(folder / "edges.csv"), "--nodes", str(folder / "nodes.csv")]


def read_csv(path):
    """A written table, as text and with the apostrophes that guard against formulas taken off."""
    return pd.read_csv(path, dtype=str, keep_default_na=False).apply(lambda column: column.str.removeprefix("'"))


def read_metrics(folder):
    return json.loads((folder / "metrics.json").read_text(encoding="utf-8"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


if __name__ == "__main__":  # `python -m tests.cli.sample tests/cli/saved/format-N` keeps a model for later releases.
    with tempfile.TemporaryDirectory() as scratch:
        main(["train", *flags(write_graph(Path(scratch), nodes=mixed_nodes())), "--out", sys.argv[1]])
    for name in ("report.png", "metrics.json"):
        Path(sys.argv[1], name).unlink()
