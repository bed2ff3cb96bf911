import pytest

from sgc_dgl import NodeClassifier
from tests.tasks.nodes.sample import blend_every_head, fit, sample, small_networks


@pytest.fixture(scope="session")
def every_head():
    """A model that blends all kinds of head but the MLP, on a directed graph with words, and its data."""
    data = sample(homophily=0.6)
    data.graph = data.graph[:, :2000]
    data.train, data.val, data.test = range(200), range(200, 300), range(300, 400)
    with pytest.MonkeyPatch.context() as patch:
        small_networks(patch)
        blend_every_head(patch)
        return fit(NodeClassifier(directed=True), data), data
