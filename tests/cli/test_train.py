import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, average_precision_score, f1_score, r2_score, roc_auc_score

from sgc_dgl import NodeClassifier
from sgc_dgl.cli import training
from sgc_dgl.tables import read_graph
from tests.cli.sample import CLASSES, IDS, KNOWN, QUICK, SIZE, flags, read_csv, read_metrics, tables, write_graph


def test_every_node_is_predicted_under_its_own_id(trained):
    table = read_csv(trained / "out" / "predictions.csv")
    assert list(table) == ["id", "prediction", "confidence", "split", "chance_007", "chance_=1+1", "chance_cat"]
    assert table["id"].tolist() == IDS.tolist()
    assert (table["prediction"] == CLASSES)[~KNOWN].mean() > 0.9
    assert table["confidence"].astype(float).between(1 / 3, 1).all()


def test_the_split_is_stratified(trained):
    counts = pd.crosstab(CLASSES, read_csv(trained / "out" / "predictions.csv")["split"].to_numpy())
    assert counts.to_dict("records") == [{"train": 36, "val": 12, "test": 12, "unlabelled": 20}] * 3


def test_the_scores_are_scikit_learns_and_show_that_the_graph_helps(trained):
    table, metrics = read_csv(trained / "out" / "predictions.csv"), read_metrics(trained / "out")
    test = table["split"] == "test"
    assert metrics["accuracy"] == pytest.approx(accuracy_score(CLASSES[test], table["prediction"][test]))
    assert metrics["macro_f1"] == pytest.approx(f1_score(CLASSES[test], table["prediction"][test], average="macro"))
    assert metrics["accuracy"] > metrics["features_only"]["accuracy"] + 0.15
    assert metrics["commonest_class"]["accuracy"] == pytest.approx(1 / 3)
    by_class = [
        roc_auc_score(CLASSES[test] == name, table[f"chance_{name}"][test].astype(float)) for name in CLASSES[:3]
    ]
    assert metrics["auc"] == pytest.approx(np.mean(by_class), abs=0.01)


def test_rare_positives_are_ranked(train):
    truth = np.where((CLASSES == "cat") & (tables()[1]["v"] > 0.5), "fraud", "fine")
    table, metrics = train(*QUICK, "--metric", "average_precision", nodes=tables()[1].assign(label=truth))
    test = table["split"] == "test"
    ranking = truth[test] == "fraud", table["chance_fraud"][test].astype(float)
    assert (metrics["metric"], metrics["positive_class"]) == ("average_precision", "fraud")
    assert metrics["auc"] == pytest.approx(roc_auc_score(*ranking), abs=0.01)
    assert metrics["average_precision"] == pytest.approx(average_precision_score(*ranking), abs=0.01)
    assert metrics["commonest_class"]["accuracy"] == pytest.approx(np.mean(truth[test] == "fine"))
    assert metrics["average_precision"] > 2 * metrics["commonest_class"]["average_precision"]


def test_labels_such_as_5_7_are_regressed_on(run, train, tmp_path):
    nodes = tables()[1]
    truth = (5 + 2 * (CLASSES == "cat") + 0.3 * nodes["z"]).round(1)
    table, metrics = train(*QUICK, nodes=nodes.assign(label=truth.where(KNOWN)))
    assert list(table) == ["id", "prediction", "split"]
    predicted, test = table["prediction"].astype(float), table["split"] == "test"
    assert r2_score(truth[~KNOWN], predicted[~KNOWN]) > 0.6
    assert metrics["r2"] == pytest.approx(r2_score(truth[test], predicted[test]), abs=1e-5)
    assert metrics["mae"] == pytest.approx((truth - predicted)[test].abs().mean(), abs=1e-5)
    assert metrics["r2"] > metrics["features_only"]["r2"] > metrics["mean"]["r2"]

    run("predict", *flags(tmp_path), "--model", tmp_path / "out", "--out", tmp_path / "later")
    assert read_csv(tmp_path / "later" / "predictions.csv").drop(columns="split").equals(table.drop(columns="split"))


def test_ids_and_labels_are_enough(run, train, tmp_path):
    table, metrics = train(nodes=tables()[1][["id", "label"]])
    assert (table["prediction"] == CLASSES)[~KNOWN].mean() > 0.9
    assert metrics["features_only"] is None
    run("predict", *flags(tmp_path), "--model", tmp_path / "out", "--out", tmp_path / "later")
    assert read_csv(tmp_path / "later" / "predictions.csv").drop(columns="split").equals(table.drop(columns="split"))


def test_codes_can_be_named_as_categories(run, train, tmp_path):
    nodes = tables()[1][["id", "label"]].assign(Dorm=np.arange(SIZE) % 24)
    table, metrics = train("--categories", "dorm", "--head", "linear", "--k", 0, nodes=nodes)
    assert metrics["data"]["feature_columns"] == {"Dorm": "category"}
    assert metrics["accuracy"] == 1
    run("predict", *flags(tmp_path), "--model", tmp_path / "out", "--out", tmp_path / "later")
    assert read_csv(tmp_path / "later" / "predictions.csv").drop(columns="split").equals(table.drop(columns="split"))


