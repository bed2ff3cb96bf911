"""The layers on heterographs, whole, sampled, and inside `HeteroGraphConv`."""

import pytest
import torch

from sgc_dgl import SSGC, Propagate, SGCLayer, SSGCLayer, filters, hop_features, prepare, propagate
from sgc_dgl.graph import operator
from tests.reference import assert_close, dense_filter, dense_layer

COUNTS = {"author": 6, "paper": 9, "type": 2}  # In DGL's order. `type` could not be the key of a `ModuleDict`.
RELATIONS = {
    ("author", "writes", "paper"): 14,
    ("paper", "cites", "paper"): 20,
    ("paper", "has", "type"): 9,
    ("paper", "written by", "author"): 12,
    ("type", "of", "paper"): 0,
}


@pytest.fixture
def graph(dgl):
    ends = {key: [torch.randint(COUNTS[key[side]], (count,)) for side in (0, 2)] for key, count in RELATIONS.items()}
    return dgl.heterograph({key: tuple(pair) for key, pair in ends.items()}, COUNTS)


@pytest.fixture
def edges(dgl, graph):
    return torch.stack(dgl.to_homogeneous(graph).edges())


def features(width=4, device="cpu"):
    return {key: torch.randn(count, width, device=device, requires_grad=True) for key, count in COUNTS.items()}


def joined(parts, dim=0):
    return torch.cat([parts[key] for key in COUNTS], dim)


@pytest.mark.parametrize("out_feats", [2, 90])
def test_values_and_gradients_equal_those_on_the_homogeneous_graph(graph, edges, runner, out_feats):
    backend, device = runner
    layer, feat = SSGCLayer(40, out_feats, k=2, backend=backend).to(device), features(40, device)
    writes, has = torch.rand(14, requires_grad=True), torch.rand(9, 1)
    out = layer(graph, dict(reversed(feat.items())), {"writes": writes, ("paper", "has", "type"): has})
    weight = torch.cat([writes, torch.ones(20), has[:, 0], torch.ones(12)])
    expected, leaves = dense_layer(layer, edges, joined(feat), weight), [writes, *feat.values(), *layer.parameters()]
    assert_close(joined(out), expected)
    for pair in zip(*(torch.autograd.grad(y.square().sum(), leaves) for y in (joined(out), expected)), strict=True):
        assert_close(*pair)


@pytest.mark.parametrize("options", [{}, {"cached": True}, {"norm": torch.nn.Identity()}], ids=str)
@pytest.mark.parametrize("budget", [0, 1000])
def test_each_type_has_its_own_w_and_one_left_out_sends_zeros(graph, edges, monkeypatch, options, budget):
    monkeypatch.setattr("sgc_dgl.graph.route.entry_budget", lambda *_: budget)
    layer = SSGCLayer({"paper": 5, "type": 1, "author": 3}, 2, k=2, **options)
    torch.nn.init.normal_(layer.fc.bias)
    feat, weight = {"paper": torch.randn(9, 5).to_sparse_csr(), "author": torch.randn(6, 3)}, layer.fc.weight
    projected = torch.cat([feat["author"] @ weight[:, 6:].T, feat["paper"] @ weight[:, :5].T, torch.zeros(2, 2)])
    expected = dense_filter(edges, projected, layer.hop_weights) + layer.fc.bias
    assert_close(joined(layer(graph, feat)), expected)
    chosen = layer(graph, feat, nodes={"type": torch.tensor([False, True]), "paper": [8, 2]})
    assert list(chosen) == ["type", "paper"]
    assert_close(torch.cat(list(chosen.values())), expected[[16, 14, 8]])


def test_the_functions_the_models_and_the_transform(graph, edges):
    feat, model = features(), SSGC(4, 3, k=2, dropout=0.5).eval()
    expected = dense_filter(edges, joined(feat), model.hop_weights)
    smooth = propagate(prepare(graph), feat, model.hop_weights)
    assert_close(joined(smooth), expected)
    assert_close(joined(hop_features(graph, feat, 2), dim=1)[2], dense_filter(edges, joined(feat), filters.sgc(2)))
    assert_close(joined(model(graph, feat)), dense_layer(model.layer, edges, joined(feat)).log_softmax(-1))
    assert_close(joined(model.head(smooth)), joined(model(graph, feat)))
    graph.ndata["feat"] = feat
    assert_close(joined(Propagate(model.hop_weights)(graph).ndata["propagated"]), expected)


@pytest.mark.parametrize("weighted", [False, True])
def test_blocks_of_a_heterograph(dgl, graph, runner, weighted):
    backend, device = runner
    layer, feat = SSGCLayer(dict.fromkeys(COUNTS, 4), 2, k=2, backend=backend).to(device), features(device=device)
    seeds, weight = {"paper": torch.tensor([4, 1]), "type": torch.tensor([1])}, {"cites": torch.rand(20)}
    inputs, _, blocks = dgl.dataloading.NeighborSampler([-1, -1]).sample_blocks(graph, seeds)
    weight = weight if weighted else None
    out = layer(blocks, {key: feat[key][ids] for key, ids in inputs.items()}, weight, parent=graph)
    for key, ids in seeds.items():
        assert_close(out[key], layer(graph, feat, weight)[key][ids])


