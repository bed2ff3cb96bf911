import unicodedata
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sgc_dgl.learning.tokens import encode
from sgc_dgl.tasks.text import tokenize


# Saved models were fitted with these very rules. To change one, add a format version.
@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("", []),
        (" ...\r\n", []),
        ("It's 3 O'Clock, snake_case!", ["it", "s", "3", "o", "clock", "snake", "case"]),
        ("\ufeffStraße\u00a0ＡＢＣ ﬁn hy\u00adphen", ["strasse", "abc", "fin", "hyphen"]),  # noqa: RUF001
        (unicodedata.normalize("NFD", "Café"), ["café"]),
        ("Привет, МИР", ["привет", "мир"]),
        ("हिन्दी भाषा।", ["हिन्दी", "भाषा"]),
        ("مرحبا، بالعالم", ["مرحبا", "بالعالم"]),
        ("한국어 문장", ["한국어", "문장"]),
        ("用GPU计算。好", ["用", "gpu", "计", "计算", "算", "好"]),
        ("ねこ", ["ね", "ねこ", "こ"]),
        ("แมว", ["แ", "แม", "ม", "มว", "ว"]),
        ("good👍❤\ufe0fone\u200btwo", ["good", "👍", "❤", "one", "two"]),
        ("nul\0half\ud800pair", ["nul", "half", "pair"]),
    ],
)
def test_tokens(text, tokens):
    assert tokenize(text) == tokens


@given(st.lists(st.text(max_size=20), max_size=6))
def test_counts_are_those_of_a_counter(texts):
    corpus, words = encode(texts, tokenize)
    for text, row in zip(texts, corpus.counts().toarray(), strict=True):
        assert {word: count for word, count in zip(words, row, strict=True) if count} == Counter(tokenize(text))
