from types import SimpleNamespace

import numpy as np
import pytest

from sgc_dgl.tasks.out_of_core.store import Store
from tests.tasks.out_of_core.sample import EDGES, FEATURES


@pytest.fixture
def files(tmp_path):
    np.save(tmp_path / "E.npy", EDGES), np.save(tmp_path / "X.npy", FEATURES)
    return tmp_path / "E.npy", tmp_path / "X.npy", tmp_path / "H.npy"


@pytest.fixture
def writes(monkeypatch):
    """The columns of the panels written so far. A write is interrupted once there are `writes.limit`."""
    seen, real = SimpleNamespace(columns=[], limit=None), Store.write

    def write(self, job, columns, parts):
        if len(seen.columns) == seen.limit:
            raise KeyboardInterrupt
        real(self, job, columns, parts)
        seen.columns.append(columns)

    monkeypatch.setattr(Store, "write", write)
    return seen
