"""From the texts of `fit` to what is learnt from. A repeated text counts once, so that repeats change nothing."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from sgc_dgl.learning.splits import find_copies
from sgc_dgl.learning.tokens import Corpus, Tokenizer, encode


class Examples(NamedTuple):
    """Each distinct pair of a labelled document and a class."""

    counts: sp.csr_array  # (n, words)
    classes: NDArray  # (n,) from 0 up
    weights: NDArray  # (n,) the share of the document's copies that have this class

    def take(self, mask: NDArray[np.bool_]) -> "Examples":
        return Examples(self.counts[mask], self.classes[mask], self.weights[mask])


class Documents(NamedTuple):
    """The distinct documents, labelled or not."""

    words: list[str]
    corpus: Corpus
    counts: sp.csr_array
    examples: Examples


def read_documents(texts: Iterable[str], classes: NDArray, tokenizer: Tokenizer, max_words: int) -> Documents:
    """Tokenise `texts`, of which the first have `classes`. Texts with the same words, in any order, are copies."""
    corpus, words = encode(texts, tokenizer)
    counts = corpus.counts()
    originals = find_copies(counts)
    is_original = originals == np.arange(len(originals))
    corpus, counts = corpus.subset(is_original), counts[is_original]
    if len(words) > max_words:
        corpus, words = _most_frequent(corpus, words, max_words)
        counts = corpus.counts()

    places = is_original.cumsum() - 1
    examples = _examples(counts, places[originals[: len(classes)]], classes)
    if not examples.counts.nnz:
        raise ValueError("texts holds no words to learn from. If it should, check the tokenizer.")
    return Documents(words, corpus, counts, examples)


def _most_frequent(corpus: Corpus, words: list[str], count: int) -> tuple[Corpus, list[str]]:
    by_frequency = np.argsort(-np.bincount(corpus.words), kind="stable")
    kept = np.sort(by_frequency[:count])
    new_ids = np.full(len(words), -1)
    new_ids[kept] = np.arange(count)
    return corpus.renumbered(new_ids, count), [words[word] for word in kept]


def _examples(counts: sp.csr_array, documents: NDArray, classes: NDArray) -> Examples:
    votes = sp.coo_array((np.ones(len(classes)), (documents, classes)))
    votes.sum_duplicates()
    shares = votes.data / np.bincount(documents)[votes.row]
    return Examples(counts[votes.row], votes.col.astype(np.int64), shares.astype(np.float32))
