"""Text as numbers and vectors."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sgc_dgl.learning.columns.decimals import find_decimal
from sgc_dgl.learning.columns.numbers import is_missing, parse_numbers
from sgc_dgl.learning.columns.spec import read_vectors
from sgc_dgl.questions import Question

NAN = np.nan


@pytest.mark.parametrize(
    ("cells", "decimal", "values"),
    [
        (["1", "-2.5", "1e3", "", None], ".", [1, -2.5, 1000, NAN, NAN]),
        (["+1.", ".5", "NA", "about 3", "1,5", "2024-05-01", "(5"], ".", [1, 0.5, NAN, NAN, NAN, NAN, NAN]),
        (["1,234.5", "1'234", "12,34,567", "\uff11\uff12", "-Inf"], ".", [1234.5, 1234, 1234567, 12, -np.inf]),
        (["1.234,5", "1\u00a0234", "0,5", "0.5"], ",", [1234.5, 1234, 0.5, NAN]),
        (["\u22125", "(5)", "5-", "-$5", "$-5", "($1,000)", "5 \u20ac", "5"], ".", [-5, -5, -5, -5, -5, -1000, 5, 5]),
        (["3 kg", "4.5kg", "NA"], ".", [3, 4.5, NAN]),
        (["12%", "0.5 %"], ".", [12, 0.5]),
        (["5k", "500"], ".", [NAN, 500]),
        (["3 kg", "500 g"], ".", [NAN, NAN]),
        ([], ",", []),
    ],
)
def test_numbers(cells, decimal, values):
    np.testing.assert_array_equal(parse_numbers(pa.array(cells, pa.string()), decimal), values)
    np.testing.assert_array_equal(parse_numbers(pa.chunked_array([cells[:1], cells[1:]], pa.string()), decimal), values)


@given(st.lists(st.integers(-(10**12), 10**12)))
def test_formatted_numbers_come_back(cents):
    english = [f"{amount / 100:,.2f}" for amount in cents]
    german = [cell.translate(str.maketrans(".,", ",.")) for cell in english]
    for cells, decimal in (english, "."), (german, ","):
        assert parse_numbers(pa.array(cells, pa.string()), decimal).tolist() == [amount / 100 for amount in cents]


@pytest.mark.parametrize(
    ("cells", "options", "mark"),
    [
        (["1,5", "2", "x"], {}, ","),
        (["1.234", "2"], {}, "."),
        (["1,234", "0.5"], {}, "."),
        (["1,234", "2"], {"usual": ","}, ","),
        (["1,234", "2"], {"elsewhere": "."}, "."),
        (["1.234", "2.500", "1.234,5"], {}, ","),
    ],
)
def test_the_decimal_mark_is_what_the_cells_tell(cells, options, mark):
    assert find_decimal(pa.array(cells), **options) == mark


@pytest.mark.parametrize(
    ("cells", "options", "index"),
    [
        (["2", "1,234"], {}, 1),
        (["1,5", "1.234"], {}, 1),
        (["1.234", "2.500", "1,5"], {"usual": ","}, 0),
        (["0.5", "3", "0,5"], {}, 2),
    ],
)
def test_a_doubtful_decimal_mark_is_not_guessed(cells, options, index):
    with pytest.raises(Question, match=cells[index]) as doubt:
        find_decimal(pa.array(cells), **options)
    assert doubt.value.cell == cells[index]


def test_missing_markers():
    cells = pa.array(["NA", "\\N", "", None, "Nancy", "0", "-"])
    assert is_missing(cells).tolist() == [True, True, True, True, False, False, False]
    assert is_missing(cells, ["-"]).tolist() == [False, False, True, True, False, False, True]


def test_vectors():
    cells = pa.array(["0.5, 1", "[2  3]", "NA", "{4,5}", "6;7"])
    np.testing.assert_array_equal(read_vectors(cells), [[0.5, 1], [2, 3], [NAN, NAN], [4, 5], [6, 7]])
    for others in ["1 2", "1 2 3"], ["1", "2"], ["a b", "c d"], ["1 2"] * 20 + ["1 x"], [""]:
        assert read_vectors(pa.array(others)) is None
