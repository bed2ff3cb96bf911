"""A table of nodes as ids, features, labels and a split."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sgc_dgl.tables.columns import SPLITS, Columns, NodeRules, assign_columns, find_header
from sgc_dgl.tables.delimited import TextFile
from sgc_dgl.tables.files import Matrix, kind_of, read_parquet
from sgc_dgl.tables.numeric import is_number, read_numbers
from sgc_dgl.tables.table import Block, Table, as_text, composed, fold, listing

MAX_ID_BYTES = 10_000
MAX_LABEL_CHARACTERS = 500


@dataclass(frozen=True)
class Nodes:
    """Nodes in the order of their ids."""

    ids: pa.Array  # as written
    keys: pa.Array  # as compared
    feat: Matrix
    labels: NDArray[np.object_] | None
    split: NDArray[np.object_] | None
    rows: NDArray[np.int64]
    columns: Columns


def open_nodes(file: TextFile, rules: NodeRules) -> Table:
    if kind_of(file.path) != "text":
        return read_parquet(file.path, "nodes")
    return file.read(lambda head: find_header(file.path, head, rules), hash_ids=True, known_names=rules.names)


def read_nodes(table: Table, rules: NodeRules, feat: Matrix | None, decimal: str | None) -> Nodes:
    """Read the nodes. `feat`, if given, has one row for each row of the table."""
    block = Block.join(table.map(lambda block: block))
    _drop_blank_end(table, block)
    columns = assign_columns(table, block, rules, wants_features=feat is None)
    ids = as_text(block.cells.column(columns.id))
    keys, order = _sorted(table, block, composed(ids))
    if feat is None:
        if not columns.features:
            raise ValueError(f"{table.path} has no column of numbers. Pass --features.{table.other_readings}")
        feat = read_numbers(table, block, columns.features, decimal, "pass --ignore {}").T
    elif feat.shape[0] != len(ids):
        raise ValueError(
            f"{table.path} has {len(ids):,} nodes, but the features have {feat.shape[0]:,} rows. "
            f"Give one row for each node, in the table's order.{table.other_readings}"
        )
    labels = None if columns.label is None else _labels(table, block, columns.label)[order]
    split = None if columns.split is None else _split(table, block, columns.split)[order]
    return Nodes(ids.take(order), keys, feat[order], labels, split, block.rows[order], columns)


def _drop_blank_end(table: Table, block: Block) -> None:
    """Forget the columns that only a separator at the end of each row makes."""
    width = table.width
    while width > 1 and not (table.names and table.names[width - 1]):
        if pc.max(pc.binary_length(as_text(block.cells.column(width - 1)))).as_py():
            break
        width -= 1
    table.head = [row[:width] for row in table.head]
    table.names = table.names and table.names[:width]


def _sorted(table: Table, block: Block, keys: pa.Array) -> tuple[pa.Array, NDArray[np.int64]]:
    """Sort by id, as numbers if all are, so that nothing later can depend on the order of the rows."""
    lengths = pc.binary_length(keys).to_numpy()
    if not lengths.all():
        raise table.error(block.rows[lengths.argmin()], "the id is empty. Fill it in or delete the row.")
    if lengths.max() > MAX_ID_BYTES:
        raise table.error(block.rows[lengths.argmax()], f"the id is over {MAX_ID_BYTES:,} bytes long. Check --id.")
    by = ["length", "id"] if pc.all(pc.ascii_is_decimal(keys)).as_py() else ["id"]
    order = pc.sort_indices(pa.table({"length": lengths, "id": keys}), [(name, "ascending") for name in by])
    in_order, order = keys.take(order), order.to_numpy().astype(np.int64)
    if (i := pc.index(pc.equal(in_order[1:], in_order[:-1]), True).as_py()) >= 0:
        raise table.error(
            block.rows[order[i + 1]],
            f"the id {listing([repr(in_order[i].as_py())])} is already in row {block.rows[order[i]]}. "
            "Keep one row for each node, or name the column of ids with --id.",
        )
    return in_order, order


def _distinct(block: Block, position: int) -> tuple[list[str], NDArray[np.int32]]:
    encoded = composed(as_text(block.cells.column(position))).dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()


def _labels(table: Table, block: Block, position: int) -> NDArray[np.object_]:
    classes, codes = _distinct(block, position)
    if max(map(len, classes)) > MAX_LABEL_CHARACTERS:
        raise table.error(
            block.rows[np.argmax(codes == classes.index(max(classes, key=len)))],
            f"the label is over {MAX_LABEL_CHARACTERS} characters long. Shorten it, or check --label.",
        )
    cells = block.cells.column(position)
    if cells.null_count and table.separator not in (None, "space") and any(map(is_number, classes)):
        raise table.error(  # A label that is a number would slip into a feature's place unseen.
            block.rows[pc.index(cells.is_null(), True).as_py()],
            f"a cell is missing. Fill it in or, for an empty label, end the row with a {table.separator}.",
        )
    # A rare label that is a common one but for its case or a full stop is a slip, and would become a class.
    commonest: dict[str, tuple[str, int]] = {}
    for code, count in Counter(dict(enumerate(np.bincount(codes).tolist()))).most_common():
        common, most = commonest.setdefault(re.sub(r"\b\.$", "", fold(classes[code])), (classes[code], count))
        if common != classes[code] and count <= max(1, most // 10):
            raise table.error(
                block.rows[np.argmax(codes == code)],
                f"the label {classes[code]!r} is spelt {common!r} elsewhere. "
                "Spell them alike or, if they are different classes, less alike.",
            )
    return np.array(classes, object)[codes]


def _split(table: Table, block: Block, position: int) -> NDArray[np.object_]:
    words, codes = _distinct(block, position)
    for code, word in enumerate(words):
        if fold(word) not in SPLITS:
            raise table.error(
                block.rows[np.argmax(codes == code)],
                f"the split is {listing([repr(word)])}. Write train, val or test, or leave it empty.",
            )
    return np.array([SPLITS[fold(word)] for word in words], object)[codes]
