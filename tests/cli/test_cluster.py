import numpy as np
import pytest
from matplotlib.image import imread
from sklearn.metrics import normalized_mutual_info_score
from sklearn.neighbors import KNeighborsClassifier

from tests.cli.sample import CLASSES, IDS, KNOWN, SIZE, flags, read_csv, read_metrics, tables, write_graph


def test_it_finds_the_classes_and_labels_only_score_them(run, tmp_path):
    def cluster(name, nodes):
        folder = write_graph(tmp_path / name, nodes=nodes)
        run("cluster", *flags(folder), "--clusters", 3, "--out", folder)
        return read_csv(folder / "clusters.csv"), read_metrics(folder)

    nodes = tables()[1]
    table, metrics = cluster("labelled", nodes.assign(label=np.where(KNOWN, np.arange(SIZE) % 3, "")))
    assert table["id"].tolist() == IDS.tolist()
    assert metrics["nmi"] == pytest.approx(normalized_mutual_info_score(CLASSES[KNOWN], table["cluster"][KNOWN]))
    assert metrics["accuracy"] > 0.9
    assert imread(tmp_path / "labelled" / "clusters.png").std() > 0.05

    unlabelled, metrics = cluster("unlabelled", nodes.drop(columns="label")[::-1])
    assert unlabelled[::-1].reset_index(drop=True).equals(table)
    assert "nmi" not in metrics


def test_edges_alone_give_the_clusters_their_number_and_embeddings(run, trained, tmp_path):
    printed = run("cluster", "--edges", trained / "edges.csv", "--embeddings", "--out", tmp_path)
    assert "graph alone" in printed
    assert read_metrics(tmp_path)["clusters"] == 3
    found = read_csv(tmp_path / "clusters.csv").set_index("id")["cluster"][IDS]
    assert normalized_mutual_info_score(CLASSES, found) > 0.9
    vectors = read_csv(tmp_path / "embeddings.csv").set_index("id").loc[IDS].astype(float).to_numpy()
    assert KNeighborsClassifier().fit(vectors[KNOWN], CLASSES[KNOWN]).score(vectors[~KNOWN], CLASSES[~KNOWN]) > 0.9


@pytest.mark.parametrize("clusters", [2, 25])
def test_arrays_alone_with_one_feature(run, tmp_path, clusters):
    np.save(tmp_path / "e.npy", np.array([np.arange(99), np.arange(1, 100)]))
    np.save(tmp_path / "x.npy", np.arange(100.0))
    files = ["--edges", tmp_path / "e.npy", "--features", tmp_path / "x.npy"]
    run("cluster", *files, "--clusters", clusters, "--k", 2, "--out", tmp_path)
    table = read_csv(tmp_path / "clusters.csv").astype(int)
    assert table["id"].tolist() == list(range(100))
    assert table["cluster"][0] != table["cluster"][99]


@pytest.mark.parametrize("clusters", [1, SIZE + 1])
def test_the_number_of_clusters_is_checked(fail, trained, tmp_path, clusters):
    line = fail("cluster", *flags(trained), "--clusters", clusters, "--out", tmp_path)
    assert f"--clusters must be from 2 to the number of nodes, 240, but is {clusters}" in line
