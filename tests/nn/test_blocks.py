"""The layers on DGL's blocks: exact with all neighbours, and unbiased with sampled ones."""

import inspect

import pytest
import torch

from sgc_dgl import SSGC, SGCLayer, SSGCLayer, filters, hop_features, prepare, propagate
from tests.reference import GRAPHS, assert_close, dense_filter, dense_layer, random_edges

EDGES, NODES = GRAPHS["random"]
SEEDS = torch.tensor([7, 3, 39, 12])


def sample(dgl, graph, fanouts, seeds=SEEDS, **options):
    inputs, _, blocks = dgl.dataloading.NeighborSampler(fanouts, **options).sample_blocks(graph, seeds.to(graph.idtype))
    return inputs.long(), blocks


@pytest.fixture
def graph(dgl):
    return dgl.graph(tuple(EDGES), num_nodes=NODES)


@pytest.mark.parametrize("out_feats", [2, 90])
@pytest.mark.parametrize("learnt", [False, True])
def test_all_neighbours_give_the_whole_graphs_rows_and_gradients(dgl, graph, runner, out_feats, learnt):
    backend, device = runner
    layer = SSGCLayer(20, out_feats, k=2, degree="both", backend=backend, learn_hop_weights=learnt).to(device)
    feat, weight = torch.randn(NODES, 20, device=device, requires_grad=True), torch.rand(200, requires_grad=learnt)
    inputs, blocks = sample(dgl, graph, [-1, -1])
    out = layer(blocks, feat[inputs], weight, parent=graph)
    expected = dense_layer(layer, EDGES, feat, weight, degree="both")[SEEDS]
    assert_close(out, expected)
    leaves = [tensor for tensor in (feat, weight, *layer.parameters()) if tensor.requires_grad]
    for pair in zip(*(torch.autograd.grad(y.square().sum(), leaves) for y in (out, expected)), strict=True):
        assert_close(*pair)


@pytest.mark.parametrize("name", ["directed", "looped", "multi-edge", "isolated", "no edges", "hub"])
@pytest.mark.parametrize("self_loops", ["missing", "always", "none"])
@pytest.mark.parametrize("degree", ["in", "out", "both", "mean"])
def test_every_kind_of_parent(dgl, name, self_loops, degree):
    (edges, nodes), options = GRAPHS[name], {"self_loops": self_loops, "degree": degree}
    graph, feat = dgl.graph(tuple(edges), num_nodes=nodes, idtype=torch.int32), torch.randn(nodes, 2, 3).double()
    seeds = torch.tensor([nodes - 1, 0])
    inputs, blocks = sample(dgl, graph, [-1] * 3, seeds)
    for weight in None, torch.rand(edges.shape[1]).double():
        expected = dense_filter(edges, feat, filters.appnp(3), weight, **options)[seeds]
        assert_close(propagate(blocks, feat[inputs], filters.appnp(3), weight, parent=graph, **options), expected)
        prepared = prepare(graph, weight, **options)
        assert_close(propagate(blocks, feat[inputs], filters.appnp(3), parent=prepared), expected)


@pytest.mark.parametrize("replace", [False, True])
def test_sampled_neighbours_are_unbiased(dgl, replace):
    edges = random_edges(12, 70)
    graph, feat, weight = dgl.graph(tuple(edges)), torch.randn(12, 2).double() + 1, torch.rand(70).double()
    parent, seeds, estimates = prepare(graph, weight), torch.arange(4), []
    dgl.seed(0)
    for _ in range(400):
        inputs, blocks = sample(dgl, graph, [2, 2], seeds, replace=replace)
        estimates.append(propagate(blocks, feat[inputs], filters.ssgc(2), parent=parent))
    estimates = torch.stack(estimates)
    error = estimates.mean(0) - dense_filter(edges, feat, filters.ssgc(2), weight)[seeds]
    assert (error.abs() < 4 * estimates.std(0) / 20).all()


def test_hop_features_are_the_filters_terms_on_the_same_sample(dgl, graph):
    feat, (inputs, blocks) = torch.randn(NODES, 3), sample(dgl, graph, [2, 2, 2])
    hops = hop_features(blocks, feat[inputs], 3, parent=graph)
    for hop, weights in zip(hops, torch.eye(4), strict=True):
        assert_close(hop, propagate(blocks, feat[inputs], weights, parent=graph))


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.filterwarnings("ignore:Dataloader CPU affinity", "ignore:This DataLoader will create")
def test_a_model_in_a_data_loader(dgl, graph, workers):
    model, feat = SSGC(4, 3, k=2, hidden=(8,), cached=True), torch.randn(NODES, 4)
    sampler, expected = dgl.dataloading.MultiLayerFullNeighborSampler(2), model(graph, feat)
    loader = dgl.dataloading.DataLoader(graph, torch.arange(NODES), sampler, batch_size=16, num_workers=workers)
    batches = [(model(blocks, feat[inputs], parent=graph), expected[outputs]) for inputs, outputs, blocks in loader]
    assert_close(*map(torch.cat, zip(*batches, strict=True)))


