"""GraphBolt's blocks. The real pipelines run only where GraphBolt loads, as in conda-forge's DGL 2.3."""

import pytest
import torch

from sgc_dgl import SSGCLayer, filters, propagate
from tests.reference import GRAPHS, assert_close, dense_filter
from tests.snippets import special_pipeline

EDGES, NODES = GRAPHS["random"]
SEEDS = torch.tensor([7, 3, 39, 12])


@pytest.fixture
def gb(dgl):
    if not hasattr(getattr(dgl, "graphbolt", None), "SampledSubgraph") or dgl.__version__ < "2.3":
        pytest.skip("needs a GraphBolt that loads, from DGL 2.3")
    return dgl.graphbolt


@pytest.fixture
def library(dgl):
    ends = {"writes": tuple(EDGES[:, :90]), "cites": tuple(EDGES[:, 90:]), "has": tuple(EDGES[:, :9])}
    relations = ("author", "writes", "paper"), ("paper", "cites", "paper"), ("paper", "has", "author")
    return dgl.heterograph({key: ends[key[1]] for key in relations}, dict.fromkeys(("author", "paper"), NODES))


def batches(gb, graph, seeds, fanouts, **options):
    if isinstance(seeds, dict):
        items = gb.ItemSetDict({key: gb.ItemSet(ids, names="seeds") for key, ids in seeds.items()})
    else:
        items = gb.ItemSet(seeds, names="seeds")
    sampling_graph = gb.from_dglgraph(graph, graph.is_homogeneous, include_original_edge_id=True)
    return gb.ItemSampler(items, batch_size=100).sample_neighbor(sampling_graph, fanouts, **options)


def test_ids_on_the_first_blocks_sources_are_enough(dgl, library, runner):
    backend, device = runner
    layer = SSGCLayer(3, 2, k=2, backend=backend).to(device)
    feat = {key: torch.randn(NODES, 3, device=device) for key in library.ntypes}
    inputs, _, blocks = dgl.dataloading.NeighborSampler([-1, -1]).sample_blocks(library, {"paper": SEEDS})
    rows = {key: feat[key][ids] for key, ids in inputs.items()}
    for key in library.ntypes:
        for data in blocks[0].dstnodes[key].data, blocks[1].srcnodes[key].data, blocks[1].dstnodes[key].data:
            del data[dgl.NID]
    assert_close(layer(blocks, rows, parent=library)["paper"], layer(library, feat)["paper"][SEEDS])
    with pytest.raises(ValueError, match=r"pass all of minibatch\.blocks"):
        propagate(blocks[1], rows, (0, 1), parent=library)


@pytest.mark.parametrize("deduplicate", [False, True])
def test_a_pipeline_gives_the_whole_graphs_rows(dgl, gb, deduplicate):
    graph, feat = dgl.graph(tuple(EDGES)), torch.randn(NODES, 3)
    (batch,) = gb.DataLoader(batches(gb, graph, SEEDS, [-1, -1], deduplicate=deduplicate))
    for weight in None, torch.rand(200):
        out = propagate(batch.blocks, feat[batch.input_nodes], filters.ssgc(2), weight, parent=graph)
        assert_close(out, dense_filter(EDGES, feat, filters.ssgc(2), weight)[SEEDS])


def test_a_pipeline_on_a_heterograph(gb, library):
    layer, feat = SSGCLayer(3, 2, k=2), {key: torch.randn(NODES, 3) for key in library.ntypes}
    (batch,) = gb.DataLoader(batches(gb, library, {"paper": SEEDS}, [torch.tensor([-1, -1, -1])] * 2))
    rows = {key: feat[key][ids] for key, ids in batch.input_nodes.items()}
    for weight in None, {"writes": torch.rand(90), "cites": torch.rand(110)}:
        out = layer(batch.blocks, rows, weight, parent=library)
        assert_close(out["paper"], layer(library, feat, weight)["paper"][SEEDS])


def test_one_fanout_for_all_relations_is_refused(gb, library):
    (batch,) = batches(gb, library, {"paper": torch.arange(NODES)}, [2])
    rows = {key: torch.ones(len(ids), 1) for key, ids in batch.input_nodes.items()}
    with pytest.raises(ValueError, match="one fan-out for each relation"):
        propagate(batch.blocks, rows, (0, 1), parent=library)


def test_sampled_relations_are_unbiased(dgl, gb, library):
    feat, estimates = {"author": torch.randn(NODES, 1) + 5, "paper": torch.randn(NODES, 1)}, []
    pipeline = batches(gb, library, {"paper": torch.arange(NODES)}, [torch.tensor([2, 2, 2])])
    dgl.seed(0)
    for _ in range(300):
        (batch,) = pipeline
        rows = {key: feat[key][batch.input_nodes[key]] for key in feat}
        estimates.append(propagate(batch.blocks, rows, (0, 1), parent=library)["paper"])
    errors = torch.stack(estimates) - propagate(library, feat, (0, 1))["paper"]
    assert (errors.mean(0).abs() <= 5 * errors.std(0) / 300**0.5 + 1e-5).all()


def test_link_prediction(dgl, gb):
    graph, feat = dgl.to_simple(dgl.graph(tuple(EDGES))), torch.randn(NODES, 3)
    excluded = torch.arange(0, 100, 5)
    pairs = torch.stack(graph.find_edges(excluded), dim=1)
    (batch,) = batches(gb, graph, pairs, [-1, -1]).transform(gb.exclude_seed_edges)
    out = propagate(batch.blocks, feat[batch.input_nodes], filters.sgc(2), parent=graph, excluded=excluded)
    assert_close(out[batch.compacted_seeds], propagate(dgl.remove_edges(graph, excluded), feat, filters.sgc(2))[pairs])


def test_the_snippet_in_the_docs(gb):
    names = {}
    exec(special_pipeline("graphbolt"), names)
    assert names["logits"].shape == (100 % 32, 7)
