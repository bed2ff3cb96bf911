"""The shape of a node table: where its header is, and what each column is for."""

from collections.abc import Sequence
from dataclasses import dataclass

from sgc_dgl.tables.lines import Row, usual
from sgc_dgl.tables.numeric import is_number, is_words
from sgc_dgl.tables.table import Block, Column, Table, as_text, fold, is_position, listing

SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
    **dict.fromkeys(("", "none", "unused", "unlabelled", "unlabeled", "predict"), ""),
}
MASKS = {"train_mask": "train", "val_mask": "val", "valid_mask": "val", "test_mask": "test"}


@dataclass(frozen=True)
class Columns:
    """The part that each column plays, by position."""

    names: list[str] | None
    width: int
    id: int
    label: int | None
    split: int | None
    features: list[int]


@dataclass(frozen=True)
class NodeRules:
    """What the user said about the nodes. With `like`, the features are those of an earlier table."""

    id: Column | None = None
    label: Column | None = None
    split: Column | None = None
    ignore: Sequence[Column] = ()
    like: Columns | None = None

    @property
    def names(self) -> set[str]:
        """Cells that give a header away."""
        given: list[Column | None] = ["id", "label", self.id, self.label, self.split]
        if self.like and self.like.names:
            given.append(self.like.names[self.like.id] or None)
        return {fold(str(column)) for column in given if column is not None and not is_position(column)}


def find_header(path: str, head: list[Row], rules: NodeRules) -> int:
    """Below any titles, a row is the header if it has a known name, or text above the columns of numbers."""
    lower = head[len(head) // 2 :]
    width, filled = usual(len(row.cells) for row in lower), usual(row.filled for row in lower)
    fitting = [row for row in head if 2 * row.filled > filled and abs(len(row.cells) - width) <= 1] or head
    own = int(rules.id) % width if rules.id is not None and is_position(rules.id) else 0
    sample = [row.cells for row in (fitting[len(fitting) // 2 :] if len(fitting) > 2 else fitting[-1:])[-5:]]
    numeric = [i for i in range(width) if 2 * sum(i < len(row) and is_number(row[i]) for row in sample) > len(sample)]
    numeric = [i for i in numeric if i != own] or numeric  # Ids may mix numbers and text, so they tell least.

    def words(row: Row) -> list[str]:
        return [row.cells[i] for i in numeric if i < len(row.cells) and row.cells[i] and not is_number(row.cells[i])]

    def is_title(row: Row) -> bool:
        """Beside a matrix of features, an id and an empty label can be a whole node."""
        return not any(map(is_number, row.cells)) and (len(numeric) > 1 or len(row.cells) != width)

    for row in fitting[: 5 if numeric else 1]:
        if not rules.names.isdisjoint(map(fold, row.cells)) and (row is fitting[0] or words(row)):
            return row.number
    first = fitting[0]
    if not words(first):
        above = head[: head.index(first)]
        return above[-1].number if above and all(map(is_title, above)) else 0
    if any(is_number(first.cells[i]) for i in numeric if i < len(first.cells)):
        raise ValueError(
            f"{path}, row {first.number}: {listing([repr(words(first)[0])])} stands in a column of numbers. If this "
            f"row is the header, pass --nodes-header {first.number}. If it is a node, put a number there."
        )
    return first.number


def assign_columns(table: Table, block: Block, rules: NodeRules, wants_features: bool) -> Columns:
    """Give each column its part, and note those that get none."""
    like = rules.like if wants_features else None
    if like and not like.features:
        raise ValueError(f"The model's features were a matrix, and not columns of {table.path}. Pass --features.")
    if like and not (like.names and table.names):
        return _by_position(table, like)

    ignored = {table.find(column, "--ignore") for column in rules.ignore}

    def find(column: Column | None, part: str) -> int | None:
        if column is not None:
            return table.find(column, f"--{part}")
        return None if table.named(part) in ignored else table.named(part)

    own = (_earlier_id(table, rules.like) if rules.like and rules.id is None else find(rules.id, "id")) or 0
    label, split = (None, None) if rules.like else (find(rules.label, "label"), find(rules.split, "split"))
    parts = [position for position in (own, label, split) if position is not None]
    if len(set(parts)) < len(parts):
        raise ValueError(
            f"{table.path}: column {table.flag_value(max(parts, key=parts.count))} cannot play two parts. "
            "Give --id, --label and any --split different columns; positions count from 0."
        )
    rest = [position for position in range(table.width) if position not in parts and position not in ignored]
    if split is None and not rules.like:
        split = next((position for position in rest if _is_split(table, block, position)), None)
        rest = [position for position in rest if position != split]
    if like and like.names:
        features = [_same_name(table, like.names[position]) for position in like.features]
    else:
        features = [position for position in rest if wants_features and _is_feature(table, block, position)]
    if unused := sorted(set(rest) - set(features)):
        why = " (text, or row numbers)" if wants_features and not like else ""
        table.notes.append(f"{table.path}: did not use column {listing(map(table.flag_value, unused))}{why}.")
    return Columns(table.names, table.width, own, label, split, features)


def _is_split(table: Table, block: Block, position: int) -> bool:
    if fold(table.head[0][position]) not in SPLITS:
        return False
    parts = {SPLITS.get(fold(word)) for word in as_text(block.cells.column(position)).unique().to_pylist()}
    return None not in parts and "train" in parts


def _is_feature(table: Table, block: Block, position: int) -> bool:
    if table.names:
        name = table.names[position]
        if fold(name) == "unnamed: 0" or (position == 0 and not name):  # pandas' row numbers
            return False
        if not name:
            raise ValueError(f"{table.path}: column {position} has no name. Give each column one in the header.")
        if fold(name) in MASKS:
            raise ValueError(
                f"{table.path}: column {name!r} is no feature. Replace the masks with one column of train, val and "
                "test, or pass them to --ignore."
            )
        table.named(name)  # It must be the only one, to be found again.
    return is_number(table.head[0][position]) or not is_words(block.cells.column(position))


def _earlier_id(table: Table, like: Columns) -> int | None:
    if like.names and table.names:
        return table.named(like.names[like.id] or "id", "id")
    return like.id if like.width == table.width else table.named("id")


def _same_name(table: Table, name: str) -> int:
    position = table.named(name)
    if position is None:
        raise ValueError(f"{table.path} has no column {name!r}, which the model needs. Add it, or train without it.")
    return position


def _by_position(table: Table, like: Columns) -> Columns:
    """Without names to go by, the columns must be the earlier ones, perhaps less the label or all but the features."""
    everything = range(like.width)
    for kept in (everything, [i for i in everything if i != like.label], sorted([like.id, *like.features])):
        if len(kept) == table.width:
            now = {before: position for position, before in enumerate(kept)}
            table.notes.append(f"{table.path}: matched the features by position, for want of names in both tables.")
            return Columns(table.names, table.width, now[like.id], None, None, [now[i] for i in like.features])
    raise ValueError(
        f"{table.path} has {table.width} columns and the model's table had {like.width}, and one of the two has no "
        "header to match them by. Give both tables the same columns, or both a header."
    )
