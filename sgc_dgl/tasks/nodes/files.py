"""A fitted estimator's file. Format 3 is the record of a `Model`, and `migration` opens the earlier formats."""

import os

from numpy.typing import NDArray

from sgc_dgl.learning import storage
from sgc_dgl.learning.records import from_record, to_record
from sgc_dgl.tasks.nodes.migration import migrate
from sgc_dgl.tasks.nodes.model import Model

FORMAT = 3


def as_if_loaded(model: Model) -> Model:
    """A copy on the CPU, laid out in memory as `load` would, so that both give the same results to the last bit."""
    arrays: dict[str, NDArray] = {}
    return from_record(Model, to_record(model, arrays), arrays)


def save(path: str | os.PathLike[str], kind: str, model: Model) -> None:
    arrays: dict[str, NDArray] = {}
    record = to_record(model, arrays)
    storage.save(path, kind, FORMAT, arrays | {"record": storage.pack_json(record)}, {})


def load(path: str | os.PathLike[str], kind: str) -> Model:
    stored = storage.load(path, kind, FORMAT)
    if stored.version < FORMAT:
        return migrate(stored)
    return from_record(Model, storage.unpack_json(stored.arrays["record"]), stored.arrays)