def test_each_relation_is_scaled_by_its_own_share(dgl):
    """Neighbours of one type are alike here, so any sample gives the exact result."""
    graph = dgl.heterograph({("a", "x", "c"): ([0, 1, 2, 3, 4], [0] * 5), ("b", "y", "c"): ([0, 1], [0, 0])})
    feat = {"a": torch.ones(5, 1), "b": torch.full((2, 1), -7.0)}
    inputs, _, blocks = dgl.dataloading.NeighborSampler([1]).sample_blocks(graph, {"c": torch.tensor([0])})
    out = propagate(blocks, {key: feat[key][inputs[key]] for key in feat}, (0, 1), parent=graph)
    assert out["c"].item() == pytest.approx((5 - 14) / 8**0.5)


@pytest.mark.parametrize("out_feats", [2, 90])
def test_inside_hetero_graph_conv(dgl, graph, runner, out_feats):
    backend, device = runner
    ours = {name: SGCLayer(40, out_feats, backend=backend) for name in graph.etypes}
    theirs = {name: dgl.nn.GraphConv(40, out_feats, allow_zero_in_degree=True) for name in graph.etypes}
    for name, conv in theirs.items():
        conv.weight.data, conv.bias.data = ours[name].fc.weight.data.T, ours[name].fc.bias.data.normal_()
    ours["cites"].self_loops, ours["cites"].degree = "none", "both"
    feat, ours = features(40), dgl.nn.HeteroGraphConv(ours).to(device)
    on_device, expected = {key: x.to(device) for key, x in feat.items()}, dgl.nn.HeteroGraphConv(theirs)(graph, feat)
    out = joined(ours(graph, on_device))
    assert_close(out, joined(expected))
    assert_close(*(torch.autograd.grad(y.square().sum(), feat["paper"])[0] for y in (out, joined(expected))))

    seeds = {key: torch.arange(count - 1, 0, -1) for key, count in COUNTS.items()}
    inputs, _, (block,) = dgl.dataloading.NeighborSampler([-1]).sample_blocks(graph, seeds)
    options = {name: {"parent": graph} for name in graph.etypes}
    sampled = ours(block, {key: on_device[key][ids] for key, ids in inputs.items()}, mod_kwargs=options)
    assert_close(joined(sampled), joined({key: expected[key][ids] for key, ids in seeds.items()}))


class Subclass(SGCLayer):
    def set_allow_zero_in_degree(self, set_value):
        super().set_allow_zero_in_degree(set_value)


@pytest.mark.parametrize("self_loops", ["missing", "always"])
@pytest.mark.parametrize("kind", [SGCLayer, Subclass])
def test_within_one_type_hetero_graph_conv_leaves_the_layer_as_it_was_made(dgl, graph, self_loops, kind):
    relation, layer, feat = graph["cites"], kind(4, 2, k=3, self_loops=self_loops), torch.randn(9, 4)
    out = dgl.nn.HeteroGraphConv({"cites": layer})(graph.edge_type_subgraph(["cites"]), {"paper": feat})["paper"]
    assert_close(out, dense_layer(layer, torch.stack(relation.edges()), feat, self_loops=self_loops))


def test_one_hop_of_ssgc_between_types_keeps_the_destinations_own_features(graph):
    relation, feat = graph["writes"], features()
    messages = propagate(relation, feat["author"], (0, 1))
    out = propagate(relation, (feat["author"], feat["paper"]), filters.ssgc(1, alpha=0.25))
    assert_close(out, 0.25 * feat["paper"] + 0.75 * messages)


@pytest.mark.parametrize("form", ["relation", "prepared", "tensor", "pair"])
@pytest.mark.parametrize("items", [30, 40, 50])
@pytest.mark.parametrize("degree", ["both", "mean"])
def test_two_kinds_of_node_in_every_form(dgl, runner, form, items, degree):
    (backend, device), edges = runner, torch.stack([torch.randint(40, (90,)), torch.randint(items, (90,))])
    relation = dgl.heterograph({("user", "buys", "item"): tuple(edges)}, {"user": 40, "item": items})
    prepared = prepare(relation, self_loops="none", degree=degree)
    graph = {"relation": relation, "prepared": prepared, "tensor": edges, "pair": tuple(edges)}[form]
    pair = tuple(torch.randn(count, 3, device=device, requires_grad=True) for count in (40, items))
    weight = torch.rand(90, requires_grad=True)

    links = torch.zeros(items, 40).double().index_put((edges[1], edges[0]), weight.double(), accumulate=True)
    into, out_of = (torch.where(sums > 0, sums, 1) for sums in (links.sum(1, keepdim=True), links.sum(0)))
    scaled = links / into if degree == "mean" else links / (into * out_of).sqrt()
    expected = 0.25 * pair[1].cpu() + 0.75 * scaled @ pair[0].cpu().double()
    options = {"degree": "mean" if degree == "mean" else "in", "backend": backend}
    out = propagate(graph, pair, (0.25, 0.75), weight, **options)
    assert_close(out, expected)
    for grads in zip(*(torch.autograd.grad(y.square().sum(), [*pair, weight]) for y in (out, expected)), strict=True):
        assert_close(*grads)
    assert_close(propagate(graph, pair, (0.25, 0.75), weight, nodes=[7, 2], **options), expected[[7, 2]])


