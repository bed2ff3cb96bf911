"""Samplers that withhold edges, or that are irregular in another way."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sgc_dgl import SGC, SGCLayer, SSGCLayer, filters, hop_features, prepare, propagate
from tests.reference import GRAPHS, assert_close, dense_filter, dense_layer, random_edges

EDGES, NODES = GRAPHS["random"]


def sample(dgl, graph, fanouts, seeds, excluded=None, **options):
    inputs, _, blocks = dgl.dataloading.NeighborSampler(fanouts, **options).sample_blocks(graph, seeds, excluded)
    return inputs, blocks


def kept(count, excluded):
    return torch.ones(count, dtype=torch.bool).index_fill(0, excluded, False)


def link_loader(dgl, links, nodes, fanouts, batch_size):
    """Both directions of each link, and DGL's standard sampler for predicting them."""
    graph, count = dgl.graph(tuple(torch.cat([links, links.flip(0)], 1)), num_nodes=nodes), links.shape[1]
    reverse = torch.arange(2 * count).roll(count)
    negatives = dgl.dataloading.negative_sampler.Uniform(1)
    sampler = dgl.dataloading.as_edge_prediction_sampler(
        dgl.dataloading.NeighborSampler(fanouts), "reverse_id", reverse, negative_sampler=negatives
    )
    for inputs, positive, negative, blocks in dgl.dataloading.DataLoader(
        graph, torch.arange(count), sampler, batch_size=batch_size
    ):
        ids = positive.edata[dgl.EID]
        yield graph, inputs, positive, negative, blocks, torch.cat([ids, reverse[ids]])


def test_link_prediction_equals_the_graph_without_the_batchs_edges(dgl, runner):
    backend, device = runner
    layer = SSGCLayer(5, 3, k=2, backend=backend).to(device)
    feat = torch.randn(NODES, 5, device=device, requires_grad=True)
    for graph, inputs, positive, _, blocks, excluded in link_loader(dgl, EDGES[:, :60], NODES, [-1, -1], 30):
        out = layer(blocks, feat[inputs], parent=graph, excluded=excluded)
        edges = torch.stack(dgl.remove_edges(graph, excluded).edges())
        expected = dense_layer(layer, edges, feat)[positive.ndata[dgl.NID]]
        assert_close(out, expected)
        leaves = [feat, *layer.parameters()]
        for pair in zip(*(torch.autograd.grad(y.square().sum(), leaves) for y in (out, expected)), strict=True):
            assert_close(*pair)
        with pytest.raises(ValueError, match=r"excluded=<their ids>.*edge_subgraph.*excluded=\[\]"):
            layer(blocks, feat[inputs], parent=graph)


@given(
    seed=st.integers(0, 1000),
    self_loops=st.sampled_from(["missing", "always", "none"]),
    degree=st.sampled_from(["in", "out", "both", "mean"]),
    weights=st.sampled_from(["none", "given", "prepared", "learnt"]),
    is_withheld=st.booleans(),
)
def test_any_edges_of_any_graph_can_be_excluded(dgl, seed, self_loops, degree, weights, is_withheld):
    """Seven nodes have many self-loops and parallel edges, and some lose all of their edges."""
    torch.manual_seed(seed)
    edges, feat, seeds, excluded = (
        random_edges(7, 20, seed),
        torch.randn(7, 2).double(),
        torch.arange(3),
        torch.randint(20, (14,)),
    )
    graph, options = dgl.graph(tuple(edges), num_nodes=7), {"self_loops": self_loops, "degree": degree}
    weight = None if weights == "none" else torch.rand(20).double().requires_grad_(weights == "learnt")
    inputs, blocks = sample(dgl, graph, [-1, -1], seeds, excluded if is_withheld else None)
    parent, passed = (prepare(graph, weight, **options), None) if weights == "prepared" else (graph, weight)
    out = propagate(blocks, feat[inputs], filters.appnp(2), passed, parent=parent, excluded=excluded, **options)
    mask = kept(20, excluded)
    expected = dense_filter(edges[:, mask], feat, filters.appnp(2), None if weight is None else weight[mask], **options)
    assert_close(out, expected[seeds])
    if weights == "learnt":
        assert_close(*(torch.autograd.grad(y.square().sum(), weight)[0] for y in (out, expected[seeds])))


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("fanout", [1, 2])
def test_a_uniform_sample_is_unbiased_for_the_graph_without_them(dgl, fanout, replace):
    edges, excluded, seeds = random_edges(20, 100), torch.arange(0, 100, 3), torch.arange(20)
    graph, feat, estimates = dgl.graph(tuple(edges)), torch.randn(20, 1).double() + 3, []
    dgl.seed(0)
    for _ in range(600):
        inputs, blocks = sample(dgl, graph, [fanout], seeds, excluded, replace=replace)
        estimates.append(propagate(blocks, feat[inputs], (0, 1), parent=graph, excluded=excluded))
    errors = torch.stack(estimates) - dense_filter(edges[:, kept(100, excluded)], feat, (0, 1))
    for error in errors, errors.sum(1):
        assert (error.mean(0).abs() <= 4 * error.std(0) / 600**0.5 + 1e-9).all()


