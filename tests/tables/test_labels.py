"""Labels, numeric targets and the split."""

import numpy as np
import pandas as pd
import pytest

from tests.tables.sample import EDGES, NODES, assert_is_sample, with_column, without_header


def files(labels, name="label"):
    return "0;1\n", f"id;{name}\n" + "".join(f"{id};{label}\n" for id, label in enumerate(labels))


@pytest.mark.parametrize("marker", ["NA", "NaN", "nan", "null", "NULL", "N/A", "#N/A", "\\N", "?", "<NA>"])
def test_a_marker_is_no_label_unless_it_is_said_to_be_a_class(read, marker):
    data = read(*files(["cat", marker, "dog", marker]))
    assert (data.labels.tolist(), data.unlabelled) == (["cat", "", "dog", ""], 2)
    assert f"took the label {marker!r} as none. Pass `unlabelled=''` if it is a class" in data.notes[0]
    assert read(*files(["cat", marker, ""]), unlabelled="").labels.tolist() == ["cat", marker, ""]


@pytest.mark.parametrize("minus_one", ["-1", "-1.0"])
def test_minus_one_is_a_question_beside_two_classes(read, answers, minus_one):
    answer = answers("the label -1 may mean that a node has none", *files([minus_one, 0, 1, 2, "NA"]))
    assert answer(0).labels.tolist() == ["", "0", "1", "2", ""]
    assert answer(1).labels.tolist() == ["-1", "0", "1", "2", ""]
    assert read(*files([minus_one, 1, 1])).labels.tolist() == ["-1", "1", "1"]


def test_spellings_of_one_class_are_joined(read):
    labels = ["1", "1.0", "01", "cat", "Cat", "cat", "cat.", "No", "no", "no"]
    data = read(*files(labels))
    assert data.labels.tolist() == ["1", "1", "01", "cat", "cat", "cat", "cat", "no", "no", "no"]
    assert "`exact_labels=True` to keep them apart" in data.notes[0]
    assert read(*files(labels), exact_labels=True).labels.tolist() == labels


def test_short_codes_that_differ_by_case_are_a_question(answers):
    assert answers("'Aa' is spelt 'AA' elsewhere", *files(["AA", "Aa", "aa"]))(0).labels.tolist() == ["AA", "Aa", "aa"]


@pytest.mark.parametrize(
    ("labels", "targets"),
    [
        ([5.7, 4.3, 5.7, 6.1, "NA"], [5.7, 4.3, 5.7, 6.1, np.nan]),
        (["5,7", "1.004,5", "6", ""], [5.7, 1004.5, 6, np.nan]),
        (["$1.50", "$2.25", "$3"], [1.5, 2.25, 3]),
        (range(0, 300, 7), range(0, 300, 7)),
        ([0, 1, 2, 1.0, 0], None),
        ([*range(40)] * 5, None),
        ([f"{code:03}" for code in range(30)], None),
    ],
)
def test_quantities_are_told_from_classes(read, labels, targets):
    np.testing.assert_array_equal(read(*files(labels), task="auto").targets, targets)
    assert read(*files(labels)).targets is None


def test_many_repeated_whole_numbers_are_a_question(answers):
    ages = [*range(18, 60)] * 4
    answer = answers("42 different whole numbers in column 'age'", *files(ages, "age"), label="age", task="auto")
    assert (answer(0).targets, answer(0).labels.tolist()) == (None, list(map(str, ages)))
    assert answer(1).targets.tolist() == ages


def test_a_word_among_targets_is_a_question(answers):
    answer = answers("row 4: the label 'secret' is not a finite number", *files([1.5, "NA", "secret"]), task="numbers")
    np.testing.assert_array_equal(answer(0).targets, [1.5, np.nan, np.nan])


def test_display_names_are_no_labels(read):
    data = read("Source,Target\n0,1\n", "Id,Label\n0,Myriel\n1,Napoleon\n2,Valjean\n")
    assert data.labels is None
    assert "column 'Label' holds names" in data.notes[0]
    assert read(*files(f"name {number}" for number in range(12))).labels is None
    assert read("0,1\n", "Id,Label\n0,cat\n1,dog\n2,cat\n").labels.tolist() == ["cat", "dog", "cat"]


