"""Node tables: their columns, numbers, labels and splits."""

import numpy as np
import pytest

from tests.tables.sample import EDGES, FEATURES, NODES, assert_is_sample, each_row, with_column, without_header

REVERSED = each_row(NODES, lambda row: row[::-1])


def test_columns_go_by_name_or_position(read):
    assert_is_sample(read(nodes=REVERSED), features=FEATURES[:, ::-1])
    renamed = REVERSED.replace("label", "Kind").replace("id", "Pet")
    for id, label in [("PET", "kind"), (3, 0), ("-1", "0")]:
        assert_is_sample(read(nodes=renamed, id=id, label=label), features=FEATURES[:, ::-1])
    assert_is_sample(read(nodes=NODES.replace("id", "pet")))
    assert_is_sample(read(nodes=NODES.replace("id", "")))


def test_integer_ids_are_in_numeric_order_and_never_a_size(read):
    data = read(f"10 2\n{10**30} 2\n", f"id,x\n10,1\n{10**30},5\n2,7\n")
    assert data.ids.tolist() == ["2", "10", str(10**30)]
    assert data.rows.tolist() == [4, 2, 3]
    assert data.graph.shape == (3, 3)


def test_labels_are_text(read):
    nodes = NODES.replace("cat", "NA").replace("dog", "01", 1).replace("dog", "1")
    assert read(nodes=nodes).labels.tolist() == ["NA", "1", "01", "NA", ""]


def test_split_column(read):
    nodes = with_column(NODES, "Split", ["Train", "validation", "", "TEST", "training"])
    data = read(nodes=nodes)
    assert_is_sample(data)
    assert data.split.tolist() == ["train", "train", "val", "test", ""]
    assert read(nodes=nodes.replace("Split", "fold")).split.tolist() == data.split.tolist()
    assert read(nodes=without_header(nodes), label=3).split.tolist() == data.split.tolist()
    twice = with_column(nodes, "other", ["test"] * 5)
    assert read(nodes=twice, split="other").split.tolist() == ["test"] * 5
    assert read(nodes=nodes, ignore="split").split is None


def test_true_and_false_are_numbers(read):
    data = read(nodes=with_column(NODES, "tame", ["True", "FALSE", "true", "False", "TRUE"]))
    assert data.feat[:, 2].tolist() == [1, 1, 0, 0, 1]


def test_a_column_of_words_is_left_out_with_a_note(read):
    data = read(nodes=with_column(NODES, "name", ["Tom", "Rex", "R2-D2", "", "2024-05-01"]))
    assert_is_sample(data)
    assert "did not use column 'name'" in data.notes[0]


def test_a_comma_that_reads_both_ways_needs_a_flag(read):
    edges, nodes = "a\tb\n", "id\tx\na\t1,234\nb\t5\n"
    with pytest.raises(ValueError, match=r"row 2: '1,234' may have decimals or thousands.*--decimal"):
        read(edges, nodes)
    assert read(edges, nodes, decimal=".").feat[0] == 1234
    assert read(edges, nodes, decimal=",").feat[0] == np.float32(1.234)
    assert read(edges, nodes.replace("\t", ";")).feat[0] == np.float32(1.234)


def test_between_semicolons_it_is_the_point_that_reads_both_ways(read):
    edges, nodes = "a;b\n", "id;x\na;1.234\nb;5\n"
    with pytest.raises(ValueError, match=r"row 2: '1\.234' may have decimals or thousands"):
        read(edges, nodes)
    assert read(edges, nodes, decimal=",").feat[0] == 1234
    assert read(edges, nodes.replace(";5", ";0.5")).feat[0] == np.float32(1.234)


def test_one_column_tells_the_decimal_mark_of_another(read):
    assert read("a;b\n", "id;x;y\na;1.234;0,5\nb;17;2\n").feat.tolist() == [[1234, 0.5], [17, 2]]


@pytest.mark.parametrize("header", ["pet,0,1", "pet,2023,2024"])
def test_a_header_of_numbers_needs_a_flag(read, header):
    nodes = header + "\n" + without_header(each_row(NODES, lambda row: row[:3]))
    with pytest.raises(ValueError, match=r"row 1: this may be a header of numbers.*--nodes-header 1"):
        read(nodes=nodes)
    np.testing.assert_array_equal(read(nodes=nodes, nodes_header=1).feat, FEATURES)
    assert len(read(nodes=nodes, nodes_header=0).ids) == 6


