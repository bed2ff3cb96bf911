"""Feature columns, and the decimal mark."""

import numpy as np
import pandas as pd
import pytest

from tests.tables.sample import EDGES, FEATURES, NODES, assert_is_sample, each_row, with_column

NAN = np.nan


def files(cells, separator="\t"):
    return "0,1\n", f"id{separator}x\n" + "".join(f"{id}{separator}{cell}\n" for id, cell in enumerate(cells))


def test_ids_and_labels_alone_are_a_graph_without_features(read):
    data = read(nodes=each_row(NODES, lambda row: row[::3]))
    assert (data.features, data.table, data.feat) == (None, None, None)
    assert data.labels.tolist() == ["cat", "dog", "dog", "cat", ""]


@pytest.mark.parametrize("gap", ["", "NA", "\\N", "NaN", "#DIV/0!", "unknown", "-"])
def test_a_gap_among_numbers_is_missing_in_the_table_and_the_median_in_the_matrix(read, gap):
    data = read(*files([1, gap, 2.5, 7, 9, 3]))
    np.testing.assert_array_equal(data.table["x"], [1, NAN, 2.5, 7, 9, 3])
    assert data.feat[:, 0].tolist() == [1, 3, 2.5, 7, 9, 3]


def test_a_mistyped_number_is_a_question(answers):
    answer = answers("row 3: in column 'x', '4O' is no number", *files([1, "4O", 2, 3, 5]))
    np.testing.assert_array_equal(answer(0).table["x"], [1, NAN, 2, 3, 5])
    assert answer(1).features is None


@pytest.mark.parametrize(
    "cells",
    [
        ["red", "blue", "NA"],
        ["02134", "90210", "10001"],
        ["0", "1", "2", "3+"] * 3,
        ["90210"] * 5 + [f"Name {letter}" for letter in "ABCDEFGHIJ"],
    ],
)
def test_other_columns_stay_text_for_the_encoder(read, cells):
    data = read(*files(cells))
    assert (data.features["x"].tolist(), data.feat) == (cells, None)


def test_words_leave_the_matrix_of_numbers_as_it_is(read):
    nodes = with_column(NODES, "name", ["Tom", "Rex", "R2-D2", "", "2024-05-01"])
    assert_is_sample(read(nodes=with_column(nodes, "empty", [""] * 5)))


def test_true_and_false_are_numbers(read):
    assert read(*files(["True", "FALSE", "true"])).feat[:, 0].tolist() == [1, 0, 1]


@pytest.mark.parametrize("marker", [-999, -999.0])
def test_further_markers_are_missing_values(read, marker):
    np.testing.assert_array_equal(read(*files([1, marker, "NA", 4]), missing=-999).table["x"], [1, NAN, NAN, 4])


@pytest.mark.parametrize(("day_first", "date"), [(True, "2024-02-01"), (False, "2024-01-02")])
def test_the_order_of_day_and_month_can_be_given(read, day_first, date):
    dates = read(*files(["01/02/2024", "", "03/04/2024"]), day_first=day_first).table["x"]
    assert (dates[0], dates.isna().tolist()) == (pd.Timestamp(date), [False, True, False])


@pytest.mark.parametrize(
    ("cells", "separator", "as_points", "as_commas"),
    [
        (["1,234", "5"], "\t", [1234, 5], [1.234, 5]),
        (["1.234", "5"], ";", [1.234, 5], [1234, 5]),
    ],
)
def test_a_mark_that_reads_both_ways_is_a_question(answers, cells, separator, as_points, as_commas):
    answer = answers(f"row 2: in column 'x', '{cells[0]}' may have decimals or thousands", *files(cells, separator))
    assert (answer(0).table["x"].tolist(), answer(1).table["x"].tolist()) == (as_points, as_commas)


@pytest.mark.parametrize("separator", ["\t", ";"])
def test_one_decimal_comma_does_not_make_thousands_of_the_rest(answers, separator):
    answer = answers("row 2: in column 'x', '1.234' may have", *files(["1.234", "2.500", "3.125", "1,5"], separator))
    assert answer(1).table["x"].tolist() == [1234, 2500, 3125, 1.5]
    with pytest.raises(ValueError, match="row 5: in column 'x', '1,5' is no number"):
        answer(0)


def test_one_column_tells_the_decimal_mark_of_another(read):
    assert read("a;b\n", "id;x;y\na;1.234;0,5\nb;17;2\n").feat.tolist() == [[1234, 0.5], [17, 2]]
    assert read("a,b\n", 'id,x,y\na,"1,234",0.5\nb,17,2\n').feat.tolist() == [[1234, 0.5], [17, 2]]
    assert read("a,b\n", 'id,x,y\na,"2,15",0.5\nb,"3,7",2\n').feat.tolist() == [[2, 15, 0.5], [3, 7, 2]]


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (
            NODES.replace("42", '"4,2"').replace("31", "3.1"),
            r"row 3: in column 'age', '4,2' has another decimal mark than '3.1'",
        ),
        (with_column(NODES, "age", range(5)), r"more than one column named 'age'"),
    ],
    ids=range(2),
)
def test_bad_features_are_refused(read, nodes, message):
    with pytest.raises(ValueError, match=r"nodes\.csv.*" + message):
        read(nodes=nodes)


def test_a_column_without_a_name_is_a_question(answers):
    np.testing.assert_array_equal(
        answers("column 4 has no name", EDGES, with_column(NODES, "", range(5)))(0).feat, FEATURES
    )
