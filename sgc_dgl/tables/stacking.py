"""Several files as one table, one below the other."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from sgc_dgl.tables.cells import as_text
from sgc_dgl.tables.names import plain
from sgc_dgl.tables.table import ROWS_PER_FILE, Table

Keys = Mapping[Hashable, int]  # A table's columns, by what makes them the same in two files.


def column_keys(table: Table, id: int | None = None) -> dict[Hashable, int]:
    """A column goes by its name or, if that does not tell it from the others, by its place. `id` goes by its role."""
    keys: dict[Hashable, int] = {}
    for position in range(table.width):
        name = plain(table.names[position]) if table.names else None
        is_telling = name is not None and len(table.positions_by_name[name]) <= 1
        keys[None if position == id else name if is_telling else (name, position, table.width)] = position
    return keys


def stack(tables: Sequence[Table], keys: Sequence[Keys]) -> Table:
    """Columns with the same key become one, which is null where a file lacks it."""
    first, *others = tables
    if not others:
        return first
    sources, rows = list(first.sources), []
    for table in others:
        rows.append(table.rows + ROWS_PER_FILE * len(sources))
        sources += table.sources
    names, columns = list[str](), []
    for key in dict.fromkeys(key for own in keys for key in own):
        places = [(table, own.get(key)) for table, own in zip(tables, keys, strict=True)]
        given = [table.names[position] for table, position in places if table.names and position is not None]
        names.append(given[0] if given else str(len(names)))
        columns.append(_chain([pa.nulls(len(table)) if at is None else table.columns[at] for table, at in places]))
    return replace(
        first,
        sources=sources,
        names=names if any(table.names for table in tables) else None,
        columns=columns,
        rows=np.concatenate([first.rows, *rows]),
        origins={position: np.concatenate([own, *rows]) for position, own in first.origins.items()},
    )


def unstack(table: Table) -> Iterator[Table]:
    bounds = table.rows.searchsorted(ROWS_PER_FILE * np.arange(len(table.sources) + 1))
    for source, start, stop in zip(table.sources, bounds, bounds[1:], strict=False):
        yield replace(table[start:stop], sources=[source], rows=table.rows[start:stop] % ROWS_PER_FILE)


def _chain(parts: list[pa.Array | pa.ChunkedArray]) -> pa.ChunkedArray:
    """In one type, which is text if there is no other."""
    try:
        return pa.concat_tables([pa.table([cells], [""]) for cells in parts], promote_options="permissive")[0]
    except pa.ArrowException:
        return pa.chunked_array(list(map(as_text, parts)))