@pytest.mark.parametrize(
    ("nodes", "options", "message"),
    [
        (NODES + "NA,1,2,cat\n", {}, r"row 7: the id 'NA' is already in row 3"),
        (NODES + ",1,2,cat\n", {}, r"row 7: the id is empty"),
        (NODES + "x" * 10_001 + ",1,2,cat\n", {}, r"row 7: the id is over 10,000 bytes"),
        (NODES + "x,1,2," + "c" * 501, {}, r"row 7: the label is over 500 characters"),
        (NODES + "Total,185,1252.126,\n", {}, r"row 7: this row is the total"),
        (NODES.replace("42", "n/a"), {}, r"row 3: column 'age' holds 'n/a'.*--ignore 'age'"),
        (NODES.replace("31", "n/a"), {}, r"row 2: column 'age' holds 'n/a'"),
        (NODES.replace("42", ""), {}, r"row 3: column 'age' is empty"),
        (NODES.replace("42", "NaN"), {}, r"row 3: column 'age' holds 'NaN'"),
        (NODES.replace("42", "1e99"), {}, r"row 3: column 'age' holds '1e99'"),
        (NODES.replace("42", '"4,2"').replace("31", "3.1"), {}, r"row 3: column 'age' holds '4,2', but the decimal"),
        (with_column(NODES, "mass", ["3 kg"] * 5), {}, r"row 2: column 'mass' holds '3 kg'"),
        (with_column(NODES, "share", ["3.5%"] * 5), {}, r"row 2: column 'share' holds '3.5%'"),
        (with_column(NODES, "price", ["$5"] * 5), {}, r"row 2: column 'price' holds '\$5'"),
        (with_column(NODES, "gap", [""] * 5), {}, r"row 2: column 'gap' is empty"),
        (with_column(NODES, "age", range(5)), {}, r"more than one column named 'age'"),
        (with_column(NODES, "", range(5)), {}, r"column 4 has no name"),
        (with_column(NODES, "split", ["train", "tarin", "", "", ""]), {}, r"row 3: the split is 'tarin'"),
        (with_column(NODES, "train_mask", [1, 1, 0, 0, 1]), {}, r"column 'train_mask' is no feature"),
        (NODES + "x,1,5,Cat\n", {}, r"row 7: the label 'Cat' is spelt 'cat' elsewhere"),
        (NODES.replace("cat", "0").replace("42,", "").replace("dog", "1"), {}, r"row 3: a cell is missing"),
        (without_header(NODES).replace("31", "?"), {}, r"row 1: '\?' stands in a column of numbers.*--nodes-header"),
        (NODES, {"label": "kind"}, r"no column 'kind': its columns are 'id', 'age', 'score', 'label'"),
        (NODES, {"label": 4}, r"no column 4.*from 0 to 3"),
        (NODES, {"label": 0}, r"column 'id' cannot play two parts"),
        (without_header(NODES), {"label": "kind"}, r"no column 'kind': it has no header"),
        (each_row(NODES, lambda row: row[::3]), {}, r"no column of numbers. Pass --features"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) and "\n" not in value else "",
)
def test_bad_nodes_are_refused(read, nodes, options, message):
    with pytest.raises(ValueError, match=r"nodes\.csv.*" + message):
        read(nodes=nodes, **options)


@pytest.mark.parametrize(
    "nodes",
    [
        REVERSED,
        REVERSED.replace("age", "AGE"),
        with_column(NODES, "new", range(5)),
        each_row(NODES, lambda row: row[:3]),
        without_header(NODES),
        without_header(each_row(NODES, lambda row: row[:3])),
        without_header(each_row(NODES, lambda row: [*row[:3], ""])),
    ],
)
def test_a_later_table_gives_the_earlier_features(read, nodes):
    np.testing.assert_array_equal(read(EDGES, nodes, like=read().layout).feat, FEATURES)


def test_a_later_table_has_its_id_under_the_earlier_name_and_its_numeric_label_is_no_feature(read):
    nodes = NODES.replace("id", "pet").replace("label", "kind").replace("cat", "0").replace("dog", "1")
    later = read(EDGES, each_row(nodes, lambda row: row[::-1]), like=read(nodes=nodes, label="kind").layout)
    np.testing.assert_array_equal(later.feat, FEATURES)


def test_a_later_table_must_have_the_features(read):
    layout = read().layout
    with pytest.raises(ValueError, match="no column 'score', which the model needs"):
        read(nodes=NODES.replace("score", "mark"), like=layout)
    with pytest.raises(ValueError, match="has 5 columns and the model's table had 4"):
        read(nodes=without_header(with_column(NODES, "new", range(5))), like=layout)
