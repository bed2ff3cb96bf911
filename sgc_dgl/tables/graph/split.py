"""The split: a column of words, or DGL's masks."""

import numpy as np
from numpy.typing import NDArray

from sgc_dgl.learning.columns.numbers import is_missing
from sgc_dgl.learning.columns.spec import parse_yes_no
from sgc_dgl.questions import Choice
from sgc_dgl.tables.cells import fold, listing
from sgc_dgl.tables.graph.labels import NO_LABEL
from sgc_dgl.tables.layout import NodeRoles
from sgc_dgl.tables.names import MASKS
from sgc_dgl.tables.table import Table

_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
    **dict.fromkeys((*NO_LABEL, "unused", "predict"), ""),
}


def split_of(word: str) -> str | None:
    return _SPLITS.get(fold(word), _SPLITS.get(fold(word).removesuffix(".")))


def read_split(nodes: Table, roles: NodeRoles) -> NDArray[np.object_] | None:
    if roles.split is not None:
        return _from_words(nodes.column(roles.split))
    split = np.full(len(nodes), "", object)
    for mask in map(nodes.column, roles.masks):
        name, answers = mask.name(0), parse_yes_no(mask.text(0))
        if (is_other := np.isnan(answers) & ~is_missing(mask.text(0))).any():
            raise mask.error(is_other.argmax(), f"{name} is not true or false. Correct it.", Choice(ignore=name))
        if (is_taken := (answers == 1) & (split != "")).any():
            raise mask.error(is_taken.argmax(), f"the node is in {name} and in another mask. Keep it in one.")
        split[answers == 1] = next(part for usual_name, part in MASKS.items() if mask.is_named(0, [usual_name]))
    return split if roles.masks and (split != "").any() else None


def _from_words(column: Table) -> NDArray[np.object_]:
    encoded = column.text(0).dictionary_encode()
    words, codes = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    parts = [split_of(word) for word in words]
    if None in parts:
        code = parts.index(None)
        problem = f"the split is {listing([words[code]])}. Write train, val or test, or leave it empty."
        raise column.error(np.argmax(codes == code), problem, Choice("if it is no split", ignore=column.name(0)))
    return np.array(parts, object)[codes]
