"""The one check of the labels that users bring, and the classes in them."""

import sys
from collections.abc import Iterable, Mapping, Set, Sized
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sgc_dgl.learning.checks import MAX_CLASSES


def is_missing(labels: ArrayLike) -> NDArray[np.bool_]:
    """Where there is no label: blank text, None, a number that is not finite, or pandas' NA."""
    array = _as_array(labels)
    if array.dtype.kind in "UT":
        return np.char.strip(array) == ""
    if array.dtype.kind == "f":
        return ~np.isfinite(array)
    if array.dtype == object:
        return np.fromiter(map(_is_no_label, array.flat), bool, array.size).reshape(array.shape)
    return np.zeros(array.shape, bool)


def check_labels(
    labels: ArrayLike | Iterable[object],
    size: int,
    rows: NDArray | None = None,
    *,
    unit: str = "node",
    advice: str = "Leave those out.",
    name: str = "labels",
) -> NDArray:
    """The labels at `rows`, as an array of numbers or of text: (n,), or (n, L) for a table. No other label is read.

    Args:
        labels: One entry for each of `size` examples, in a list, array, tensor or pandas object. Position counts.
        size: The number of examples.
        rows: The examples that must have a label. The default is all.
        unit: What messages call an example.
        advice: What to do about missing labels, for the message that refuses them.
        name: What messages call the argument.
    """
    if isinstance(labels, str | bytes | Mapping | Set) or not isinstance(labels, Iterable):
        raise TypeError(f"{name} must be a list with one entry a {unit}, but is a {type(labels).__name__}.")
    array = _as_array(labels if isinstance(labels, Sized) else list(labels))
    if array.shape[:1] != (size,):
        found = f"{len(array):,}" if array.ndim else "a single value"
        raise ValueError(f"{name} must have an entry for each of the {size:,} {unit}s, but has {found}.")
    if array.ndim > 2:
        raise ValueError(f"{name} must have one or two dimensions, but has shape {array.shape}.")
    rows = np.arange(size) if rows is None else rows
    chosen = array[rows, 0] if array.shape[1:] == (1,) else array[rows]

    missing = is_missing(chosen)
    lacking = rows[missing.any(1) if missing.ndim == 2 else missing]
    if len(lacking):
        raise ValueError(f"{name} is missing for {len(lacking):,} {unit}s, first {unit} {lacking[0]}. {advice}")
    return _typed(chosen, name)


def find_classes(labels: NDArray) -> tuple[NDArray, NDArray[np.int64]]:
    """The sorted classes among checked (n,) labels, and each label's place among them."""
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"labels has {len(classes):,} classes, and the limit is {MAX_CLASSES:,}.")
    return classes, codes.astype(np.int64)


def _as_array(labels: object) -> NDArray:
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(labels, torch.Tensor):
        tensor = labels.detach().cpu()
        return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()
    # Lists, and pandas' own types, go by way of objects, so that a missing value cannot change the others' type.
    dtype = getattr(labels, "dtype", None)
    if isinstance(labels, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(labels), np.array(None), labels.data.astype(object))
    if isinstance(dtype, np.dtype):
        return np.asarray(labels)
    if dtype is not None and hasattr(labels, "tolist"):
        labels = labels.tolist()
    return np.asarray(labels, dtype=object)


def _is_no_label(label: object) -> bool:
    if isinstance(label, str):
        return not label.strip()
    if isinstance(label, float | np.floating):
        return not np.isfinite(label)
    return label is None or type(label).__name__ in ("NAType", "NaTType")


def _typed(labels: NDArray, name: str) -> NDArray:
    if labels.dtype.kind in "OT":
        entries = [label.item() if getattr(label, "ndim", None) == 0 else label for label in labels.flat]
        types = set(map(type, entries))
        for kind in types:
            if not issubclass(kind, str | Real):
                raise TypeError(f"{name} must be numbers or text, but holds {kind.__name__}.")
        if len({issubclass(kind, str) for kind in types}) > 1:
            raise TypeError(f"{name} mixes text and numbers. Make them all text, or all numbers.")
        labels = np.array(entries).reshape(labels.shape)
    if labels.dtype.kind not in "biufU":
        raise TypeError(f"{name} must be numbers or text, but holds {labels.dtype}.")
    return labels
