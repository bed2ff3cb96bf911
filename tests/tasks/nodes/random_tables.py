"""Seeded tables with awkward columns and label rules, on a graph that tells nothing, and scikit-learn beside us."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sgc_dgl import NodeClassifier, NodeRegressor

COLUMNS = {
    "normal": lambda random, size: random.randn(size),
    "uniform": lambda random, size: random.rand(size),
    "skewed": lambda random, size: random.lognormal(0, random.uniform(0.5, 2), size),
    "tiered": lambda random, size: random.choice([9.99, 19.99, 29.99, 99.99, 199, 999][random.randint(3) :], size),
    "mostly zero": lambda random, size: random.exponential(size=size) * (random.rand(size) < random.uniform(0.03, 0.3)),
    "rare extremes": lambda random, size: np.where(random.rand(size) < 0.006, 500, 1) * random.uniform(1, 2, size),
    "rare flag": lambda random, size: 1.0 * (random.rand(size) < 0.006),
    "codes": lambda random, size: random.choice([1, 2, 3, 7, 98, 99, 999, 9999], size),
    "counts": lambda random, size: random.poisson(random.choice([0.3, 3, 300]), size),
}
RULES = {
    "linear": lambda first, second: _standard(first) + _standard(second),
    "ranks": lambda first, second: _ranks(first) + _ranks(second),
    "threshold": lambda first, second: 1.0 * (first > np.median(first)) + 0.3 * _ranks(second),
    "interaction": lambda first, second: _standard(_ranks(first)) * _standard(_ranks(second)),
    "band": lambda first, second: abs(_standard(_ranks(first))) + 0.2 * _standard(second),
}
DIRT = ("none", "none", "sentinels", "feature typo", "label typo")


class Draw(NamedTuple):
    title: str
    edges: np.ndarray
    table: np.ndarray
    is_frame: bool
    labels: np.ndarray  # As they were typed,
    truth: np.ndarray  # and as they are.
    parts: list

    @property
    def is_regression(self):
        return self.truth.dtype.kind == "f"


def draw(seed):
    random = np.random.RandomState(seed)
    size, width = random.choice([2000, 4000]), random.randint(2, 9)
    kinds = random.choice(list(COLUMNS), width)
    table = np.column_stack([COLUMNS[kind](random, size) for kind in kinds]).astype(float)
    rule, dirt, is_frame = random.choice(list(RULES)), random.choice(DIRT), random.rand() < 0.5
    truth = _standard(RULES[rule](table[:, 0], table[:, 1])) + random.choice([0.01, 0.3]) * random.randn(size)
    if random.rand() < 0.5:
        truth = (truth > np.quantile(truth, random.choice([0.5, 0.8]))).astype(int)
    else:
        truth *= 10.0 ** random.randint(-3, 6)

    table *= 10.0 ** random.choice([-6, 0, 0, 0, 3, 9], width)
    labels, parts = truth.copy(), np.split(np.arange(size), [size // 2, size * 7 // 10])
    if dirt == "sentinels":
        table[random.rand(size, width) < 0.01] = -999
    elif dirt == "feature typo":
        table[random.randint(size), 0] = 1e6 * abs(table[:, 0]).max()
    elif dirt == "label typo" and truth.dtype.kind == "f":
        labels[random.randint(parts[2][0])] = 1e6 * abs(truth).max()
    task = "number" if truth.dtype.kind == "f" else "class"
    title = f"{task}, {rule} of {kinds[0]} and {kinds[1]}, dirt: {dirt}, {'DataFrame' if is_frame else 'matrix'}"
    return Draw(title, random.randint(size, size=(2, 3 * size)), table, is_frame, labels, truth, parts)


def compare(draw):
    """Our score on the test nodes, the better of scikit-learn's, and the difference's standard error, in points."""
    (train, val, test), table = draw.parts, draw.table
    feat = pd.DataFrame(table).add_prefix("x") if draw.is_frame else table
    model = (NodeRegressor if draw.is_regression else NodeClassifier)(progress=False)
    ours = _scores(draw, model.fit(draw.edges, feat, draw.labels, train, val).predict(draw.edges, feat)[test])

    linear = make_pipeline(StandardScaler(), LinearRegression() if draw.is_regression else LogisticRegression(C=100))
    boosting = (HistGradientBoostingRegressor if draw.is_regression else HistGradientBoostingClassifier)(random_state=0)
    peers = [
        _scores(draw, peer.fit(table[train], draw.labels[train]).predict(table[test])) for peer in (linear, boosting)
    ]
    theirs = max(peers, key=np.mean)
    return ours.mean(), theirs.mean(), (ours - theirs).std() / len(test) ** 0.5


def _scores(draw, predictions):
    """Each test node's score, whose mean is the accuracy or R^2 in percent."""
    truth = draw.truth[draw.parts[2]]
    return 100 * (1 - (predictions - truth) ** 2 / truth.var() if draw.is_regression else predictions == truth)


def _standard(values):
    return (values - values.mean()) / (values.std() or 1)


def _ranks(values):
    return pd.Series(values).rank(pct=True).to_numpy()
