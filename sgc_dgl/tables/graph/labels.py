"""Labels: classes, lists of classes, or numbers to regress on."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sgc_dgl.learning.checks import MAX_CLASSES
from sgc_dgl.learning.columns.cells import is_list_type
from sgc_dgl.learning.columns.numbers import MISSING, are_numbers, is_missing, matches, parse_numbers
from sgc_dgl.learning.columns.spec import parse_yes_no
from sgc_dgl.questions import Choice, Question
from sgc_dgl.tables.cells import canonical, composed, fold, listing
from sgc_dgl.tables.graph.features import read_numbers
from sgc_dgl.tables.layout import Options, Task
from sgc_dgl.tables.table import Table, is_position

MAX_LABEL_CHARACTERS = 500
NO_LABEL = MISSING | {".", "unknown", "unlabelled", "unlabeled"}
_FEW_CLASSES, _MANY_CLASSES = 20, 1000
_CLASS_NAMES = ("label", "labels", "class", "category", "community", "cluster", "group", "y")
_SENTINELS = ("-1", "-9", "-99", "-100", "-999", "-9999")


class Labels(NamedTuple):
    task: Task | None
    text: NDArray[np.object_] | None = None  # empty where a node has none
    targets: NDArray | None = None
    classes: Sequence[str] = ()


def read_labels(column: Table, options: Options) -> Labels:
    encoded = _as_text(column).dictionary_encode()
    written, codes = encoded.dictionary, encoded.indices.to_numpy()
    if (is_long := pc.utf8_length(written).to_numpy() > MAX_LABEL_CHARACTERS).any():
        problem = f"the label is over {MAX_LABEL_CHARACTERS} characters long. Shorten it."
        raise column.error(is_long[codes].argmax(), problem, Choice("if it is the wrong column", label=...))
    spellings = composed(written) if options.exact_labels else canonical(written)
    markers = NO_LABEL if options.unlabelled is None else options.unlabelled
    is_marker = is_missing(spellings, markers) | is_missing(written, markers)
    distinct = pc.unique(pc.filter(spellings, ~is_marker))
    seen_markers = sorted({*pc.filter(spellings, is_marker).to_pylist()} - {""})
    if options.unlabelled is None:
        _ask_about_markers(column, distinct, seen_markers, has_model=options.like is not None)

    labels, task = pc.if_else(is_marker, "", spellings).to_pylist(), options.task
    if task in (None, "auto") and _are_lists(column, distinct):
        task = "multilabel"
        column.note("took the labels as lists.", Choice("if each cell is one class", task="classes"))
    if task == "numbers" or (task == "auto" and _are_quantities(column, distinct, (~is_marker)[codes].sum())):
        with column.locating_cells():
            targets = read_numbers(column, options.decimal, pc.if_else(is_marker[codes], "", column.text(0)))
        if (is_faulty := ~np.isfinite(targets) & ~is_marker[codes]).any():
            cell = written[codes[is_faulty.argmax()]].as_py()
            choices = Choice("if it means none", unlabelled=[*seen_markers, cell]), Choice(task="classes")
            raise column.error(is_faulty.argmax(), f"the label {cell!r} is not a finite number. Correct it.", *choices)
        return Labels("numbers", np.array(labels, object)[codes], targets)

    lists = _split(labels) if task == "multilabel" else [[label] if label else [] for label in labels]
    counts: Counter[str] = Counter()
    for items, count in zip(lists, np.bincount(codes).tolist(), strict=True):
        counts.update(dict.fromkeys(items, count))
    earlier = options.like.classes if options.like else []
    usual = {word: word for word in counts} if options.exact_labels else _usual_spellings(column, counts, earlier)
    classes = [*earlier, *sorted(set(usual.values()) - set(earlier))]
    sets = [sorted({usual[item] for item in items}) for items in lists]
    text = np.array([";".join(items) or (label and "[]") for items, label in zip(sets, labels, strict=True)], object)
    if task != "multilabel":
        return Labels("classes", text[codes], None, classes)
    if not 2 <= len(classes) <= MAX_CLASSES:
        problem = f"{column.path}: lists need 2 to {MAX_CLASSES:,} different labels, and these have {len(classes):,}."
        raise Question(problem, Choice("if each cell is one class", task="classes"))
    places, targets = {name: place for place, name in enumerate(classes)}, np.zeros((len(sets), len(classes)), bool)
    for row, items in zip(targets, sets, strict=True):
        row[[places[item] for item in items]] = True
    return Labels(task, text[codes], targets[codes], classes)


def _as_text(column: Table) -> pa.Array:
    cells = column.columns[0]
    if not is_list_type(cells):
        return column.text(0)
    items = pc.binary_join(cells.combine_chunks().cast(pa.list_(pa.string())), ";")
    return pc.binary_join_element_wise("[", items, ";]", "").fill_null("")


def _ask_about_markers(column: Table, classes: pa.Array, markers: list[str], has_model: bool) -> None:
    """`-1` beside `1` alone is a class, and `NA` among ordinary names is none. Other cases can be either."""
    negative = classes.filter(pc.starts_with(classes, "-")).to_pylist()
    if len(negative) == 1 and negative[0] in _SENTINELS and len(classes) > 2:
        choices = Choice("if so", unlabelled=negative + markers), Choice("if it is a label", unlabelled=markers or "")
        raise Question(f"{column.path}: the label {negative[0]} may mean that a node has none.", *choices)
    are_words = ~are_numbers(classes) & np.isnan(parse_yes_no(classes))
    are_codes = are_words & matches(classes, "^([A-Za-z]{2}|[A-Z]{3,5})$")
    for marker in markers:
        as_class = Choice("if it is a class", unlabelled=[other for other in markers if other != marker] or "")
        peers = {"none": are_words, "na": are_codes}.get(marker.lower())
        if peers is not None and 2 * peers.sum() > len(classes) and not has_model:
            problem = f"{column.path}: the label {marker!r} may be a class, or mean that a node has none."
            raise Question(problem, as_class, Choice("if it means none", unlabelled=markers))
        column.note(f"took the label {marker!r} as none.", as_class)


def _are_lists(column: Table, cells: pa.Array) -> bool:
    """They are if they have brackets, or if an item comes first in one cell and later in another."""
    if are_numbers(cells).all():
        return False
    if matches(cells, r"^\[.*\]$|^\{.*\}$").all():
        return True
    lists = _split(cells[:10_000].to_pylist())
    if {item for items in lists for item in items[:1]}.isdisjoint(item for items in lists for item in items[1:]):
        return False
    if matches(cells, "[;|]").any():
        return True
    problem = (
        f"{column.path}: a label such as {pc.filter(cells, matches(cells, ','))[0].as_py()!r} may be a list, or a name."
    )
    raise Question(problem, Choice("for lists", task="multilabel"), Choice("for names", task="classes"))


def _split(cells: list[str]) -> list[list[str]]:
    """`a;b`, `a|b`, `a, b` and `['a', 'b']`. Equally long lists of 0 and 1 mark the classes 0, 1, 2..."""
    mark = next((mark for mark in ";|," if any(mark in cell for cell in cells)), ";")
    pieces = (re.split(f"[{mark}]|' '", cell.strip("[]{}")) for cell in cells)
    lists = [[item for piece in parts if (item := piece.strip(" '\""))] for parts in pieces]
    lengths = {len(items) for items in lists if items}
    if len(lengths) == 1 and min(lengths) > 1 and all({*items} <= {"0", "1"} for items in lists):
        return [[str(place) for place, item in enumerate(items) if item == "1"] for items in lists]
    return lists


def _are_quantities(column: Table, classes: pa.Array, n_labelled: int) -> bool:
    """Fractions are quantities and a few whole numbers are classes. For more, their count or their name must tell."""
    if len(classes) <= 2 or are_numbers(classes).mean() < 0.9 or matches(classes, r"^0\d").any():
        return False
    if matches(classes, r"\d[.,]\d").any():
        return True
    if len(classes) <= _FEW_CLASSES:
        return False
    if len(classes) > min(_MANY_CLASSES, n_labelled / 2):
        return True
    has_no_holes = np.nanmax(parse_numbers(classes)) <= len(classes)
    if has_no_holes and (is_position(column.name(0)) or column.is_named(0, _CLASS_NAMES)):
        return False
    problem = f"the {len(classes):,} different whole numbers in column {column.name(0)!r} may be classes or quantities."
    raise Question(f"{column.path}: {problem}", Choice(task="classes"), Choice(task="numbers"))


def _usual_spellings(column: Table, counts: Counter[str], earlier: Sequence[str]) -> dict[str, str]:
    """Words that differ only by case or a full stop take the `earlier` spelling, or else their commonest."""
    by_word: dict[str, str] = {}
    usual = {}
    for spelling in dict.fromkeys([*earlier, *sorted(counts, key=lambda spelling: (-counts[spelling], spelling))]):
        word = re.sub(r"\b\.$", "", fold(spelling))
        usual[spelling] = other = spelling if spelling in earlier else by_word.get(word, spelling)
        by_word.setdefault(word, spelling)
        if other != spelling and other in counts and len(word) < 3 and word != "no":  # `Aa` and `AA` may be two.
            problem = f"the label {spelling!r} is spelt {other!r} elsewhere. Spell them alike."
            with column.locating_cells():
                raise Question(problem, Choice("if they are two classes", exact_labels=True), cell=spelling)
    if renamed := {spelling: other for spelling, other in usual.items() if spelling != other}:
        remark = f"took the label {listing(renamed)} as {listing(renamed.values())}."
        column.note(remark, Choice("to keep them apart", exact_labels=True))
    return usual