@pytest.mark.parametrize("fanout", [-1, 3])
def test_a_linked_pair_cannot_be_told_from_a_random_one(dgl, fanout):
    """The graph is random and the features are constant, so only a leak could score above chance."""
    dgl.seed(0)
    scores = [], []
    for graph, inputs, *pairs, blocks, excluded in link_loader(dgl, random_edges(4000, 12000), 4000, [fanout] * 2, 100):
        hidden = propagate(blocks, torch.ones(len(inputs), 1), filters.sgc(2), parent=graph, excluded=excluded)
        for found, pair in zip(scores, pairs, strict=True):
            found.append(hidden[pair.edges()[1], 0])
    linked, random = (torch.cat(found)[::2] for found in scores)
    assert ((linked[:, None] - random).sign().mean() + 1) / 2 == pytest.approx(0.5, abs=0.02)


def test_the_models_and_functions_take_it(dgl):
    graph, feat, seeds, excluded = dgl.graph(tuple(EDGES)), torch.randn(NODES, 4), torch.arange(9), torch.arange(50)
    (inputs, blocks), model = sample(dgl, graph, [-1, -1], seeds, excluded), SGC(4, 3)
    arguments, options = (blocks, feat[inputs]), {"parent": graph, "excluded": excluded.tolist()}
    assert_close(model(*arguments, **options), model(EDGES[:, 50:], feat)[seeds])
    assert_close(model.head(model.propagate(*arguments, **options)), model(EDGES[:, 50:], feat)[seeds])
    assert_close(hop_features(*arguments, 2, **options), hop_features(EDGES[:, 50:], feat, 2)[:, seeds])


def test_on_a_heterograph_and_inside_hetero_graph_conv(dgl):
    relations = {("a", "x", "b"): tuple(EDGES[:, :90]), ("b", "y", "b"): tuple(EDGES[:, 90:])}
    graph, excluded = dgl.heterograph(relations), {"x": torch.arange(30), ("b", "y", "b"): torch.arange(40, 70)}
    without = dgl.remove_edges(dgl.remove_edges(graph, excluded["x"], "x"), excluded["b", "y", "b"], "y")
    feat, seeds = {key: torch.randn(graph.num_nodes(key), 4) for key in "ab"}, {"b": torch.arange(9)}
    inputs, (block,) = sample(dgl, graph, [-1], seeds, {graph.to_canonical_etype(k): v for k, v in excluded.items()})
    rows, options = {key: feat[key][ids] for key, ids in inputs.items()}, {"parent": graph, "excluded": excluded}
    layer, conv = SGCLayer(4, 2), dgl.nn.HeteroGraphConv({"x": SGCLayer(4, 2), "y": SGCLayer(4, 2)})
    assert_close(layer(block, rows, **options)["b"], layer(without, feat)["b"][:9])
    assert_close(conv(block, rows, mod_kwargs=dict.fromkeys("xy", options))["b"], conv(without, feat)["b"][:9])


def test_a_masked_sample_needs_the_masked_graph_as_its_parent(dgl):
    graph, feat, seeds = dgl.graph(tuple(EDGES)), torch.randn(NODES, 2), torch.arange(9)
    graph.edata["mask"] = mask = torch.rand(200) < 0.6
    inputs, blocks = sample(dgl, graph, [-1, -1], seeds, mask="mask")
    for weight in None, mask.float():
        with pytest.raises(ValueError, match="not a plain uniform sample"):
            propagate(blocks, feat[inputs], filters.sgc(2), weight, parent=graph)
    out = propagate(blocks, feat[inputs], filters.sgc(2), parent=dgl.edge_subgraph(graph, mask, relabel_nodes=False))
    assert_close(out, dense_filter(EDGES[:, mask], feat, filters.sgc(2))[seeds])


def test_an_irregular_sample_must_be_vouched_for(dgl):
    graph, seeds = dgl.graph(tuple(EDGES)), torch.arange(NODES)
    dgl.seed(0)
    inputs, _, (block,) = dgl.dataloading.LaborSampler([2]).sample_blocks(graph, seeds)
    arguments, options = (block, torch.ones(len(inputs), 1), (0, 1)), {"self_loops": "none", "degree": "mean"}
    with pytest.raises(ValueError, match=r"excluded=\[\]"):
        propagate(*arguments, parent=graph, **options)
    assert_close(propagate(*arguments, parent=graph, excluded=[], **options)[:, 0], block.in_degrees() > 0)


@pytest.mark.parametrize(
    ("excluded", "message"),
    [([200], "id 200"), ([-1], "id -1"), ([0.5], "edge ids"), (torch.ones(200).bool(), "nonzero"), (EDGES, "edge_ids")],
)
def test_bad_ids_are_named(dgl, excluded, message):
    graph = dgl.graph(tuple(EDGES))
    inputs, blocks = sample(dgl, graph, [-1], torch.arange(3))
    with pytest.raises((ValueError, TypeError), match=message):
        propagate(blocks, torch.ones(len(inputs), 1), (0, 1), parent=graph, excluded=excluded)
    with pytest.raises(ValueError, match="excluded goes with blocks"):
        propagate(graph, torch.ones(NODES, 1), (0, 1), excluded=excluded)
