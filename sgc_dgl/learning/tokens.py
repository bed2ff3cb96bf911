"""From strings to word ids."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

Tokenizer = Callable[[str], Iterable[str]]

# Thai, Lao, Myanmar, Khmer, kana and Han put no spaces between words.
_UNSPACED = re.compile("([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]+)")


class _Spacing(dict[int, str]):
    """A table for `str.translate` that leaves spaces between words. `\\w` would cut Hindi at every vowel sign."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if (category == "Cf" and character != "\u200b") or "\ufe00" <= character <= "\ufe0f":
            self[code] = ""  # Soft hyphens, joiners and the like are invisible. A zero-width space is still a space.
        elif category == "So":
            self[code] = f" {character} "
        else:
            self[code] = character if category[0] in "LMN" else " "
        return self[code]


_SPACING = _Spacing()


def tokenize(text: str) -> list[str]:
    """Runs of letters and digits in any script, without case, and each emoji. Saved models rely on these very rules.

    A script with no spaces gives each character and each pair of neighbours.
    """
    spaced = unicodedata.normalize("NFKC", text).casefold().translate(_SPACING)
    return (spaced if spaced.isascii() else _UNSPACED.sub(_characters_and_pairs, spaced)).split()


def _characters_and_pairs(match: re.Match[str]) -> str:
    run = match[0]
    tokens = [run[0]]
    for previous, character in pairwise(run):
        tokens += [previous + character, character]
    return f" {' '.join(tokens)} "


class Corpus(NamedTuple):
    """Documents laid end to end: document d is `words[starts[d]:starts[d + 1]]`."""

    words: NDArray  # int32 ids
    starts: NDArray  # int64
    n_words: int

    def counts(self) -> sp.csr_array:
        """How often each word stands in each document."""
        ones = np.ones(len(self.words), np.float32)
        counts = sp.csr_array((ones, self.words, self.starts), shape=(len(self.starts) - 1, self.n_words))
        by_word = counts.tocsc()  # Turning it twice sorts it in linear time.
        by_word.sum_duplicates()
        return by_word.tocsr()

    def subset(self, kept: NDArray[np.bool_]) -> "Corpus":
        """The documents where `kept` is true."""
        lengths = np.diff(self.starts)
        starts = np.concatenate([[0], lengths[kept].cumsum()])
        return Corpus(self.words[np.repeat(kept, lengths)], starts, self.n_words)

    def renumbered(self, new_ids: NDArray, n_words: int) -> "Corpus":
        """The same documents with each word under its new id. A word whose new id is -1 is left out."""
        words = new_ids.astype(np.int32)[self.words]
        kept = np.flatnonzero(words >= 0)
        return Corpus(words[kept], np.searchsorted(kept, self.starts), n_words)


def encode(texts: Iterable[str], tokenizer: Tokenizer) -> tuple[Corpus, list[str]]:
    """Number the words of `texts` in order of first use, and list them."""
    ids: defaultdict[str, int] = defaultdict(count().__next__)
    words: list[int] = []
    starts = [0]
    for text in texts:
        tokens = tokenizer(text)
        try:
            words += map(ids.__getitem__, tokens)
        except TypeError as error:
            raise _not_tokens(tokens) from error
        if isinstance(tokens, str):
            raise _not_tokens(tokens)
        starts.append(len(words))
    if strange := [word for word in ids if not isinstance(word, str)]:
        raise _not_tokens(strange)
    return Corpus(np.fromiter(words, np.int32, len(words)), np.array(starts), len(ids)), list(ids)


def _not_tokens(returned: object) -> TypeError:
    return TypeError(f"tokenizer must return a list of strings, but gave {returned!r:.60}.")
