import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression

from sgc_dgl import SGC, datasets
from sgc_dgl.tasks import recipes

PUBLISHED = {"cora": (81.0, 82.5), "citeseer": (71.8, 73.0), "pubmed": (78.9, 79.9)}


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_recipes_give_the_known_accuracies(data_dir, name):
    data = datasets.load(name, "public")
    feat = recipes.row_normalize(data.feat)
    for kind, expected in zip(("sgc", "ssgc"), PUBLISHED[name], strict=True):
        model = recipes.MODELS[kind](feat.shape[1], data.n_classes)
        recipes.fit_adam(model, data.edges, feat, data.labels, data.train, recipes.RECIPES[name][kind])
        found = 100 * recipes.accuracy(model, data.edges, feat, data.labels, data.test)
        assert found == pytest.approx(expected, abs=0.301)


def test_standardize_sees_only_the_training_nodes():
    feat = torch.tensor([[1.0, 5], [3, 5], [100, 7]])
    np.testing.assert_allclose(
        recipes.standardize(feat, [0, 1]), np.array([[-1, 0], [1, 0], [98, 2]]) / [2**0.5, 1], 1e-6
    )


def test_induced_subgraph():
    edges, keep = torch.tensor([[0, 1, 3, 3, 2], [1, 3, 1, 3, 0]]), torch.tensor([False, True, False, True])
    assert recipes.induced_subgraph(edges, keep).tolist() == [[0, 1, 1], [1, 0, 1]]
    with pytest.raises(TypeError, match="boolean mask"):
        recipes.induced_subgraph(edges, torch.tensor([1, 3, 2, 0]))


def test_lbfgs_finds_the_logistic_regression():
    feat = torch.randn(300, 4)
    labels = (feat[:, :3] + torch.randn(300, 3)).argmax(1)
    model = SGC(4, 3, k=0)
    recipes.fit_lbfgs(model, torch.tensor([[0], [1]]), feat, labels)
    expected = LogisticRegression(C=1e9, tol=1e-8).fit(feat.double(), labels).predict_proba(feat.double())
    np.testing.assert_allclose(model.head(feat).exp().detach(), expected, atol=2e-3)


def test_accuracy_takes_ids_or_a_mask_but_no_mask_of_integers():
    model = SGC(2, 2, k=0, bias=False)
    torch.nn.init.eye_(model.layer.fc.weight)
    task = model, torch.tensor([[0], [1]]), torch.eye(2)[[0, 1, 1, 0]], torch.tensor([0, 1, 0, 0])
    mask = torch.tensor([False, False, True, True])
    assert [recipes.accuracy(*task, nodes) for nodes in (mask, mask.byte(), [2, 3])] == [0.5] * 3
    with pytest.raises(ValueError, match="like a mask"):
        recipes.accuracy(*task, mask.long())