def test_split_column(read):
    nodes = with_column(NODES, "Split", ["Train", "validation", "NA", "TEST", "training"])
    data = read(nodes=nodes)
    assert_is_sample(data)
    assert data.split.tolist() == ["train", "train", "val", "test", ""]
    assert read(nodes=nodes.replace("Split", "fold")).split.tolist() == data.split.tolist()
    assert read(nodes=without_header(nodes), label=3).split.tolist() == data.split.tolist()
    assert read(nodes=with_column(nodes, "other", ["test"] * 5), split="other").split.tolist() == ["test"] * 5
    assert read(nodes=nodes, ignore="split").split is None


@pytest.mark.parametrize("vectors", [["0.9, 0.1", "0.25, 3"], ["2,15", "3,7"], ["100,200", "300,400"]])
def test_the_csv_layout_of_dgl(read, vectors):
    header = "node_id,label,train_mask,val_mask,test_mask,feat\n"
    nodes = header + f'0,1,True,False,False,"{vectors[0]}"\n1,0,False,False,True,"{vectors[1]}"\n'
    data = read("src_id,dst_id\n0,1\n", nodes)
    np.testing.assert_array_equal(data.feat, np.array([cell.split(",") for cell in vectors], np.float32))
    assert (data.labels.tolist(), data.split.tolist()) == (["1", "0"], ["train", "test"])


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (NODES + "x,1,2," + "c" * 501, r"row 7: the label is over 500 characters"),
        (with_column(NODES, "split", ["train", "tarin", "", "", ""]), r"row 3: the split is 'tarin'"),
        (with_column(NODES, "train_mask", [1, 2, 0, 0, 1]), r"row 3: train_mask is not true or false"),
    ],
    ids=range(3),
)
def test_bad_labels_and_splits_are_refused(read, nodes, message):
    with pytest.raises(ValueError, match=r"nodes\.csv.*" + message):
        read(EDGES, nodes)


@pytest.mark.parametrize(
    ("marker", "classes"), [("None", ["Mild", "Severe"]), ("none", ["cat", "dog"]), ("NA", ["US", "ZA"])]
)
def test_a_marker_that_looks_like_the_classes_is_a_question(read, answers, marker, classes):
    answer = answers(f"the label {marker!r} may be a class", *files([*classes, marker, "?"]))
    assert answer(0).labels.tolist() == [*classes, marker, ""]
    assert answer(1).labels.tolist() == [*classes, "", ""]
    assert read(*files([1, 2, marker])).unlabelled == read(*files(["yes", "no", marker])).unlabelled == 1


@pytest.mark.parametrize(
    "cells",
    [
        ["sport;news", "news; Sport", "sport", "art", ""],
        ["sport|news", "news|sport", "sport", "art", "NA"],
        ["['sport', 'news']", "['news', 'sport']", "['sport']", "['art']", ""],
        ["['sport' 'news']", "['news' 'sport']", "['sport']", "['art']", ""],
        [["sport", "news"], ["news", "sport"], ["sport"], ["art"], None],
    ],
    ids=range(5),
)
def test_lists_are_multi_label_targets(read, cells):
    nodes = pd.DataFrame({"id": range(5), "label": cells})
    data = read("0,1\n", nodes.to_parquet() if cells[-1] is None else nodes.to_csv(index=False))
    assert (data.classes, data.unlabelled) == (["art", "news", "sport"], 1)
    assert data.targets.astype(int).tolist() == [[0, 1, 1], [0, 1, 1], [0, 0, 1], [1, 0, 0], [0, 0, 0]]


def test_an_empty_list_is_a_label_and_zeros_and_ones_mark_the_classes(read):
    data = read(*files(["[1, 0, 1]", "[0, 0, 0]", "[0, 1, 1]", ""]))
    assert data.labels.tolist() == ["0;2", "[]", "1;2", ""]


def test_lists_of_one_label_are_two_classes(answers):
    assert answers("lists need 2 to 2,000", *files(["[spam]", "[]"]))(0).classes == ["[]", "[spam]"]


def test_commas_may_separate_a_list_or_be_part_of_a_name(read, answers):
    answer = answers("'art, news' may be a list", *files(["art, news", "news", "art"]))
    assert (answer(0).classes, answer(1).classes) == (["art", "news"], ["art", "art, news", "news"])
    assert read(*files(["Paris, France", "Paris, Texas", "Lyon, France"])).targets is None
