"""Metrics, and validation scores that can be believed."""

import numpy as np
import pytest
from sklearn import metrics

from sgc_dgl import NodeClassifier
from tests.tasks.nodes.sample import fit, tabular

RARE = tabular(lambda feat, mean: feat[:, 0] + feat[:, 3] > 2.1, nodes=1600)
RARE.feat = RARE.feat[:, :3]  # Half of the cause is hidden.
REFERENCES = {
    "accuracy": lambda truth, chances: metrics.accuracy_score(truth, chances > 0.5),
    "macro_f1": lambda truth, chances: metrics.f1_score(truth, chances > 0.5, average="macro"),
    "auc": metrics.roc_auc_score,
    "average_precision": metrics.average_precision_score,
}


@pytest.mark.parametrize("metric", ["auto", *REFERENCES])
def test_the_scores_are_in_the_metric(metric):
    model = fit(NodeClassifier(metric=metric, k=0), RARE)
    assert model.metric_ == ("average_precision" if metric == "auto" else metric)
    chances = model.predict_proba(RARE.graph, RARE.feat)[:, 1]
    val, test = (REFERENCES[model.metric_](RARE.labels[nodes], chances[nodes]) for nodes in (RARE.val, RARE.test))
    assert model.validation_score_ == pytest.approx(val)
    assert model.score(RARE.graph, RARE.feat, RARE.labels, RARE.test) == pytest.approx(test)


def test_macro_f1_finds_more_of_a_rare_class():
    rare = RARE.test[RARE.labels[RARE.test]]
    usual, tilted = (fit(NodeClassifier(metric=metric, k=0), RARE) for metric in ("accuracy", "macro_f1"))
    assert tilted.predict(RARE.graph, RARE.feat)[rare].mean() > usual.predict(RARE.graph, RARE.feat)[rare].mean() + 0.1


def test_twenty_random_labels_score_as_chance():
    scores = []
    for seed in range(12):
        data = tabular(lambda feat, _: np.arange(100) % 2, nodes=100, width=8, seed=seed)
        scores.append(fit(NodeClassifier(self_training=0), data, train=range(20), val=None).validation_score_)
    assert np.mean(scores) < 0.58


@pytest.mark.parametrize("width", [4, 30])
def test_copies_stay_on_one_side_of_a_hold_out(width):
    """Three copies of a graph with random labels, which could be told only by heart."""
    data = tabular(lambda feat, _: np.random.RandomState(1).randint(2, size=100), nodes=100, width=width)
    edges = np.concatenate([data.graph + 100 * copy for copy in range(3)], axis=1)
    model = NodeClassifier(k=1).fit(edges, np.tile(data.feat, (3, 1)), np.tile(data.labels, 3), range(300))
    assert model.validation_score_ < 0.62


def test_nodes_that_only_share_a_category_are_not_copies():
    data = tabular(lambda feat, _: np.arange(600) % 50 % 2)
    model = fit(NodeClassifier(head="linear"), data, feat=np.eye(50)[np.arange(600) % 50], val=None)
    assert model.validation_score_ > 0.95
