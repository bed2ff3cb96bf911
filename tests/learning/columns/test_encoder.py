import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from sgc_dgl.learning.columns import ColumnEncoder, encoder, words
from sgc_dgl.learning.records import from_record, to_record
from sgc_dgl.learning.tokens import tokenize


def dense(matrix):
    return matrix.toarray() if sp.issparse(matrix) else matrix


def encode(cells, new=None):
    fitted = ColumnEncoder().fit(pd.DataFrame({"x": cells}))
    return dense(fitted.transform(pd.DataFrame({"x": cells if new is None else new})))


def test_numbers_are_standardised_and_gaps_are_flagged(frame):
    fitted = ColumnEncoder().fit(frame)
    age, is_gap = fitted.transform(frame)[:, fitted.slices_["age"]].T
    expected = (frame["age"] - frame["age"].mean()) / frame["age"].std(ddof=0)
    np.testing.assert_allclose(age, expected.fillna(0), atol=1e-5)
    np.testing.assert_array_equal(is_gap, frame["age"].isna())


@pytest.mark.parametrize("gap", [np.inf, "", "NA", "\\N", "unknown"])
def test_a_marker_is_a_missing_value(frame, gap):
    cells = [gap if np.isnan(age) else age for age in frame["age"]]
    np.testing.assert_allclose(encode(cells), encode(frame["age"]), atol=1e-6)


def test_a_heavy_tail_leaves_the_bulk_spread_out_and_in_order():
    cells = np.sort(np.exp(4 * np.random.default_rng(0).normal(size=1000)))
    scaled = encode(cells)[:, 0]
    assert scaled[750] - scaled[250] > 1
    assert (np.diff(scaled) >= 0).all()


def test_kept_tails_are_linear_in_the_column(frame):
    spent = np.random.default_rng(0).lognormal(0, 1.5, len(frame))
    table = frame.assign(spent=np.where(frame["age"].isna(), np.nan, spent))
    fitted = ColumnEncoder(keep_tails=True).fit(table)
    features = fitted.transform(table)
    _, linear, is_missing = features[:, fitted.slices_["spent"]].T
    np.testing.assert_array_equal(is_missing, frame["age"].isna())
    assert np.corrcoef(linear[is_missing == 0], spent[is_missing == 0])[0, 1] == pytest.approx(1)
    np.testing.assert_array_equal(features[:, fitted.slices_["age"]], encode(frame["age"]))


@pytest.mark.parametrize("marks", [",.", ".,", " ,", "'."])
def test_grouped_thousands_and_decimal_commas_give_the_same_numbers(marks):
    numbers = np.random.default_rng(0).uniform(-9e6, 9e6, 50).round(2)
    cells = [f"{number:,.2f}".translate(str.maketrans(",.", marks)) for number in numbers]
    np.testing.assert_array_equal(encode(cells), encode(numbers))


def test_new_rows_that_do_not_tell_their_spelling_have_that_of_training():
    commas, dates = ["1,5", "2.000,25", "900"], ["13/01/2024", "14/06/2024"]
    np.testing.assert_array_equal(encode(commas, ["1.234", "1,250"]), encode(commas, [1234, 1.25]))
    np.testing.assert_array_equal(encode(commas, ["1.5"]), encode(commas, [1.5]))
    np.testing.assert_array_equal(encode(dates, ["02/03/2024"]), encode(dates, [pd.Timestamp("2024-03-02")]))


def test_a_date_shows_its_weekday():
    days = pd.date_range("2020-01-01", periods=400)
    features = np.c_[encode(days), np.ones(400)]
    is_weekend = days.day_of_week >= 5
    fitted = features @ np.linalg.lstsq(features, is_weekend, rcond=None)[0]
    np.testing.assert_array_equal(fitted > 0.5, is_weekend)


def test_categories_are_one_hot_and_an_unseen_one_is_all_zeros():
    cells = ["b", "a", "b", "b", "a", None, "once", "007", "007"]
    levels = encode(cells, ["b", "007", "a", "NA", "once", "new", " B.", 7])
    np.testing.assert_array_equal(levels, np.eye(5)[[0, 1, 2, 3, 4, 4, 0, 1], :4])


def test_levels_that_differ_only_by_case_stay_apart():
    assert encode(["AA", "Aa", "aa"] * 5).shape == (15, 3)
    assert encode(["a b", "a\u00a0b", "c"] * 5).shape == (15, 2)


def test_thousands_of_levels_stay_sparse_and_apart():
    codes = np.random.default_rng(0).permutation(15_000) % 5000
    features = ColumnEncoder().fit_transform(pd.DataFrame({"shop": [f"shop-{code}" for code in codes]}))
    assert features.shape == (15_000, 5000)
    assert features.nnz == 15_000
    np.testing.assert_array_equal(pd.factorize(features.indices)[0], pd.factorize(codes)[0])