def test_formulas_are_written_as_text_and_numbers_as_they_are(trained):
    written = pd.read_csv(trained / "out" / "predictions.csv", dtype=str, keep_default_na=False)
    assert written["id"].tolist()[:7] == ["007", "7", "NA", "null", "-5", "'@cmd", "a,b"]
    assert set(written["prediction"]) == {"cat", "007", "'=1+1"}


def test_python_gets_the_same_predictions_from_the_same_files(mixed):
    data = read_graph(mixed / "edges.csv", mixed / "nodes.csv")
    table = read_csv(mixed / "out" / "predictions.csv").set_index("id").loc[data.ids]
    model = NodeClassifier.load(mixed / "out" / "model.safetensors")
    known = {"labels": data.labels, "known": table["split"].isin(["train", "val"]).to_numpy()}
    chances = table[[f"chance_{name}" for name in model.classes_]].astype(float)
    np.testing.assert_allclose(chances, model.predict_proba(data.graph, data.features, **known), atol=1e-5)

    embeddings = read_csv(mixed / "out" / "embeddings.csv").set_index("id")
    assert embeddings.index.tolist() == IDS.tolist()
    expected = model.transform(data.graph, data.features, **known)
    np.testing.assert_allclose(embeddings.loc[data.ids].astype(float), expected, atol=1e-5)


def test_shuffled_rows_in_another_form_give_the_same_results(train, trained):
    edges, nodes = (table.sample(frac=1, random_state=1) for table in tables())
    form = {"sep": ";", "decimal": ",", "header": False, "encoding": "utf-8-sig", "lineterminator": "\r\n"}
    table, _ = train("--label", "-1", edges=edges.iloc[:, ::-1], nodes=nodes, **form)
    assert table["id"].tolist() == nodes["id"].tolist()
    assert table.set_index("id").loc[IDS].equals(read_csv(trained / "out" / "predictions.csv").set_index("id"))


def test_flags_fix_the_seed_and_the_settings(train, trained):
    table, metrics = train("--head", "linear", "--seed", 1, "--k", 3, "--alpha", 0.25, "--balanced")
    assert not table["split"].equals(read_csv(trained / "out" / "predictions.csv")["split"])
    assert (metrics["settings"]["k"], metrics["settings"]["alpha"]) == (3, 0.25)


def test_a_split_column_is_obeyed_and_test_labels_are_only_scored(train):
    split = np.repeat(["train", "val", "test", "", "test", "train"], [90, 30, 45, 15, 30, 30])
    nodes = tables()[1].assign(split=split)
    table, metrics = train(nodes=nodes)
    expected = np.repeat(["train", "val", "test", "unused", "test", "unlabelled"], [90, 30, 45, 15, 30, 30])
    assert table["split"].tolist() == expected.tolist()
    assert metrics["split"] == {"train": 90, "val": 30, "test": 45}

    nodes.loc[120:179, "label"] = "never taught"
    misled, metrics = train(nodes=nodes)
    assert misled.equals(table)
    assert metrics["accuracy"] == 0


def test_without_test_labels_part_of_train_is_held_out_for_the_scores_only(train, tmp_path):
    table, metrics = train(*QUICK, nodes=tables()[1].assign(split=np.where(KNOWN, "train", "test")))
    assert table["split"].tolist() == ["train"] * 180 + ["test"] * 60
    assert (metrics["scored_on"], metrics["scored_nodes"]) == ("held-out training", 36)
    data = read_graph(tmp_path / "edges.csv", tmp_path / "nodes.csv")
    model = NodeClassifier(head="linear", k=2).fit(data.graph, data.features, data.labels, data.labels != "")
    confidence = table.set_index("id")["confidence"][data.ids].astype(float)
    chances = model.predict_proba(data.graph, data.features, labels=data.labels, known=data.labels != "")
    np.testing.assert_allclose(confidence, chances.max(axis=1), atol=1e-4)


def test_the_baseline_never_sees_the_edges(train, trained):
    edges = tables()[0]
    _, metrics = train(edges=edges.assign(target=edges["target"].to_numpy()[::-1]))
    assert metrics["features_only"] == read_metrics(trained / "out")["features_only"]


def test_on_a_large_graph_the_baseline_learns_from_a_sample(train, monkeypatch):
    monkeypatch.setattr(training, "_MOST_BASELINE_NODES", 60)
    nodes = tables()[1].assign(v=np.arange(SIZE) % 3 == 0, w=np.arange(SIZE) % 3 == 1)
    _, metrics = train(*QUICK, nodes=nodes)
    assert (metrics["scored_nodes"], metrics["features_only"]["accuracy"]) == (36, 1)


def test_one_label_a_class_is_enough_to_predict(train):
    table, metrics = train(nodes=tables()[1].assign(label=["a", "b", *[""] * (SIZE - 2)]))
    assert set(table["prediction"]) == {"a", "b"}
    assert metrics["accuracy"] is None


