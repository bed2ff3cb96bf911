import math
from itertools import combinations

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import LinearSVC

from sgc_dgl import filters, propagate
from sgc_dgl.learning.solver import fit_linear
from sgc_dgl.learning.tokens import encode
from sgc_dgl.tasks.text.documents import Examples
from sgc_dgl.tasks.text.graph import text_graph
from sgc_dgl.tasks.text.model import document_rows, word_importance
from sgc_dgl.tasks.text.pmi import positive_pmi
from sgc_dgl.tasks.text.training import GraphFilter, TrainingSet

DOCUMENTS = st.lists(st.text("abcdefgh", max_size=30), min_size=1, max_size=8).filter(any)


def dense_operator(documents, words, window):
    """The paper's definition, window by window, with a letter for a word."""
    windows = [set(d[i : i + window]) for d in documents if d for i in range(max(len(d) - window + 1, 1))]
    links = np.zeros((len(words) + len(documents),) * 2)
    for (i, one), (j, other) in combinations(enumerate(words), 2):
        both, first, second = (sum(wanted <= held for held in windows) for wanted in ({one, other}, {one}, {other}))
        links[i, j] = math.log(max(both * len(windows) / (first * second), 1))
    for i, word in enumerate(words):
        idf = math.log(len(documents) / sum(word in document for document in documents))
        links[i, len(words) :] = [document.count(word) * idf for document in documents]
    links = links + links.T + np.eye(len(links))
    return links / np.sqrt(np.outer(links.sum(0), links.sum(0)))


@given(DOCUMENTS, st.sampled_from([2, 3, 5, 20, 2**32 - 1]))
def test_the_graph_is_the_papers(documents, window):
    corpus, words = encode(documents, list)
    operator = text_graph(corpus, corpus.counts(), window)
    found = propagate(operator, torch.eye(operator.num_nodes), (0, 1))
    np.testing.assert_allclose(found, dense_operator(documents, words, window), atol=1e-5)


def test_pmi_by_hand():
    # The windows are ab, bc, cd and ab. So ab has 2 * 4 / (2 * 3), bc has 4 / (3 * 2), and cd has 4 / (2 * 1).
    corpus, _ = encode(["abcd", "", "ab"], list)
    expected = np.zeros((4, 4))
    expected[1, 0], expected[3, 2] = math.log(4 / 3), math.log(2)
    np.testing.assert_allclose(positive_pmi(corpus, 2).toarray(), expected, rtol=1e-6)


@pytest.mark.parametrize("hop_weights", [filters.sgc(1), filters.sgc(2), filters.ssgc(3, 0.2)])
def test_filtering_the_weights_equals_an_svm_on_the_filtered_features(hop_weights, monkeypatch):
    monkeypatch.setitem(fit_linear.__kwdefaults__, "tolerance", 1e-8)
    documents, classes = ["abcab", "cdd", "", "efgh", "hga"], np.array([0, 1, 1, 2, 2])
    corpus, words = encode(documents, list)
    counts = corpus.counts()
    examples = Examples(counts, classes, np.ones(5, np.float32))
    training_set = TrainingSet(examples, GraphFilter(text_graph(corpus, counts, 3), hop_weights), seed=0)
    found = training_set.fit(0.1, lambda: None).scores(counts)

    operator = dense_operator(documents, words, 3)
    smoothing = sum(weight * np.linalg.matrix_power(operator, hop) for hop, weight in enumerate(hop_weights))
    rows = document_rows(counts, word_importance(counts, classes)) @ smoothing[: len(words)]
    assert training_set.variance == pytest.approx(rows.var(0).sum(), rel=0.3)
    svm = LinearSVC(C=1 / (2 * 5 * 0.1 * training_set.variance), intercept_scaling=100, dual=False, tol=1e-10)
    np.testing.assert_allclose(found, svm.fit(rows, classes).decision_function(rows), atol=5e-3)


def test_a_word_that_marks_a_class_outweighs_an_equally_common_one_that_does_not():
    corpus, words = encode(["ax", "ay", "bx", "by"], list)
    importance = dict(zip(words, word_importance(corpus.counts(), np.array([0, 0, 1, 1])), strict=True))
    idf, divergence = 1 + math.log(5 / 3), 0.75 * math.log(1.5) + 0.25 * math.log(0.5)
    assert importance["a"] == pytest.approx(idf * math.sqrt(divergence + 0.1))
    assert importance["x"] == pytest.approx(idf * math.sqrt(0.1))
