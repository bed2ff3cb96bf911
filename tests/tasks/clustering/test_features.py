import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch

from sgc_dgl import cluster
from sgc_dgl.tasks.clustering import score_clusters
from tests.tasks.clustering.sample import CLASSES, COUNTS, EDGES, FEAT, accuracy, planted


@pytest.mark.parametrize(
    "form", [torch.Tensor.to_sparse, torch.Tensor.half, torch.Tensor.numpy, sp.csr_matrix, torch.nn.Parameter]
)
def test_each_form_of_features_gives_the_same(form):
    feat = form(COUNTS.clone())
    found = cluster(EDGES, feat, 3)
    assert isinstance(found.labels, torch.Tensor if isinstance(feat, torch.Tensor) else np.ndarray)
    assert found.labels.tolist() == cluster(EDGES, COUNTS, 3).labels.tolist()


@pytest.mark.parametrize(
    "feat",
    [
        COUNTS,
        FEAT * torch.logspace(-20, 20, 20) + torch.logspace(-18, 22, 20),
        FEAT * (FEAT.abs() > 1.5),
        FEAT.mul(torch.arange(300)[:, None] % 4 > 0),
        COUNTS.mul(torch.arange(300)[:, None] % 4 > 0),
        torch.cat([COUNTS, torch.randint(20_000, 90_000, (300, 1), generator=torch.Generator().manual_seed(0))], 1),
        torch.tensor(CLASSES[:, None] + 100.0),
        torch.tensor(CLASSES[:, None] * (np.arange(300)[:, None] % 2)),
        torch.zeros(300, 4),
        torch.ones(300, 1),
        sp.identity(300),
    ],
    ids=["counts", "units", "signed", "zero rows", "empty rows", "price", "one column", "thin", "zeros", "ones", "ids"],
)
def test_features_of_any_kind(feat):
    assert accuracy(feat=feat) > 0.9


def with_row(feat, value):
    return torch.cat([torch.full_like(feat[:1], value), feat[1:]])


def with_cells(feat, value, share=0.01):
    return feat.masked_fill(torch.rand(feat.shape) < share, value)


SPOILERS = {
    "sentinel row": lambda feat: with_row(feat, -9999),
    "outlier row": lambda feat: with_row(feat, 3.3e12),
    "negative outlier row": lambda feat: with_row(feat, -54321),
    "sentinel cells": lambda feat: with_cells(feat, -999),
    "many sentinel cells": lambda feat: with_cells(feat, 9999, share=0.2),
    "outlier cells": lambda feat: with_cells(feat, 123456),
    "heavy tails": lambda feat: torch.expm1(3 * feat),
}


@pytest.mark.parametrize("spoil", SPOILERS.values(), ids=SPOILERS)
@pytest.mark.parametrize("kind", ["measurements", "counts", "frame"])
def test_outliers_sentinels_and_heavy_tails_do_not_spoil_the_clusters(spoil, kind):
    edges, feat, classes = planted(1000, 5, inside=0.6, signal=0.6, width=32)
    spoilt = spoil(feat.clamp(min=0).floor() if kind == "counts" else feat)
    assert accuracy(edges, pd.DataFrame(spoilt.numpy()) if kind == "frame" else spoilt, classes) > 0.95


def test_a_frame_of_categories_text_and_gaps():
    edges, _, classes = planted(inside=0.4)
    random = np.random.RandomState(1)
    town, topic = np.where(random.rand(2, 300) < 0.6, classes, random.randint(3, size=(2, 300)))
    frame = pd.DataFrame(
        {
            "node_id": np.arange(300),
            "town": np.array(["Ayr", "Bath", "Cork"])[town],
            "about": [f"I like {['cats', 'cars', 'cakes'][word]} and w{random.randint(200)} too" for word in topic],
            "age": np.where(random.rand(300) < 0.2, np.nan, 40 + 10 * classes + 5 * random.randn(300)),
        }
    )
    found = cluster(edges, frame, 3)
    assert found.encoder.kinds_ == {"town": "category", "about": "text", "age": "number"}
    assert accuracy(edges, None, classes) < 0.85 < score_clusters(classes, found.labels).accuracy


def test_without_usable_features_the_graph_decides():
    found = cluster(EDGES, None, 3)
    assert score_clusters(CLASSES, found.labels).accuracy > 0.97
    for feat in np.ones((300, 2)), sp.csr_array(np.eye(1, 20)[[0] * 300]), pd.DataFrame(index=range(300)):
        np.testing.assert_array_equal(cluster(EDGES, feat, 3).labels, found.labels)


def test_tiny_components_do_not_take_the_clusters():
    pairs = torch.arange(300, 400).view(2, -1)
    assert score_clusters(CLASSES, cluster(torch.cat([EDGES, pairs], 1), None, 3).labels[:300]).accuracy > 0.97


NOISE = {
    "age": lambda random, size: random.randint(18, 80, size),
    "income": lambda random, size: random.lognormal(10, 2, size),
    "flag": lambda random, size: random.rand(size) < 0.3,
    "town": lambda random, size: random.choice(list("abcdefgh"), size),
}


@pytest.mark.parametrize("name", NOISE)
@pytest.mark.parametrize("beside", ["nothing", "words", "a weak column"])
def test_a_column_that_has_nothing_to_do_with_the_graph_spoils_nothing(name, beside):
    edges, feat, classes = planted(1000, 8, inside=0.8, signal=0.6, width=64)
    columns = {"nothing": feat[:, :0], "words": feat.clamp(min=0).floor(), "a weak column": feat[:, :1]}[beside].numpy()
    frame = pd.DataFrame(columns).assign(**{name: NOISE[name](np.random.RandomState(0), 1000)})
    for form in [frame] if name == "town" else [frame, frame.to_numpy(float)]:
        assert accuracy(edges, form, classes) > 0.97