def test_the_mean_between_types_is_graph_convs_right_norm(dgl, graph):
    feat, conv = features(), dgl.nn.GraphConv(4, 4, "right", weight=False, bias=False, allow_zero_in_degree=True)
    expected = conv(graph["writes"], (feat["author"], feat["paper"]))
    assert_close(propagate(graph["writes"], feat["author"], (0, 1), degree="mean"), expected)


def test_a_pair_that_does_not_fit_its_graph_is_refused():
    users, items = torch.ones(3, 1), torch.ones(2, 1)
    for edges in [[3], [0]], [[0], [2]], [[0], [-1]]:
        with pytest.raises(ValueError, match="has an edge at node"):
            propagate(torch.tensor(edges), (users, items), (0, 1))
    with pytest.raises(ValueError, match="one kind of node"):
        propagate(prepare(torch.tensor([[2], [0]])), (users, items), (0, 1))


def test_a_head_on_propagated_rows_is_the_model_whatever_norm_mixes(graph):
    feat, centre = features(), lambda hidden: hidden - hidden.mean(0)
    typed, between = SSGC(dict.fromkeys(COUNTS, 4), 3, k=2, norm=centre), SSGC(4, 3, k=1, norm=centre)
    assert_close(joined(typed.head(typed.propagate(graph, feat))), joined(typed(graph, feat)))
    for relation in graph["writes"], graph["written by"]:
        pair = feat[relation.srctypes[0]], feat[relation.dsttypes[0]]
        assert_close(between.head(between.propagate(relation, pair)), between(relation, pair))


def test_parameter_dicts_are_dicts(graph):
    model, feat, weight = SSGC(4, 3, k=2, dropout=1e-9), features(), {"writes": torch.rand(14)}
    del feat["type"]
    learnt = torch.nn.ParameterDict(feat), torch.nn.ParameterDict(weight)
    out = joined(model(graph, *learnt))
    assert_close(out, joined(model(graph, feat, weight)))
    out[:, 0].sum().backward()
    assert all(parameter.grad.any() for part in learnt for parameter in part.values())


def test_the_advice_for_pygs_edge_index_dict_leads_to_the_right_call(dgl, graph):
    layer, x_dict = SGCLayer(4, 2), features()
    edge_index_dict = {key: torch.stack(graph.edges(etype=key)) for key in RELATIONS}
    for arguments in (edge_index_dict, x_dict), (x_dict, edge_index_dict):
        with pytest.raises(TypeError, match="edge_index_dict") as caught:
            layer(*arguments)
    advice = str(caught.value).partition("Pass ")[2].partition(", or use")[0]
    out = eval(advice, locals() | {"num_nodes_dict": COUNTS})
    assert_close(joined(out), joined(layer(graph, x_dict)))


def test_operators_are_built_once_and_again_after_a_change(graph, monkeypatch):
    built, build, feat = [], operator._build, features()
    monkeypatch.setattr(operator, "_build", lambda *args: built.append(args) or build(*args))
    for _ in range(3):
        propagate(graph, feat, (0, 1))
        before = propagate(graph["writes"], feat["author"], (0, 1))
    assert len(built) == 2
    graph.add_edges([0], [0], etype="writes")
    assert not torch.equal(propagate(graph["writes"], feat["author"], (0, 1)), before)


def test_what_cannot_be_right_is_refused(graph):
    layer, typed, feat = SGCLayer(4, 2, k=2), SGCLayer({"paper": 4, "author": 3}, 2), features()
    for message, call in {
        "must be a dict": lambda: layer(graph, joined(feat)),
        "key 'papers'": lambda: layer(graph, {"papers": feat["paper"]}),
        "each of 9 nodes": lambda: layer(graph, {"paper": feat["author"]}),
        "one width": lambda: propagate(graph, feat | {"type": torch.ones(2, 1)}, (0, 1)),
        "in_feats gives it 3": lambda: typed(graph, {"author": feat["author"]}),
        "given for 'type'": lambda: typed(graph, {"type": feat["type"]}),
        "nodes must be a dict": lambda: layer(graph, feat, nodes=[0]),
        "edge_weight must be a dict": lambda: layer(graph, feat, torch.ones(55)),
        "key 'reads'": lambda: layer(graph, feat, {"reads": torch.ones(1)}),
        "whole heterograph": lambda: layer(graph["writes"], (feat["author"], feat["paper"])),
    }.items():
        with pytest.raises((ValueError, TypeError), match=message):
            call()
