"""Free text, as TF-IDF: an output for each word that several cells use, in rows of length 1."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp
from numpy.typing import NDArray

from sgc_dgl.learning.columns.cells import Columns, Text
from sgc_dgl.learning.idf import document_frequency, inverse_document_frequency
from sgc_dgl.learning.tokens import Corpus, encode, tokenize

MAX_WORDS = 30_000  # The commonest are kept.
_BYTES_AT_ONCE = 2**24


@dataclass
class Words:
    key: ClassVar[str] = "words"
    name: str
    vocabulary: list[str]
    idf: NDArray[np.float32]

    @classmethod
    def fit(cls, name: str, table: Columns) -> "Words":
        """Words that stand in one cell, or in all, tell no rows apart. Copies of a cell count once."""
        text = Text.of(table[name])
        counts, words = _count_words(text.sample(_documents_at_once(text)))
        frequency = document_frequency(counts)
        useful = np.flatnonzero((frequency > 1) & (frequency < counts.shape[0]))
        kept = sorted(useful, key=lambda word: (-frequency[word], words[word]))[:MAX_WORDS]
        idf = inverse_document_frequency(counts)[kept].astype(np.float32)
        return cls(name, [words[word] for word in kept], idf)

    @property
    def widths(self) -> dict[str, int]:
        return {self.name: len(self.vocabulary)}

    def encode(self, table: Columns) -> sp.csr_array:
        text = Text.of(table[self.name])
        step = _documents_at_once(text)
        blocks = [self._weigh(text.distinct[start : start + step]) for start in range(0, len(text.distinct), step)]
        missing_row = sp.csr_array((1, len(self.vocabulary)), dtype=np.float32)
        return sp.csr_array(sp.vstack([*blocks, missing_row], format="csr"))[text.codes]

    def _weigh(self, documents: pa.Array) -> sp.csr_array:
        weights, _ = _count_words(documents, self.vocabulary)
        weights.data = (1 + np.log(weights.data)) * self.idf[weights.indices]
        lengths = np.sqrt(weights.power(2).sum(axis=1))
        weights.data /= np.repeat(lengths, np.diff(weights.indptr))
        weights.indices, weights.indptr = weights.indices.astype(np.int32), weights.indptr.astype(np.int32)
        return weights


def _documents_at_once(text: Text) -> int:
    return max(1, _BYTES_AT_ONCE * len(text.distinct) // max(text.distinct.nbytes, 1))


def _count_words(documents: pa.Array, vocabulary: list[str] | None = None) -> tuple[sp.csr_array, list[str]]:
    """How often each document uses each word: of `vocabulary`, or else of all that there are.

    No word spans a space, so Arrow cuts the text at spaces, and the tokeniser sees each distinct piece only once.
    """
    split = pc.ascii_split_whitespace(documents)
    pieces = pc.dictionary_encode(split.flatten())
    pieces_in_documents = Corpus(pieces.indices.to_numpy(), split.offsets.to_numpy(), len(pieces.dictionary))
    words_in_pieces, words = encode(pieces.dictionary.to_pylist(), tokenize)
    if vocabulary is not None:
        places = {word: place for place, word in enumerate(vocabulary)}
        new_ids = np.array([places.get(word, -1) for word in words], np.int32)
        words_in_pieces, words = words_in_pieces.renumbered(new_ids, len(vocabulary)), vocabulary
    counts = pieces_in_documents.counts() @ words_in_pieces.counts()
    counts.sort_indices()
    return counts, words
