"""Time and score `TextClassifier` beside its peers (Linux). Needs SGC_DGL_DATA, or a network to download from.

python benchmarks/text.py {scores,few,repeats,graph,process,scale} [CORPUS ...] [--rounds N] [--peers svm sgc]
"""

import argparse
import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
from harness import check_agreement, peak_memory, print_header, print_row, time_process, timed
from text_peers import graph_by_loop, svm

from sgc_dgl import TextClassifier, propagate
from sgc_dgl.datasets.text import load_text
from sgc_dgl.learning.tokens import encode
from sgc_dgl.tasks.text.graph import text_graph

SCRIPT = """
import json, sys, sgc_dgl
texts, labels, new_texts = json.load(open(sys.argv[1]))
print(*sgc_dgl.TextClassifier().fit(texts, labels).predict(new_texts), sep="\\n")
"""


def ours(texts, labels, new_texts, unlabeled=(), **settings):
    return TextClassifier(**settings).fit(texts, labels, unlabeled=unlabeled).predict(new_texts)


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


def repeats(data, args):
    """Give each of 600 training texts once, and then three times."""
    texts, labels = data.train.texts, data.train.labels
    chosen = np.random.RandomState(0).permutation(len(texts))[:600]
    print_header(f"{data.name}, copies", "Accuracy", "Mean confidence")
    for copies in (1, 3):
        ids = np.repeat(chosen, copies)
        model = TextClassifier().fit([texts[i] for i in ids], [labels[i] for i in ids])
        confidence = 100 * float(model.predict_proba(data.test.texts).max(1).mean())
        print_row(copies, accuracy(model.predict(data.test.texts), data), confidence)


def graph(data, args):
    def build():
        corpus, _ = encode(data.train.texts, str.split)
        operator = text_graph(corpus, corpus.counts(), 20)
        operator.matrix(torch.device("cpu"), torch.float32)  # It is normalised on first use.
        return operator

    theirs, (matrix, _) = timed(graph_by_loop, data.train.texts)
    probe = torch.randn(matrix.shape[0], 8)
    check_agreement(
        {"loop": lambda: torch.from_numpy(matrix @ probe.numpy()), "ours": lambda: propagate(build(), probe, (0, 1))}
    )
    mine = np.median([timed(build)[0] for _ in range(args.rounds)])
    print_header("Corpus", "Nodes", "Edges", "Ours, s", "Python loop, s", "Speed-up")
    print_row(data.name, f"{matrix.shape[0]:,}", f"{matrix.nnz:,}", mine, theirs, theirs / mine)


def process(data, args):
    print_header(f"{data.name}, whole process", "Seconds", "Peak MB", "Accuracy")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "corpus.json"
        path.write_text(json.dumps([*data.train, data.test.texts]))
        commands = {"`TextClassifier`": ["-c", SCRIPT, path]}
        commands |= {f"`text_peers.py {peer}`": ["text_peers.py", peer, path] for peer in args.peers}
        commands["`classify_text.py`, three models"] = ["../examples/classify_text.py", data.name]
        for title, command in commands.items():
            run = time_process(*command, rounds=args.rounds)
            score = accuracy(run.printed.splitlines(), data) if path in command else ""
            print_row(title, run.seconds, 1000 * run.peak_gb, score)


def scale(data, args):
    """Longer corpora, made of copies in which each word is swapped, one time in ten, for a word drawn at random."""
    random = np.random.default_rng(0)
    documents = [np.array(text.split(), object) for text in data.train.texts]
    words = np.concatenate(documents)
    ours(*data.train, [])
    print_header("Documents", "Words", "Seconds", "Added MB")
    for copies in (1, 4, 16):
        texts = [
            " ".join(np.where(random.random(len(tokens)) < 0.1, random.choice(words, len(tokens)), tokens))
            for tokens in documents * copies
        ]
        seconds, memory = timed(peak_memory, partial(ours, texts, data.train.labels * copies, []))
        print_row(f"{len(texts):,}", f"{len(words) * copies:,}", seconds, memory)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scores, few, repeats, graph, process, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("corpora", nargs="*", default=["R8", "ohsumed"])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peers", nargs="*", default=["svm", "sgc"], choices=["svm", "sgc"])
    args = parser.parse_args()
    for name in args.corpora:
        parts[args.part](load_text(name), args)