def test_copies_of_a_node_share_its_part(train):
    edges, nodes = tables()
    twice = {
        "edges": pd.concat([edges, edges + " copy"]),
        "nodes": pd.concat([nodes, nodes.assign(id=nodes["id"] + " copy")]),
    }
    parts = train(*QUICK, **twice)[0]["split"].tolist()
    assert parts[:SIZE] == parts[SIZE:]


def test_a_class_of_two_nodes_is_still_taught(train):
    pairs = np.repeat([f"class {number}" for number in range(10)], 2)
    table, _ = train(*QUICK, nodes=tables()[1].assign(label=[*pairs, *[""] * (SIZE - 20)]))
    assert set(pairs[table["split"][:20] == "train"]) == set(pairs)


def test_a_data_set_by_name(run, tmp_path):
    assert "features only" in run("train", "cora", *QUICK, "--out", tmp_path)
    metrics = read_metrics(tmp_path)
    assert (metrics["data"]["nodes"], metrics["data"]["edges"]) == (2708, 5278)
    assert metrics["split"] == {"train": 140, "val": 500, "test": 1000}
    assert metrics["accuracy"] > 0.75


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda nodes: nodes.drop(columns="label"),
            "nodes.csv has no column of labels. Give --label the column to predict, from 'v'",
        ),
        (lambda nodes: nodes.assign(label=""), "nodes.csv: the labelled nodes have no class"),
        (lambda nodes: nodes.assign(label="a"), "have only the class 'a'"),
        (lambda nodes: nodes.assign(split="test"), "whose split is train have no class"),
        (lambda nodes: nodes.assign(label=nodes["id"] + " x"), "240 labels are of 240 classes"),
        (lambda nodes: nodes[1:], "edges.csv, row 2: '007' is not a node's id"),
    ],
)
def test_bad_tables_get_one_line_and_leave_nothing(fail, tmp_path, change, message):
    assert message in fail("train", *flags(write_graph(tmp_path, nodes=change(tables()[1]))), "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_flags_for_classes_are_refused_for_numbers(fail, trained, tmp_path):
    line = fail("train", *flags(trained), "--label", "v", "--metric", "auc", "--out", tmp_path)
    assert "--metric auc is for classes" in line


def test_a_published_table_in_pieces_gives_the_predictions_of_the_whole(run, data_dir, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    edges, nodes = (read_csv(data_dir / "tables" / "counties" / name) for name in ("edges.csv", "nodes.csv"))
    labels = nodes[["fips", "state"]].sample(frac=0.5, random_state=0)
    pieces = {"january": edges[::2], "february": edges[1::2], "features": nodes.drop(columns="state"), "labels": labels}
    for name, table in pieces.items():
        table.to_csv(name, index=False)
    write_graph(tmp_path, edges, nodes.assign(state=labels["state"]))
    run("train", *flags(tmp_path), "--label", "state", *QUICK, "--out", "whole")
    files = "--edges", "january", "--edges", "february", "--nodes", "features", "labels"
    run("train", *files, "--label", "state", *QUICK, "--out", "pieces")
    assert read_csv("pieces/predictions.csv").equals(read_csv("whole/predictions.csv"))


def test_labels_for_some_nodes_and_two_kinds_of_node(run, train, tmp_path):
    users = np.repeat(np.arange(SIZE), 5)
    edges = pd.DataFrame(
        {"user_id": users, "product_id": users % 3 + 3 * np.random.default_rng(0).integers(20, size=len(users))}
    )
    nodes = pd.DataFrame({"user_id": range(SIZE), "label": CLASSES})[KNOWN]
    table, _ = train("--bipartite", "--add-unknown", edges=edges, nodes=nodes)
    assert table["id"].tolist() == [*map(str, range(SIZE)), *(f"product:{id}" for id in range(60))]
    assert (table["prediction"][:SIZE] == CLASSES).all()
    run("predict", *flags(tmp_path), "--model", tmp_path / "out", "--out", tmp_path / "later")
    assert read_csv(tmp_path / "later" / "predictions.csv")["prediction"].equals(table["prediction"])


def test_lists_of_labels_train_a_multi_label_model(run, train, tmp_path):
    nodes = tables()[1]
    truth = np.column_stack([nodes["z"] > 0, CLASSES == "cat", CLASSES != "007"])
    cells = [str([name for name, is_true in zip("zyx", row, strict=True) if is_true]) for row in truth]
    table, metrics = train(nodes=nodes.assign(label=np.where(KNOWN, cells, "")))
    predicted = np.column_stack([table["prediction"].str.contains(name) for name in "zyx"])
    assert (predicted == truth)[~KNOWN].mean() > 0.9
    test = table["split"] == "test"
    assert metrics["micro_f1"] == pytest.approx(f1_score(truth[test], predicted[test], average="micro"))
    np.testing.assert_array_equal(table[["chance_z", "chance_y", "chance_x"]].astype(float) > 0.5, predicted)
    run("predict", *flags(tmp_path), "--model", tmp_path / "out", "--out", tmp_path / "later")
    assert read_csv(tmp_path / "later" / "predictions.csv")["prediction"].equals(table["prediction"])
