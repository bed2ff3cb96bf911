"""A small job, and its result by the dense formula."""

import sys

import numpy as np
import pytest
import torch

from sgc_dgl import filters
from tests.reference import assert_close, dense_filter, random_edges

NODES, WEIGHTS = 50, filters.ssgc(3)
EDGES = random_edges(NODES, 150).numpy()
FEATURES = np.random.default_rng(0).standard_normal((NODES, 150), np.float32)
ROOMY = {"max_memory": "1TB"}  # The test process holds whatever the other tests left.
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="signals and /proc")


def expected(edges=EDGES, features=FEATURES, weights=WEIGHTS, directed=False):
    edges = edges if directed else np.unique(np.hstack([edges, edges[::-1]]), axis=1)
    return dense_filter(torch.tensor(edges), torch.tensor(features), weights)


def check(path, *args, **kwargs):
    assert_close(torch.from_numpy(np.load(path)), expected(*args, **kwargs))


def arguments(files, *more):
    edges, features, out = map(str, files)
    return ["precompute", "--edges", edges, "--features", features, "--out", out, "--k", "3", *more]


KILLED = """
import os, signal, sys
from sgc_dgl import atomic, cli
from sgc_dgl.tasks.out_of_core import budget, store
budget.WIDTHS, calls, real = (16,), [], atomic.publish
def publish(*paths):
    calls.append(paths)
    if os.environ.get("RANK", "1") == "1" and len(calls) == int(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)
    real(*paths)
atomic.publish = store.publish = publish
sys.exit(cli.main(sys.argv[2:]))
"""
