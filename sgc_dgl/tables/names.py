"""What a column's name says about its role. The names here are in the plain form that `spellings` gives."""

import re
from collections.abc import Iterable

from sgc_dgl.learning.columns.inference import ID_NAME
from sgc_dgl.tables.cells import fold

SOURCES = ("source", "src", "from", "sourceid", "srcid", "fromid", "startid", "fromnodeid", "fromnode")
TARGETS = ("target", "dst", "to", "targetid", "dstid", "toid", "endid", "tonodeid", "tonode", "destination", "dest")
WEIGHTS = ("weight", "weights", "edgeweight", "w")
IDS = ("id", "nodeid", "node", "vertex")
MASKS = {"trainmask": "train", "valmask": "val", "validmask": "val", "testmask": "test"}
VECTORS = ("feat", "feats", "features", "feature", "embedding", "emb", "vector")
ROW_NUMBERS = ("", "unnamed0", "unnamed01", "index", "level0", "row", "rownames", "rowid")
EDGE_DETAILS = ("id", "edgeid", "key", "label", "type", *MASKS, *VECTORS, *ROW_NUMBERS)  # never an end or a weight


def plain(name: str) -> str:
    """A name without case or punctuation, so that `Node ID` is `node_id`."""
    return re.sub(r"[\s_.:~#]|(?<=[^\W\d])-", "", fold(name))


def plain_names(columns: Iterable[object]) -> set[str]:
    """Of those of `columns` that are names, and not positions or None."""
    return {plain(name) for name in columns if isinstance(name, str) and not name.removeprefix("-").isdecimal()} - {""}


def spellings(name: str) -> set[str]:
    """The plain names that a column goes by. Neo4j's `personId:ID(Person)` has `personid` and `id`."""
    typed = re.fullmatch(r"(\w*):([A-Za-z_]+)(\(.*\)|\[\])?", name)
    return {plain(part) for part in (name, typed[1], typed[2]) if part} if typed else {plain(name)}


def first_word(name: str) -> str:
    return re.split(r"[\W_]", fold(name))[0]


def is_identifier(name: str) -> bool:
    return plain(name) in IDS or (plain(name) not in ROW_NUMBERS and ID_NAME.search(name) is not None)
