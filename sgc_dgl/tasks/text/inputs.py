"""Checking the texts and labels that users bring."""

from collections.abc import Iterable, Mapping, Set

from numpy.typing import NDArray

from sgc_dgl.learning.labels import check_labels


def check_texts(texts: Iterable[str], name: str) -> list[str]:
    """A new list of the strings in `texts`."""
    is_list = isinstance(texts, Iterable) and not isinstance(texts, str | bytes | Mapping | Set)
    if not is_list or getattr(texts, "ndim", 1) != 1:
        shape = f" of shape {tuple(texts.shape)}" if hasattr(texts, "shape") else ""
        raise TypeError(f"{name} must be a list with one entry a document, but is a {type(texts).__name__}{shape}.")
    documents = list(texts)
    for place, text in enumerate(documents):
        if not isinstance(text, str):
            raise TypeError(
                f"{name} must hold strings, but entry {place} is {text!r:.40}. Write '' for a missing text."
            )
    return documents


def check_text_labels(labels: Iterable[object], n_texts: int, advice: str) -> NDArray:
    """One number or string for each text. `advice` says what to do with texts that have none."""
    checked = check_labels(labels, n_texts, unit="text", advice=advice)
    if checked.ndim != 1:
        raise ValueError(f"labels must hold one number or string a text, but has shape {checked.shape}.")
    return checked
