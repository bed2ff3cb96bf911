import pytest
import torch

from sgc_dgl import cluster, datasets
from sgc_dgl.tasks.clustering import score_clusters
from tests.tasks.clustering.sample import EDGES, FEAT, planted


@pytest.mark.parametrize("count", [2, 3, 7, 40])
@pytest.mark.parametrize("has_features", [True, False])
def test_the_planted_number_is_found(count, has_features):
    edges, feat, classes = planted(max(400, 40 * count), count)
    found = cluster(edges, feat if has_features else None)
    assert found.n_clusters == count == max(found.modularity_by_count, key=found.modularity_by_count.get)
    assert found.modularity_by_count[count] == pytest.approx(found.modularity, abs=0.05)
    assert score_clusters(classes, found.labels).accuracy > 0.98


@pytest.mark.parametrize("options", [{"graph": EDGES[:, :0]}, {"graph": EDGES, "k": 0}])
def test_where_the_graph_has_no_say_the_features_choose(options):
    assert cluster(feat=planted(n_classes=5, signal=2)[1], **options).n_clusters == 5


def test_on_a_plateau_the_number_is_from_its_start():
    data = datasets.load("cora")
    found = cluster(data.edges, data.feat)
    assert 6 <= found.n_clusters <= 9 < max(found.modularity_by_count, key=found.modularity_by_count.get)


def test_a_chosen_number_gives_what_that_number_gives():
    assert torch.equal(cluster(EDGES, FEAT).embedding, cluster(EDGES, FEAT, 3).embedding)
