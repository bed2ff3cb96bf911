"""Time and score `TextClassifier` beside scikit-learn. Needs SGC_DGL_DATA, or a network to download from.

python -m benchmarks.text {scores,few} [CORPUS ...] [--rounds N]
"""

import argparse
from functools import partial

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks.harness import print_header, print_row, timed
from sgc_dgl import TextClassifier
from sgc_dgl.datasets.text import load_text


def ours(texts, labels, new_texts, unlabeled=(), **settings):
    return TextClassifier(**settings).fit(texts, labels, unlabeled=unlabeled).predict(new_texts)


def svm(texts, labels, new_texts):
    """What a user would write in its place: TF-IDF and a linear support vector machine, with no graph."""
    model = make_pipeline(TfidfVectorizer(sublinear_tf=True), LinearSVC(dual=True, random_state=0))
    return model.fit(texts, labels).predict(new_texts)


def accuracy(predicted, data):
    return 100 * np.mean(np.array(predicted) == data.test.labels)


def scores(data, args):
    methods = {
        "SSGC, the default": ours,
        "SGC": partial(ours, model="sgc"),
        "SSGC, `k=2`": partial(ours, k=2),
        "No graph, `k=0`": partial(ours, k=0),
        "TF-IDF and `LinearSVC`": svm,
    }
    print_header(data.name, "Accuracy", "Strings to predictions, s")
    for title, method in methods.items():
        runs = [timed(method, *data.train, data.test.texts) for _ in range(args.rounds)]
        print_row(title, accuracy(runs[0][1], data), np.median([seconds for seconds, _ in runs]))


def few(data, args):
    """Keep a few labels a class. The other training texts join the graph without theirs."""
    texts, labels = np.array(data.train.texts, object), np.array(data.train.labels)
    print_header(f"{data.name}, labels a class", "SSGC", "SGC", "No graph", "TF-IDF and `LinearSVC`")
    for count in (5, 20):
        rows = []
        for seed in range(args.rounds):
            order = np.random.RandomState(seed).permutation(len(texts))
            kept = np.concatenate([order[labels[order] == label][:count] for label in np.unique(labels)])
            with_graph = partial(ours, unlabeled=np.delete(texts, kept))
            methods = with_graph, partial(with_graph, model="sgc"), partial(ours, k=0), svm
            rows.append([accuracy(method(texts[kept], labels[kept], data.test.texts), data) for method in methods])
        print_row(count, *np.mean(rows, 0))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scores, few)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("corpora", nargs="*", default=["R8", "ohsumed"])
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    for name in args.corpora:
        parts[args.part](load_text(name), args)
