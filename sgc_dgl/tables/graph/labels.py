"""Labels, as classes or as numbers to regress on, and the split."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sgc_dgl.learning.columns.numbers import MISSING, is_missing, parse_numbers
from sgc_dgl.learning.columns.values import parse_yes_no
from sgc_dgl.tables.cells import are_numbers, canonical, composed, fold, listing
from sgc_dgl.tables.graph.numbers import NumberReader
from sgc_dgl.tables.layout import CellRules
from sgc_dgl.tables.names import MASKS
from sgc_dgl.tables.table import Table

MAX_LABEL_CHARACTERS = 500
_FEW_CLASSES, _MANY_CLASSES = 20, 1000
_CLASS_NAMES = ("label", "labels", "class", "category", "community", "cluster", "group", "y")
_NO_LABEL = MISSING | {".", "unknown", "unlabelled", "unlabeled"}
_SENTINELS = ("-1", "-9", "-99", "-100", "-999", "-9999")
_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
    **dict.fromkeys((*_NO_LABEL, "unused", "predict"), ""),
}


def read_labels(numbers: NumberReader, position: int, rules: CellRules) -> tuple[NDArray, NDArray | None]:
    """The labels as text, empty where a node has none, and for regression as numbers too."""
    nodes = numbers.table
    encoded = nodes.text(position).dictionary_encode()
    written, codes = encoded.dictionary, encoded.indices.to_numpy()
    if (is_long := pc.utf8_length(written).to_numpy() > MAX_LABEL_CHARACTERS).any():
        problem = f"the label is over {MAX_LABEL_CHARACTERS} characters long"
        raise nodes.error(is_long[codes].argmax(), f"{problem}. Shorten it, or check `label=`.")
    spellings = composed(written) if rules.exact_labels else canonical(written)
    markers = _NO_LABEL if rules.unlabelled is None else rules.unlabelled
    is_marker = is_missing(spellings, markers) | is_missing(written, markers)
    is_unlabelled, classes = is_marker[codes], pc.unique(pc.filter(spellings, ~is_marker))
    seen_markers = sorted(set(pc.filter(spellings, is_marker).to_pylist()) - {""})
    if rules.unlabelled is None:
        _ask_about_sentinel(nodes, classes, seen_markers)
        if seen_markers:
            nodes.note(f"took the label {listing(seen_markers)} as none. If it is a class, pass `unlabelled=''`.")

    labels = pc.if_else(is_marker, "", spellings).to_pylist()
    if rules.task == "numbers" or (rules.task == "auto" and _are_quantities(nodes, position, classes, ~is_unlabelled)):
        targets = numbers.read(position, is_unlabelled)
        if (is_faulty := ~np.isfinite(targets) & ~is_unlabelled).any():
            cell = written[codes[is_faulty.argmax()]].as_py()
            way_out = f"Correct it, or pass `unlabelled={[*seen_markers, cell]!r}` or `task='classes'`."
            raise nodes.error(is_faulty.argmax(), f"the label {cell!r} is not a finite number. {way_out}")
        return np.array(labels, object)[codes], targets
    return np.array(labels if rules.exact_labels else _spelt_alike(nodes, labels, codes), object)[codes], None


def _ask_about_sentinel(nodes: Table, classes: pa.Array, markers: list[str]) -> None:
    """`-1` beside `1` alone is a class. Beside several others, none of them negative, it may mean "unknown"."""
    negative = classes.filter(pc.starts_with(classes, "-")).to_pylist()
    if len(negative) == 1 and negative[0] in _SENTINELS and len(classes) > 2:
        raise ValueError(
            f"{nodes.path}: the label {negative[0]} may mean that a node has none. "
            f"Pass `unlabelled={negative + markers!r}` if so, and `unlabelled={markers or ''!r}` if it is a label."
        )


def _are_quantities(nodes: Table, position: int, classes: pa.Array, is_labelled: NDArray[np.bool_]) -> bool:
    """Fractions are quantities and a few whole numbers are classes. For more, their count or their name must tell."""
    if len(classes) <= 2 or are_numbers(classes).mean() < 0.9 or pc.match_substring_regex(classes, r"^0\d").true_count:
        return False
    if pc.match_substring_regex(classes, r"\d[.,]\d").true_count:
        return True
    if len(classes) <= _FEW_CLASSES:
        return False
    if len(classes) > min(_MANY_CLASSES, is_labelled.sum() / 2):
        return True
    has_no_holes = np.nanmax(parse_numbers(classes)) <= len(classes)
    if has_no_holes and (nodes.names is None or nodes.is_named(position, _CLASS_NAMES)):
        return False
    raise ValueError(
        f"{nodes.path}: the {len(classes):,} different whole numbers in column {nodes.name(position)!r} may be "
        "classes or quantities. Pass `task='classes'` or `task='numbers'`."
    )


def _spelt_alike(nodes: Table, spellings: list[str], codes: NDArray[np.int32]) -> list[str]:
    """Words that differ only by case or a full stop take their commonest spelling. `Aa` and `AA` may be two classes."""
    counts = np.bincount(codes)
    commonest: dict[str, str] = {}
    renamed = {}
    for code in sorted(range(len(spellings)), key=lambda code: (-counts[code], spellings[code])):
        spelling = spellings[code]
        word = re.sub(r"\b\.$", "", fold(spelling))
        if commonest.setdefault(word, spelling) == spelling:
            continue
        if len(word) < 3 and word != "no":
            problem = f"the label {spelling!r} is spelt {commonest[word]!r} elsewhere"
            way_out = "Spell them alike or, if they are different classes, pass `exact_labels=True`"
            raise nodes.error(np.argmax(codes == code), f"{problem}. {way_out}.")
        renamed[spelling] = commonest[word]
    if renamed:
        nodes.note(
            f"took the label {listing(renamed)} as {listing(renamed.values())}. `exact_labels=True` keeps them apart."
        )
    return [renamed.get(spelling, spelling) for spelling in spellings]


def split_of(word: str) -> str | None:
    return _SPLITS.get(fold(word), _SPLITS.get(fold(word).removesuffix(".")))


def read_split(nodes: Table, position: int) -> NDArray[np.object_]:
    encoded = nodes.text(position).dictionary_encode()
    words, codes = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    parts = [split_of(word) for word in words]
    if None in parts:
        code = parts.index(None)
        way_out = f"Write train, val or test, leave it empty, or pass `ignore={nodes.name(position)!r}`."
        raise nodes.error(np.argmax(codes == code), f"the split is {listing([words[code]])}. {way_out}")
    return np.array(parts, object)[codes]


def read_masks(nodes: Table, positions: list[int]) -> NDArray[np.object_] | None:
    """The split that DGL's `train_mask`, `val_mask` and `test_mask` give."""
    split = np.full(len(nodes), "", object)
    for position in positions:
        name, cells = nodes.name(position), nodes.text(position)
        answers = parse_yes_no(cells)
        if (is_other := np.isnan(answers) & ~is_missing(cells)).any():
            raise nodes.error(is_other.argmax(), f"{name} is not true or false. Correct it, or pass `ignore={name!r}`.")
        is_member = answers == 1
        if (is_taken := is_member & (split != "")).any():
            raise nodes.error(is_taken.argmax(), f"the node is in {name} and in another mask. Keep it in one.")
        split[is_member] = next(part for mask, part in MASKS.items() if nodes.is_named(position, [mask]))
    return split if (split != "").any() else None
