"""`TextClassifier`: strings in, classes out."""

import math
import os
from collections.abc import Iterable
from numbers import Real

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import ClassifierMixin

from sgc_dgl import filters
from sgc_dgl.learning import storage
from sgc_dgl.learning.checks import check_integer
from sgc_dgl.learning.devices import plain_float32, threads_for
from sgc_dgl.learning.estimator import Estimator, plain
from sgc_dgl.learning.labels import find_classes
from sgc_dgl.learning.tokens import Tokenizer, encode, tokenize
from sgc_dgl.progress import progress_bar
from sgc_dgl.tasks.text.documents import Documents, read_documents
from sgc_dgl.tasks.text.graph import text_graph
from sgc_dgl.tasks.text.inputs import check_text_labels, check_texts
from sgc_dgl.tasks.text.model import WordWeights
from sgc_dgl.tasks.text.training import GraphFilter, TrainingSet
from sgc_dgl.tasks.text.tuning import tune

FORMAT = 1
_SAVED_PARAMS = ("model", "k", "alpha", "window", "max_words", "l2", "seed")


class TextClassifier(ClassifierMixin, Estimator):
    r"""A text classifier: SSGC or SGC on a graph of words and documents (Yao, Mao and Luo, AAAI 2019).

    $$\text{scores} = X \sum_{i=0}^{k} c_i S^i W + b$$

    X holds each document's weighted words, and W is learnt as a linear support vector machine. It is a scikit-learn
    classifier, so `GridSearchCV` and `cross_val_score` take it.

    Args:
        model: The filter, `"ssgc"` or `"sgc"`.
        k: The hops beyond a document's own words. 1 reaches as far as the SGC paper's two. 0 builds no graph.
        alpha: In SSGC, the share of a word's own weight.
        window: How many words in a row count as occurring together.
        max_words: The vocabulary is cut to this many of the most frequent words.
        l2: The penalty on the weights, beside the mean loss. By default it is chosen on held-out documents.
        tokenizer: A function from a string to its tokens. The default is `sgc_dgl.tasks.text.tokenize`.
        seed: Fixes every random choice.
        progress: Whether long work shows a progress bar in a terminal.

    Attributes:
        classes_: The sorted classes, which are the columns of `predict_proba`.
        vocabulary_: The number of each known word.
        l2_: The penalty that was used.

    Examples:
        >>> from sgc_dgl import TextClassifier
        >>> texts = ["A late goal won the match", "Fry the onions in butter"]
        >>> TextClassifier().fit(texts, ["sport", "food"]).predict(["What a goal"]).tolist()
        ['sport']
    """

    model_: WordWeights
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
        self.model = model
        self.k = k
        self.alpha = alpha
        self.window = window
        self.max_words = max_words
        self.l2 = l2
        self.tokenizer = tokenizer
        self.seed = seed
        self.progress = progress
        self._check_params()

    def fit(self, texts: Iterable[str], labels: Iterable[object], *, unlabeled: Iterable[str] = ()) -> "TextClassifier":
        """Learn the classes of some texts.

        Args:
            texts: One string for each document.
            labels: Their classes, as numbers or text, from 2 to 2,000 in all. `""`, None and NaN are refused.
            unlabeled: More texts, which join the graph with no class.

        Returns:
            This estimator.
        """
        self._check_params()
        texts = check_texts(texts, "texts")
        classes, codes = find_classes(check_text_labels(labels, len(texts), "Pass those texts as unlabeled=."))
        if len(classes) < 2:
            found = f"the single class {classes.item()!r}" if len(classes) else "none"
            raise ValueError(f"labels must hold two classes or more to tell apart, but has {found}.")
        all_texts = progress_bar("Reading", texts + check_texts(unlabeled, "unlabeled"), show=self.progress)
        documents = read_documents(all_texts, codes, self.tokenizer or tokenize, self.max_words)

        with (
            plain_float32(torch.device("cpu")),
            threads_for(len(documents.corpus.words)),
            progress_bar("Fitting", unit=" steps", show=self.progress) as bar,
        ):
            l2, sharpness = tune(documents.examples, self.l2, self.seed, bar.update)
            training_set = TrainingSet(documents.examples, self._graph_filter(documents), self.seed)
            weights = training_set.fit(l2, bar.update)
        self._keep(weights.sharpened(sharpness), documents.words, classes, float(l2))
        return self

    def predict_proba(self, texts: Iterable[str]) -> NDArray:
        """Return the (n, C) probabilities of n `texts`. Unseen words are ignored, and no text affects another."""
        return softmax(self._logits(texts), axis=1)

    def predict(self, texts: Iterable[str]) -> NDArray:
        """Return the class of each of `texts`. A text with no known word is scored by the bias alone."""
        best = self._logits(texts).argmax(1)
        return self.classes_[best]

    def score(self, texts: Iterable[str], labels: Iterable[object], sample_weight: NDArray | None = None) -> float:
        """Return the accuracy on `texts` and their `labels`, each weighted by `sample_weight`."""
        predicted = self.predict(texts)
        truth = check_text_labels(labels, len(predicted), "Leave those texts out.")
        if (truth.dtype.kind == "U") != (predicted.dtype.kind == "U"):
            raise TypeError(f"labels holds {truth[0].item()!r}, but the classes are like {predicted[0].item()!r}.")
        return float(np.average(truth == predicted, weights=sample_weight))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to `path`, as one safetensors file with the vocabulary, but no document and no pickle."""
        self._check_fitted()
        arrays = {**self.model_._asdict(), "words": storage.pack_json(list(self.vocabulary_))}
        metadata = {
            "settings": self._fitted_params,
            "own_tokenizer": self._fitted_tokenizer is not tokenize,
            "classes": self.classes_.tolist(),
            "class_dtype": self.classes_.dtype.str,
            "l2": self.l2_,
        }
        storage.save(path, "TextClassifier", FORMAT, arrays, metadata)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, tokenizer: Tokenizer | None = None) -> "TextClassifier":
        """Return the model that any release saved to `path`. A `tokenizer` is code, so pass your own again."""
        arrays, metadata, _ = storage.load(path, "TextClassifier", FORMAT)
        if metadata["own_tokenizer"] and tokenizer is None:
            raise ValueError(f"{path} was fitted with its own tokenizer. Pass the same one: load(path, tokenizer=...).")
        if not metadata["own_tokenizer"] and tokenizer not in (None, tokenize):
            raise ValueError(f"tokenizer is {tokenizer!r}, but {path} was fitted with the built-in one. Leave it out.")
        self = cls(**metadata["settings"], tokenizer=tokenizer)
        words = storage.unpack_json(arrays.pop("words"))
        classes = np.array(metadata["classes"], metadata["class_dtype"])
        self._keep(WordWeights(**arrays), words, classes, metadata["l2"])
        return self

    def _check_params(self) -> None:
        if self.model not in ("ssgc", "sgc"):
            raise ValueError(f"model must be 'ssgc' or 'sgc', but is {self.model!r}.")
        filters.check_hops(self.k)
        filters.check_alpha(self.alpha)
        check_integer("window", self.window, least=2)
        check_integer("max_words", self.max_words, least=1)
        check_integer("seed", self.seed)
        if not (self.l2 is None or (isinstance(self.l2, Real) and 0 < self.l2 < math.inf)):
            raise ValueError(f"l2 must be a positive number, or None to have it chosen, but is {self.l2!r}.")
        if not (self.tokenizer is None or callable(self.tokenizer)):
            raise TypeError(f"tokenizer must be a function such as str.split, but is {self.tokenizer!r}.")

    def _graph_filter(self, documents: Documents) -> GraphFilter | None:
        if self.k == 0:
            return None
        hop_weights = filters.sgc(self.k) if self.model == "sgc" else filters.ssgc(self.k, self.alpha)
        return GraphFilter(text_graph(documents.corpus, documents.counts, int(self.window)), hop_weights)

    def _keep(self, weights: WordWeights, words: list[str], classes: NDArray, l2: float) -> None:
        """Hold what was learnt, and the parameters that it was learnt with."""
        self.model_, self.classes_, self.l2_ = weights, classes, l2
        self.vocabulary_ = {word: number for number, word in enumerate(words)}
        self._fitted_params = {name: plain(getattr(self, name)) for name in _SAVED_PARAMS}
        self._fitted_tokenizer = self.tokenizer or tokenize

    def _logits(self, texts: Iterable[str]) -> NDArray:
        self._check_fitted()
        corpus, words = encode(check_texts(texts, "texts"), self._fitted_tokenizer)
        known = np.array([self.vocabulary_.get(word, -1) for word in words], np.int32)
        return self.model_.scores(corpus.renumbered(known, len(self.vocabulary_)).counts())
