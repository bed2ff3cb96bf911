"""`TextClassifier`: strings in, classes out."""

import json
import math
import os
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from sgc_dgl import filters
from sgc_dgl.learning import storage
from sgc_dgl.learning.checks import check_integer
from sgc_dgl.learning.tokens import Tokenizer, encode, tokenize
from sgc_dgl.progress import progress_bar
from sgc_dgl.tasks.text.graph import text_graph
from sgc_dgl.tasks.text.inputs import read_labels, read_texts
from sgc_dgl.tasks.text.model import Filter, Model, Problem
from sgc_dgl.tasks.text.tuning import tune

FORMAT = 1
_SETTINGS = ("model", "k", "alpha", "window", "max_words", "l2", "seed")


class TextClassifier:
    """SSGC or SGC on a graph of words and documents (Yao et al., AAAI 2019), and a linear support vector machine.

    Args:
        model: The filter, `"ssgc"` or `"sgc"`.
        k: Hops beyond a document's own words. 1 reaches as far as the two hops of the SGC paper. 0 builds no graph.
        alpha: In SSGC, the share of a word's own weight.
        window: How many words in a row count as standing together.
        max_words: The vocabulary is cut to this many of the most frequent words.
        l2: The penalty on the weights, beside the mean loss. By default it is chosen on held-out documents.
        tokenizer: A function from a string to its tokens. The default is `sgc_dgl.tasks.text.tokenize`.
        seed: Fixes every random choice.
        progress: Whether `fit` shows a progress bar when it runs long in a terminal.

    Attributes:
        classes_: The classes, sorted: the columns of `predict_proba`.
        vocabulary_: The number of each known word.
        l2_: The penalty that was used.
    """

    classes_: NDArray
    vocabulary_: dict[str, int]
    l2_: float

    def __init__(
        self,
        *,
        model: str = "ssgc",
        k: int = 1,
        alpha: float = 0.2,
        window: int = 20,
        max_words: int = 100_000,
        l2: float | None = None,
        tokenizer: Tokenizer | None = None,
        seed: int = 0,
        progress: bool = True,
    ) -> None:
        if model not in ("ssgc", "sgc"):
            raise ValueError(f"model must be 'ssgc' or 'sgc', but is {model!r}.")
        filters.check_hops(k)
        filters.check_alpha(alpha)
        for name, value, least in ("window", window, 2), ("max_words", max_words, 1), ("seed", seed, 0):
            check_integer(name, value, least)
        if not (l2 is None or (isinstance(l2, Real) and 0 < l2 < math.inf)):
            raise ValueError(f"l2 must be a positive number, or None to have it chosen, but is {l2!r}.")
        if not (tokenizer is None or callable(tokenizer)):
            raise TypeError(f"tokenizer must be a function such as str.split, but is {tokenizer!r}.")
        self.model, self.k, self.alpha, self.l2 = model, int(k), float(alpha), None if l2 is None else float(l2)
        self.window, self.max_words, self.seed = int(window), int(max_words), int(seed)
        self.tokenizer, self.progress = tokenizer, progress
        self._model: Model | None = None

    def fit(self, texts: Iterable[str], labels: Any, *, unlabeled: Iterable[str] = ()) -> "TextClassifier":
        """Learn from `texts` and their `labels`, numbers or text. `unlabeled` texts join the graph, with no class."""
        documents = read_texts(texts, "texts")
        names, classes = read_labels(labels, len(documents))
        documents += read_texts(unlabeled, "unlabeled")
        corpus, words = encode(progress_bar("Reading", documents, show=self.progress), self.tokenizer or tokenize)
        if len(words) > self.max_words:
            kept = np.sort(np.argsort(-np.bincount(corpus.words), kind="stable")[: self.max_words])
            new_ids = np.full(len(words), -1)
            new_ids[kept] = np.arange(len(kept))
            corpus, words = corpus.renumbered(new_ids, len(kept)), [words[word] for word in kept]
        counts = corpus.counts()
        labelled = counts[: len(classes)]
        if not labelled.nnz:
            raise ValueError("texts holds no words to learn from. If it should, check the tokenizer.")

        with torch.autocast("cpu", enabled=False), progress_bar("Fitting", unit=" steps", show=self.progress) as bar:
            l2, sharpness = tune(labelled, classes, self.l2, self.seed, bar.update)
            hop_weights = filters.sgc(self.k) if self.model == "sgc" else filters.ssgc(self.k, self.alpha)
            smoothing = Filter(text_graph(corpus, counts, self.window), hop_weights) if self.k else None
            importance, weight, bias = Problem(labelled, classes, smoothing, self.seed).solve(l2, bar.update)
        self._model = Model(importance, weight * sharpness, bias * sharpness)
        self.classes_, self.vocabulary_, self.l2_ = names, _numbered(words), l2
        return self

    def predict_proba(self, texts: Iterable[str]) -> NDArray:
        """Each text's (n, C) chances. They depend on no other text, and words that `fit` never saw are ignored."""
        return torch.from_numpy(self._logits(texts)).softmax(1).numpy()

    def predict(self, texts: Iterable[str]) -> NDArray:
        """Each text's class."""
        best = self._logits(texts).argmax(1)
        return self.classes_[best]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one safetensors file. It holds the vocabulary, but no document and no pickle."""
        arrays = self._fitted()._asdict()
        arrays["words"] = np.frombuffer(json.dumps(list(self.vocabulary_)).encode(), np.uint8)
        metadata = {
            "settings": {name: getattr(self, name) for name in _SETTINGS},
            "own_tokenizer": self.tokenizer not in (None, tokenize),
            "classes": self.classes_.tolist(),
            "class_dtype": self.classes_.dtype.str,
            "l2": self.l2_,
        }
        storage.save(path, "TextClassifier", FORMAT, arrays, metadata)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, tokenizer: Tokenizer | None = None) -> "TextClassifier":
        """Read what `save` wrote, in this release or any earlier one. A tokenizer is code, so pass your own again."""
        arrays, metadata, _ = storage.load(path, "TextClassifier", FORMAT)
        if metadata["own_tokenizer"] and tokenizer is None:
            raise ValueError(f"{path} was fitted with its own tokenizer. Pass the same one: load(path, tokenizer=...).")
        if not metadata["own_tokenizer"] and tokenizer not in (None, tokenize):
            raise ValueError(f"tokenizer is {tokenizer!r}, but {path} was fitted with the built-in one. Leave it out.")
        self = cls(**metadata["settings"], tokenizer=tokenizer)
        self.vocabulary_ = _numbered(json.loads(arrays.pop("words").tobytes()))
        self.classes_, self.l2_ = np.array(metadata["classes"], metadata["class_dtype"]), metadata["l2"]
        self._model = Model(**arrays)
        return self

    def __repr__(self) -> str:
        return f"TextClassifier({', '.join(f'{name}={getattr(self, name)!r}' for name in _SETTINGS)})"

    def _fitted(self) -> Model:
        if self._model is None:
            raise ValueError("This TextClassifier is not fitted. Call fit, or read one with TextClassifier.load.")
        return self._model

    def _logits(self, texts: Iterable[str]) -> NDArray:
        model = self._fitted()
        corpus, words = encode(read_texts(texts, "texts"), self.tokenizer or tokenize)
        known = np.array([self.vocabulary_.get(word, -1) for word in words], np.int32)
        return model.scores(corpus.renumbered(known, len(self.vocabulary_)).counts())


def _numbered(words: list[str]) -> dict[str, int]:
    return {word: number for number, word in enumerate(words)}