def test_one_hop_layers_stack_like_graph_conv(dgl, graph):
    first, second, feat = SGCLayer(4, 5), SSGCLayer(5, 2, k=1), torch.randn(NODES, 4)
    inputs, blocks = sample(dgl, graph, [-1, -1])
    hidden = first(blocks[0], feat[inputs].to_sparse_csr(), parent=graph).relu()
    out = second(blocks[1], (hidden, hidden[: len(SEEDS)]), parent=graph)
    assert_close(out, second(graph, first(graph, feat).relu())[SEEDS])


def test_an_edit_to_the_weights_is_seen_by_the_next_batch(dgl, graph):
    feat, weight, (inputs, blocks) = torch.randn(NODES, 2), torch.rand(200), sample(dgl, graph, [-1])
    for _ in range(2):
        expected = dense_filter(EDGES, feat, (0, 1), weight)[SEEDS]
        assert_close(propagate(blocks, feat[inputs], (0, 1), weight, parent=graph), expected)
        weight.numpy()[:] = torch.rand(200)
    weight[blocks[0].edata[dgl.EID][0]] = -1
    with pytest.raises(ValueError, match=f"edge {int(blocks[0].edata[dgl.EID][0])} weighs -1"):
        propagate(blocks, feat[inputs], (0, 1), weight, parent=graph)


def test_what_cannot_be_right_is_refused(dgl, graph):
    layer, feat, (inputs, blocks) = SGCLayer(4, 2, k=2), torch.randn(NODES, 4), sample(dgl, graph, [1, 1])
    for message, call in {
        "parent=": lambda: layer(blocks, feat[inputs]),
        "2 hops need 2 blocks": lambda: layer(blocks[0], feat[inputs], parent=graph),
        "order": lambda: layer(blocks[::-1], feat[inputs], parent=graph),
        r"feat\[input_nodes\]": lambda: layer(blocks, feat, parent=graph),
        "nodes cannot": lambda: layer(blocks, feat[inputs], parent=graph, nodes=[0]),
        "nodes that it lacks": lambda: layer(blocks, feat[inputs], parent=dgl.graph(([0], [1]))),
        "edges that it lacks": lambda: layer(blocks, feat[inputs], parent=dgl.graph(([0], [1]), num_nodes=NODES)),
        "parent goes with blocks": lambda: layer(graph.subgraph(SEEDS), feat[SEEDS], parent=graph),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()


def test_a_block_made_by_hand_must_carry_the_parents_edge_ids_to_be_weighted(dgl, graph):
    frontier, feat, weight = dgl.in_subgraph(graph, SEEDS), torch.randn(NODES, 2), torch.rand(200)
    block = dgl.to_block(frontier, SEEDS)
    inputs = feat[block.srcdata[dgl.NID]]
    assert_close(propagate(block, inputs, (0, 1), parent=graph), dense_filter(EDGES, feat, (0, 1))[SEEDS])
    with pytest.raises(ValueError, match="parent's edge ids"):
        propagate(block, inputs, (0, 1), weight, parent=graph)


@pytest.mark.parametrize("size", [NODES, 4], ids=["the whole graph", "a small batch"])
def test_a_blocks_own_weights_are_refused(dgl, graph, size):
    graph.edata["w"], feat, seeds = torch.rand(200), torch.randn(NODES, 2), torch.randperm(NODES)[:size]
    inputs, (block,) = sample(dgl, graph, [-1], seeds)
    with pytest.raises(ValueError, match="ass the parent's weights"):
        propagate(block, feat[inputs], (0, 1), block.edata["w"].clone(), parent=graph)
    expected = dense_filter(EDGES, feat, (0, 1), graph.edata["w"])[seeds]
    assert_close(propagate(block, feat[inputs], (0, 1), graph.edata["w"], parent=graph), expected)


@pytest.mark.parametrize("fused", [False, True])
def test_sampling_along_out_edges_is_refused(dgl, graph, fused):
    if not fused and "fused" not in inspect.signature(dgl.dataloading.NeighborSampler).parameters:
        pytest.skip("this DGL has only one way to sample")
    inputs, blocks = sample(dgl, graph, [-1], edge_dir="out", **({} if fused else {"fused": False}))
    with pytest.raises(ValueError, match="edge_dir='out'"):
        propagate(blocks, torch.ones(len(inputs), 1), (0, 1), parent=graph)


@pytest.mark.skipif(not torch.distributed.is_available(), reason="needs torch.distributed")
def test_distributed_data_parallel_passes_blocks_and_their_parent_on(dgl, graph, tmp_path):
    layer, feat, (inputs, blocks) = SSGCLayer(4, 2, k=2), torch.randn(NODES, 4), sample(dgl, graph, [-1, -1])
    torch.distributed.init_process_group("gloo", init_method=(tmp_path / "store").as_uri(), rank=0, world_size=1)
    try:
        torch.nn.parallel.DistributedDataParallel(layer)(blocks, feat[inputs], parent=graph).sum().backward()
    finally:
        torch.distributed.destroy_process_group()
    (expected,) = torch.autograd.grad(dense_layer(layer, EDGES, feat)[SEEDS].sum(), layer.fc.weight)
    assert_close(layer.fc.weight.grad, expected)
