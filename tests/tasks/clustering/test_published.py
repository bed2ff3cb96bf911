import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

from sgc_dgl import cluster, datasets
from sgc_dgl.tasks.clustering import score_clusters
from tests.tasks.clustering.sample import accuracy


def test_no_seed_is_far_below_the_others_on_cora():
    data = datasets.load("cora")
    feat = sp.csr_array(data.feat.numpy())
    scores = [accuracy(data.edges, feat, data.labels.numpy(), seed=seed) for seed in range(50)]
    assert min(scores) > np.mean(scores) - 0.03 > 0.69


@pytest.mark.parametrize(
    ("name", "published"), [("cora", (0.696, 0.547)), ("citeseer", (0.691, 0.429)), ("pubmed", (0.705, 0.343))]
)
def test_the_authors_scores(data_dir, name, published):
    data = datasets.load(name, "public", data_dir=data_dir)
    found = (cluster(data.edges, data.feat, data.n_classes, seed).labels for seed in range(3))
    assert (np.mean([score_clusters(data.labels.clamp(min=0), labels) for labels in found], 0) >= published).all()


def test_the_example():
    script = Path(__file__).parents[3] / "examples" / "cluster.py"
    done = subprocess.run([sys.executable, script, "--runs", "2"], capture_output=True, text=True, check=True)
    assert float(done.stdout.splitlines()[-1].split()[2]) > 65
    assert not done.stderr
