import numpy as np
import pytest

from tests.cli.sample import CLASSES, QUICK, SIZE, flags, mixed_nodes, read_csv, read_metrics, tables, write_graph


def test_columns_are_matched_by_name(run, trained, tmp_path):
    nodes = tables()[1].assign(new=1).iloc[:, ::-1].rename(columns=str.upper)
    printed = run("predict", *flags(write_graph(tmp_path, nodes=nodes)), "--model", trained / "out", "--out", tmp_path)
    expected = read_csv(trained / "out" / "predictions.csv").drop(columns="split")
    assert read_csv(tmp_path / "predictions.csv").drop(columns="split").equals(expected)
    assert "Left out:   NEW" in printed


def test_a_new_graph(run, trained, tmp_path):
    edges, nodes = tables()
    edges, nodes = edges[::2] + " copy", nodes.assign(id=nodes["id"] + " copy", label="")
    run("predict", *flags(write_graph(tmp_path, edges, nodes)), "--model", trained / "out", "--out", tmp_path)
    assert (read_csv(tmp_path / "predictions.csv")["prediction"] == CLASSES).mean() > 0.75


def test_direction_and_weights_are_remembered(run, tmp_path):
    edges, nodes = tables()
    write_graph(tmp_path, edges.assign(calls=np.arange(len(edges)) % 5), nodes[["id", "label"]])
    np.save(tmp_path / "x.npy", nodes[list("vwxyz")].to_numpy())
    files = [*flags(tmp_path), "--features", tmp_path / "x.npy"]
    run("train", *files, "--directed", "--weight", "calls", *QUICK, "--out", tmp_path / "model")
    run("predict", *files, "--model", tmp_path / "model", "--out", tmp_path)
    expected = read_csv(tmp_path / "model" / "predictions.csv").drop(columns="split")
    assert read_csv(tmp_path / "predictions.csv").drop(columns="split").equals(expected)


def test_columns_that_were_left_out_are_not_needed(run, mixed, tmp_path):
    write_graph(tmp_path, nodes=mixed_nodes().drop(columns=["facebook_id", "planet", "blank"]))
    run("predict", *flags(tmp_path), "--model", mixed / "out", "--embeddings", "--out", tmp_path)
    expected = read_csv(mixed / "out" / "predictions.csv").drop(columns="split")
    assert read_csv(tmp_path / "predictions.csv").drop(columns="split").equals(expected)
    assert read_csv(tmp_path / "embeddings.csv").equals(read_csv(mixed / "out" / "embeddings.csv"))


def test_a_missing_column_is_refused(fail, trained, tmp_path):
    write_graph(tmp_path, nodes=tables()[1].drop(columns="x"))
    assert "has no column 'x'" in fail("predict", *flags(tmp_path), "--model", trained / "out", "--out", tmp_path)


def test_new_nodes_with_unseen_categories_and_gaps(run, mixed, tmp_path):
    edges, nodes = tables()[0], mixed_nodes()
    nodes.loc[SIZE] = {"id": "new", "city": "Atlantis", "joined": "01/02/2030", "about": "unheard of"}
    edges = edges.reindex(range(len(edges) + 5), fill_value="new")
    edges.iloc[-5:, 1] = nodes["id"][nodes["label"] == "cat"][-5:]
    run("predict", *flags(write_graph(tmp_path, edges, nodes)), "--model", mixed / "out", "--out", tmp_path)
    assert read_csv(tmp_path / "predictions.csv").iloc[-1][["id", "prediction"]].tolist() == ["new", "cat"]


def test_known_labels_are_used_and_test_labels_never(run, train, tmp_path):
    nodes = tables()[1][["id", "label"]]
    is_test = train(nodes=nodes)[0]["split"] == "test"

    def predict(nodes):
        run(
            "predict",
            *flags(write_graph(tmp_path, nodes=nodes)),
            "--model",
            tmp_path / "out",
            "--out",
            tmp_path / "new",
        )
        return read_csv(tmp_path / "new" / "predictions.csv"), read_metrics(tmp_path / "new")["known_labels"]

    expected, n_known = predict(nodes)
    assert n_known == 144
    assert predict(nodes.assign(label=nodes["label"].mask(is_test, "cat")))[0].equals(expected)
    assert predict(nodes.assign(label=CLASSES))[1] == 144 + 60
    assert predict(nodes.assign(split=np.where(np.arange(SIZE) < 30, "train", "test")))[1] == 30
    swapped = predict(nodes.replace({"label": {"cat": "=1+1", "=1+1": "cat"}}))[0]
    assert (swapped["prediction"][is_test & (CLASSES == "cat")] == "=1+1").mean() > 0.7


def test_the_nodes_whose_labels_were_given_are_marked(run, trained, tmp_path):
    run("predict", *flags(trained), "--model", trained / "out", "--out", tmp_path)
    expected = read_csv(trained / "out" / "predictions.csv")["split"].replace(
        {"train": "known", "val": "known", "test": "unused"}
    )
    assert read_csv(tmp_path / "predictions.csv")["split"].equals(expected)


@pytest.mark.parametrize(
    ("name", "change", "how"),
    [
        ("age", lambda cells: cells * 100, "lie outside their range in training"),
        ("age", lambda cells: None, "it is empty"),
        ("age", lambda cells: cells.where(cells > 1.5), "it has a value for"),
        ("city", lambda cells: cells + " East", "100% of its values were not seen"),
        ("about", lambda cells: "ganz andere Worte", "100% of its values were not seen"),
        ("joined", lambda cells: cells.str.replace("2021", "2031"), "lie outside their range in training."),
        ("city", lambda cells: cells.str.upper(), None),
        ("age", lambda cells: cells * 1.2 + 0.1, None),
    ],
)
def test_a_column_that_changed_is_named(run, mixed, tmp_path, name, change, how):
    write_graph(tmp_path, nodes=mixed_nodes().assign(**{name: change(mixed_nodes()[name])}))
    printed = " ".join(run("predict", *flags(tmp_path), "--model", mixed / "out", "--out", tmp_path).split())
    assert list(read_metrics(tmp_path)["changed_columns"]) == ([name] if how else [])
    assert (f"Changed: column {name!r}" in printed and how in printed) if how else "Changed" not in printed


def test_labels_take_the_models_spelling_and_a_new_class_is_named(run, trained, tmp_path):
    write_graph(tmp_path, nodes=tables()[1].replace({"label": {"cat": "CAT", "007": "emu"}}))
    assert "the model has no class emu (60)" in run(
        "predict", *flags(tmp_path), "--model", trained / "out", "--out", tmp_path
    )
    assert read_metrics(tmp_path)["known_labels"] == 96
