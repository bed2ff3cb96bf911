"""Checking the texts and labels that users bring."""

from collections.abc import Iterable, Mapping, Set
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from sgc_dgl.learning.checks import MAX_CLASSES


def read_texts(texts: Any, name: str) -> list[str]:
    """A new list of the strings in `texts`."""
    documents = _entries(texts, name)
    for place, text in enumerate(documents):
        if not isinstance(text, str):
            raise TypeError(f"{name} must hold strings, but entry {place} is {text!r:.40}. Write '' for a gap.")
    return documents


def read_labels(labels: Any, n_texts: int) -> tuple[NDArray, NDArray]:
    """The sorted classes, and each text's place among them."""
    entries = _entries(labels, "labels")
    if len(entries) != n_texts:
        raise ValueError(f"labels must have an entry for each of the {n_texts:,} texts, but has {len(entries):,}.")
    for place, label in enumerate(entries):
        if not isinstance(label, str | Real | np.bool_) or label != label:
            raise ValueError(
                f"labels must hold one number or string a text, but entry {place} is {label!r:.40}. "
                "Pass texts that have no label as unlabeled=."
            )
    if len({isinstance(label, str) for label in entries}) > 1:
        raise TypeError("labels mixes text and numbers. Make them all text, or all numbers.")
    distinct = sorted(set(entries))
    if not 2 <= len(distinct) <= MAX_CLASSES:
        found = f"the single class {distinct[0]!r}" if len(distinct) == 1 else f"{len(distinct):,}"
        raise ValueError(f"labels must hold from 2 to {MAX_CLASSES:,} classes to tell apart, but has {found}.")
    places = {label: place for place, label in enumerate(distinct)}
    return np.array(distinct), np.array([places[label] for label in entries], np.int64)


def _entries(series: Any, name: str) -> list[Any]:
    if (
        isinstance(series, str | bytes | Mapping | Set)
        or not isinstance(series, Iterable)
        or getattr(series, "ndim", 1) != 1
    ):
        shape = f" of shape {tuple(series.shape)}" if hasattr(series, "shape") else ""
        raise TypeError(f"{name} must be a list with one entry a document, but is a {type(series).__name__}{shape}.")
    return series.tolist() if isinstance(series, Tensor | np.ndarray) else list(series)
