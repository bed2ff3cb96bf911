import csv
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sgc_dgl.cli import node_tables
from sgc_dgl.cli.node_tables import as_inert_text, write_nodes


@pytest.mark.parametrize("text", ["=A1", "+x", "-2+3", "@SUM(1)", "-", "\t=1", "-inf", "-1\n=2", "-1\n", "'=A1"])
def test_a_formula_gets_an_apostrophe(text):
    assert as_inert_text(pa.array([text])).to_pylist() == ["'" + text]


@pytest.mark.parametrize("text", ["-1", "+2.5", "-.5", "-1e-3", "007", "a=b", "'tis", ""])
def test_other_text_stays(text):
    assert as_inert_text(pa.array([text])).to_pylist() == [text]


def test_any_ids_come_back_apart_and_in_the_order_of_their_file(tmp_path, monkeypatch):
    monkeypatch.setattr(node_tables, "_CELLS_AT_ONCE", 6)

    @settings(derandomize=True, deadline=None)
    @given(st.lists(st.text("'=-1a,\"\n\u732b", min_size=1, max_size=3), min_size=1, unique=True))
    def check(ids):
        data = SimpleNamespace(ids=np.array(ids[::-1], object), places=np.arange(len(ids))[::-1])
        write_nodes(tmp_path / "out.csv", data, {'a,"b"': data.places / 4})
        with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
            header, *rows = csv.reader(file)
        assert header == ["id", 'a,"b"']
        assert all(row[0] in (node, f"'{node}") for row, node in zip(rows, ids, strict=True))
        assert len({row[0] for row in rows}) == len(ids)
        assert [4 * float(row[1]) for row in rows] == list(range(len(ids)))

    check()
