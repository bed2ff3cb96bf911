"""What a data scientist would try on a graph with no graph library. Each gives a test score in percent."""

import lightgbm
import numpy as np
import scipy.sparse as sp
from sklearn.decomposition import TruncatedSVD

from sgc_dgl.learning.metrics import score

MAX_COLUMNS = 128


def boosting(problem, seed=0):
    """LightGBM on the features and two neighbour means, stopped early on val. Wide features are cut by an SVD first."""
    feat, labels = problem.feat, problem.labels
    own = (
        TruncatedSVD(MAX_COLUMNS, random_state=seed).fit_transform(feat)
        if feat.shape[1] > MAX_COLUMNS
        else problem.dense_feat()
    )
    links = _links(problem)
    mean = sp.diags(1 / links.sum(1).clip(1)) @ links
    table = np.hstack([own, mean @ own, mean @ (mean @ own)])

    options = {"learning_rate": 0.1, "feature_fraction": 0.3, "max_bin": 63, "seed": seed, "verbose": -1}
    if problem.metric != "r2":
        options |= {"objective": "multiclass", "num_class": int(labels.max()) + 1, "lambda_l2": 1}
    train, val = (
        lightgbm.Dataset(table[nodes], labels[nodes], params=options) for nodes in (problem.train, problem.val)
    )
    booster = lightgbm.train(options, train, 1000, [val], callbacks=[lightgbm.early_stopping(20, verbose=False)])
    return 100 * score(problem.metric, labels[problem.test], booster.predict(table[problem.test]))


def label_propagation(problem):
    """50 rounds of Zhou et al.'s label spreading, with the share that spreads chosen on val."""
    links, labels = _links(problem), problem.labels
    scale = sp.diags(links.sum(1).clip(1) ** -0.5)
    hop = scale @ links @ scale
    seeds = np.zeros((len(labels), labels.max() + 1))
    seeds[problem.train, labels[problem.train]] = 1

    def is_right(alpha):
        spread = seeds
        for _ in range(50):
            spread = alpha * (hop @ spread) + (1 - alpha) * seeds
        return spread.argmax(1) == labels

    best = max(map(is_right, (0.1, 0.5, 0.8, 0.9, 0.99)), key=lambda right: right[problem.val].mean())
    return 100 * best[problem.test].mean()


def _links(problem):
    size = len(problem.labels)
    return sp.csr_array((np.ones(problem.edges.shape[1]), tuple(problem.edges)), shape=(size, size))
