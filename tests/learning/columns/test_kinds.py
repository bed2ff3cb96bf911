"""What each column is taken for."""

import uuid
from datetime import date, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from sgc_dgl.learning.columns import ColumnEncoder

N = 120
ROWS = np.random.default_rng(0).permutation(N).tolist()
NAMES = [f"{first} {last}" for first in ("Ann", "Bo", "Cy", "Di", "Ed", "Flo") for last in "ABCDEFGHIJKLMNOPQRST"]


def fit(cells, name="x"):
    return ColumnEncoder().fit(pd.DataFrame({name: cells}))


def cycle(*cells):
    return [cells[row % len(cells)] for row in ROWS]


KINDS = {
    "number": [
        [row / 7 for row in ROWS],
        [f"{row},5" for row in ROWS],
        [f"${row},000.50" for row in range(1, N)],
        [f"{2 * row}%" for row in ROWS],
        ["unknown" if row % 2 else str(row) for row in ROWS],
        [row / 2 if row % 9 else "NA" for row in ROWS],
        [Decimal(row) / 4 for row in ROWS],
        [timedelta(hours=row) for row in ROWS],
        [time(row % 24) for row in ROWS],
        pd.array(cycle(1, 5, None), "Int8"),
        pd.arrays.SparseArray(cycle(0.0, 0.0, 2.5), fill_value=0),
        np.array(cycle(0.5, 2), np.float16),
        cycle(1.0, np.nan),
    ],
    "yes/no": [cycle(True, False), cycle(True, False, None), cycle("Y", "n", "Yes", ""), cycle("TRUE", "false", "NA")],
    "date": [
        [date(2020, 1, 1) + timedelta(row) for row in ROWS],
        pd.date_range("2020-01-01", periods=N, tz="Asia/Tokyo"),
        pd.period_range("2020-01", periods=N, freq="M"),
        [f"{row % 28 + 1}/3/2021" if row else "0000-00-00" for row in ROWS],
        [f"{row % 24}:{row % 60:02}" for row in ROWS],
    ],
    "category": [
        cycle("red", "green", None),
        cycle("New York", "San Jose", "Rio de Janeiro"),
        cycle("01001", "90210", "02134"),
        cycle("0", "1", "2", "0", "1", "2", "3+"),
        cycle("n", "f", "t"),
        cycle("1.2.10", "1.3.11", "2.1.12"),
        cycle("2019-20", "2020-21"),
        cycle("a", 1, 2.5),
        cycle(["a", "b"], ["c"]),
        [f"site{row}.org" if row > 25 else "direct" for row in range(400)],
        pd.Categorical(cycle(3, 1, 2)),
        pd.cut(ROWS, 3),
        [f"dorm {row // 3}" for row in ROWS],
    ],
    "text": [
        NAMES,
        [",".join(map(str, np.random.default_rng(row).integers(80, 140, 2 + (row < 15)))) for row in ROWS],
        [*NAMES[:-5], "90210", "10001", "60601", "73301", "94105"],
        ["|".join(tag for bit, tag in enumerate("abcdef") if row >> bit & 1) for row in ROWS],
        [[f"tag{row % 17}", "red", "big"][: 1 + row % 3] for row in ROWS],
        ["".join(chr(0x4E00 + row * step % 50) for step in (1, 3, 7)) + chr(0x5E00 + row) for row in ROWS],
    ],
    "vector": [
        [f"{row / 3}, {row % 5}" for row in ROWS],
        [f"[{row} 1 2]" if row else "" for row in ROWS],
        [np.array([row, 1.5]) if row else None for row in ROWS],
    ],
}


@pytest.mark.parametrize(("kind", "cells"), [(kind, cells) for kind, columns in KINDS.items() for cells in columns])
def test_a_column_is_taken_for_its_kind(kind, cells):
    encoder = fit(cells)
    assert encoder.kinds_ == {"x": kind}
    features = encoder.transform(pd.DataFrame({"x": cells}))
    assert features.dtype == np.float32
    assert features.shape == (len(cells), encoder.slices_["x"].stop)
    assert 0 < abs(features).max() < np.inf


@pytest.mark.parametrize(
    ("name", "cells", "why"),
    [
        ("x", [None] * N, "empty"),
        ("x", cycle("", "NA", " "), "empty"),
        ("x", [np.nan] * N, "empty"),
        ("x", [3.5] * N, "the same"),
        ("x", ["red"] * N, "the same"),
        ("index", ROWS, "identifier"),
        ("Unnamed: 0", [3 * row for row in ROWS], "identifier"),
        ("facebook_id", [10**14 + 977 * row for row in ROWS], "identifier"),
        ("userId", [7.0 * row for row in ROWS], "identifier"),
        ("x", [str(uuid.UUID(int=row * 10**30)) for row in ROWS], "identifier"),
        ("x", [uuid.UUID(int=row * 10**30) for row in ROWS], "identifier"),
        ("x", [f"user{row}@example.org" for row in ROWS], "identifier"),
        ("phone", [f"555 {100 + row} 1234" for row in ROWS], "identifier"),
        ("account_no", [70_000 + 13 * row for row in ROWS], "identifier"),
        ("x", [f"{row}{'kMG'[row % 3]}" for row in ROWS], "different units"),
        ("x", [f"Node {row}" for row in ROWS], "none of its words"),
    ],
)
def test_a_useless_column_is_left_out_with_the_reason(name, cells, why):
    encoder = fit(cells, name)
    assert encoder.kinds_ == {}
    assert why in encoder.left_out_[name]
    assert encoder.transform(pd.DataFrame(index=range(4))).shape == (4, 0)


@pytest.mark.parametrize(
    "name", ["views", "paid", "price_index", "position", "uric_acid", "lines_of_code", "ref_number"]
)
@pytest.mark.parametrize("cells", [ROWS, [row**2 for row in ROWS]], ids=["ranks", "squares"])
def test_distinct_whole_numbers_are_no_identifier_without_its_name(name, cells):
    assert fit(cells, name).kinds_ == {name: "number"}


@pytest.mark.parametrize("name", ["dept_id", "storeId", "Postal Code", "zip"])
def test_numbers_that_name_things_are_categories(name):
    assert fit(cycle(17, 4, 950), name).kinds_ == {name: "category"}


def test_words_among_numbers_are_missing_values():
    frame = pd.DataFrame({"x": [*map(str, range(5, 60)), "unknown", "-"]})
    assert ColumnEncoder().fit_transform(frame)[:, 1].tolist() == [0] * 55 + [1, 1]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*map(str, range(5, 60)), "about 7"], "'x': 'about 7' is no number"),
        (["1.234", "2.500", "3.125", "1,5"], "'1.234' may have decimals or thousands"),
        (["1,234", "2,500", "17"], "'1,234' may have decimals or thousands"),
        (["1.5", "2,5", "17"], "'2,5' has another decimal mark than '1.5'"),
        (["01/02/2024", "03/02/2024"], "'x': '01/02/2024' may have the day or the month first"),
        (["2024-01-31", "2024-02-29", "45322", "45351"], "'45322' is no date"),
        (["13/02/2024", "02/13/2024"], "Write all dates alike"),
    ],
)
def test_a_column_in_doubt_gets_a_question(cells, message):
    with pytest.raises(ValueError, match=message):
        fit(cells)
