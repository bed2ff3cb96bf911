"""What a user would write in place of `TextClassifier`. As a script, it learns from a saved corpus and predicts.

python benchmarks/text_peers.py {svm,sgc} CORPUS.json
"""

import json
import math
import sys
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC


def svm(texts, labels, new_texts):
    """TF-IDF and a linear support vector machine, with no graph."""
    model = make_pipeline(TfidfVectorizer(sublinear_tf=True), LinearSVC(dual=True, random_state=0))
    return model.fit(texts, labels).predict(new_texts)


def pmi_by_loop(documents, n_words, window=20):
    """Positive PMI between words i > j, by counting the pairs in each window."""
    singles, pairs, n_windows = Counter(), Counter(), 0
    for words in filter(None, documents):
        for start in range(max(len(words) - window + 1, 1)):
            present = sorted(set(words[start : start + window]), reverse=True)
            singles.update(present)
            pairs.update(combinations(present, 2))
            n_windows += 1
    pmi = [max(math.log(count * n_windows / (singles[i] * singles[j])), 0) for (i, j), count in pairs.items()]
    return sp.csr_array((pmi, tuple(zip(*pairs, strict=True))), shape=(n_words, n_words))


def graph_by_loop(texts):
    """The normalised graph, words first and in order of first use, and the vocabulary."""
    ids = {}
    documents = [[ids.setdefault(word, len(ids)) for word in text.split()] for text in texts]
    pmi = pmi_by_loop(documents, len(ids))
    counts = CountVectorizer(analyzer=str.split, vocabulary=ids).transform(texts)
    tfidf = counts @ sp.diags(np.log(len(texts) / np.bincount(counts.indices)))
    links = sp.bmat([[pmi + pmi.T, tfidf.T], [tfidf, None]]) + sp.identity(len(ids) + len(texts))
    scale = sp.diags(np.ravel(links.sum(1)) ** -0.5)
    return (scale @ links @ scale).tocsr().astype(np.float32), ids


def sgc(texts, labels, new_texts):
    """SGC the direct way: two hops as dense features, scaled by column, and logistic regression."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import MinMaxScaler

    operator, ids = graph_by_loop(texts + new_texts)
    feat = (operator @ operator[:, len(ids) :].toarray()).T
    model = make_pipeline(MinMaxScaler(copy=False), LogisticRegression(max_iter=60))
    return model.fit(feat[: len(texts)], labels).predict(feat[len(texts) :])


if __name__ == "__main__":
    print(*{"svm": svm, "sgc": sgc}[sys.argv[1]](*json.loads(Path(sys.argv[2]).read_text())), sep="\n")