def test_text_is_scikit_learns_tf_idf(frame, monkeypatch):
    documents = [f"{cell.title()}, naïve/{row % 7}\u00a0中文{row}" for row, cell in enumerate(frame["about"])]
    peer = TfidfVectorizer(analyzer=tokenize, min_df=2, max_df=len(documents) - 1, sublinear_tf=True)
    expected = peer.fit_transform(documents).toarray()
    fitted = ColumnEncoder().fit(pd.DataFrame({"x": documents}))
    monkeypatch.setattr(words, "_BYTES_AT_ONCE", 1000)
    found = dense(fitted.transform(pd.DataFrame({"x": [*documents, None, "unheard of"]})))
    np.testing.assert_allclose(found[:-2] @ found[:-2].T, expected @ expected.T, atol=1e-5)
    assert not found[-2:].any()


def test_a_wide_table_of_counts_stays_sparse_and_keeps_its_units(frame):
    counts = np.random.default_rng(0).poisson(0.1, (len(frame), 200))
    table = pd.DataFrame(counts).assign(age=frame["age"])
    fitted = ColumnEncoder().fit(table)
    features = fitted.transform(table)
    assert sp.issparse(features)
    np.testing.assert_array_equal(features[:, fitted.slices_["0"].start :].toarray(), counts)


def test_vectors_are_the_same_as_lists_text_or_maps():
    vectors = np.random.default_rng(0).poisson(0.1, (100, 50)).astype(np.float32)
    vectors[0, -1] = 1
    pairs = [[(int(key), row[key]) for key in np.flatnonzero(row)] for row in vectors]
    maps = pd.arrays.ArrowExtensionArray(pa.array(pairs, pa.map_(pa.int32(), pa.float32())))
    for cells in (list(vectors), [", ".join(map(str, row)) for row in vectors], maps):
        np.testing.assert_array_equal(encode(cells), vectors)
        np.testing.assert_array_equal(encode(cells, cells[40:42]), vectors[40:42])


def test_a_table_read_as_text_gives_the_same_features(frame):
    text = frame.assign(position=[str(vector.tolist()) for vector in frame["position"]]).astype(str)
    expected = ColumnEncoder().fit_transform(frame)
    np.testing.assert_allclose(ColumnEncoder().fit_transform(text), expected, atol=1e-5)
    np.testing.assert_allclose(ColumnEncoder().fit(frame).transform(text), expected, atol=1e-5)


def test_columns_are_found_by_name_and_rows_do_not_affect_each_other(frame, monkeypatch):
    frame["shop"] = [f"s{row % 140}" for row in range(len(frame))]
    fitted = ColumnEncoder().fit(frame)
    whole = fitted.transform(frame).toarray()
    monkeypatch.setattr(encoder, "_ENTRIES_AT_ONCE", 500)

    @settings(max_examples=15, derandomize=True, deadline=None)
    @given(st.permutations(list(frame)), st.lists(st.integers(0, len(frame) - 1), max_size=50))
    def check(names, rows):
        np.testing.assert_array_equal(dense(fitted.transform(frame.iloc[rows][names].assign(more=1))), whole[rows])

    check()


def test_a_new_row_may_have_nothing_but_gaps(frame):
    fitted = ColumnEncoder().fit(frame)
    features = dense(fitted.transform(pd.DataFrame({name: [None] for name in frame})))
    assert np.flatnonzero(features).tolist() == [fitted.slices_["age"].stop - 1]


def test_a_saved_encoder_gives_the_same_features(frame):
    fitted = ColumnEncoder().fit(frame.assign(row_id=range(len(frame))))
    arrays = {}
    loaded = from_record(ColumnEncoder, json.loads(json.dumps(to_record(fitted, arrays))), arrays)
    assert (loaded.kinds_, loaded.left_out_, loaded.slices_) == (fitted.kinds_, fitted.left_out_, fitted.slices_)
    np.testing.assert_array_equal(loaded.transform(frame), fitted.transform(frame))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.drop(columns="city"), "no column 'city'"),
        (lambda frame: pd.concat([frame, frame["age"]], axis=1), "several columns named 'age'"),
        (lambda frame: frame.assign(age=frame["city"]), "'age': 'Lima' is no number"),
        (lambda frame: frame.assign(member="perhaps"), "'member': 'perhaps' is no yes/no"),
        (lambda frame: frame.assign(position="1, 2"), "'position': each cell must hold 3 numbers"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(frame, change, message):
    with pytest.raises(ValueError, match=message):
        ColumnEncoder().fit(frame).transform(change(frame))
