import unicodedata

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from sgc_dgl.tables.graph.index import IdIndex

TEXT = st.text("ab\0é\U0001f600", max_size=20) | st.text("a", max_size=40)


@given(st.lists(TEXT.filter(bool), min_size=1, unique=True), st.lists(TEXT))
def test_it_agrees_with_a_dict(ids, others):
    wanted = ["", *others, *ids, *(id[:-1] for id in ids), *(id + "\0" for id in ids)]
    positions = {id: position for position, id in enumerate(ids)}
    index = IdIndex(pa.array(ids))
    assert index.find(pa.array(wanted)[1:]).tolist() == [positions.get(id, -1) for id in wanted[1:]]
    assert index.find(pa.array([unicodedata.normalize("NFD", id) for id in ids])).tolist() == list(range(len(ids)))


def test_many_ids_with_a_few_long_ones():
    ids = ["x" * 5000, "x" * 5001, *(f"user{number}" for number in range(50_000))]
    order = np.random.default_rng(0).permutation(len(ids))
    index = IdIndex(pa.array(ids))
    np.testing.assert_array_equal(index.find(pa.array(ids).take(order)), order)
    assert (index.find(pa.array([f"{id}?" for id in ids])) == -1).all()
