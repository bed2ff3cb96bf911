import pytest
import torch
from torch.nn.utils import prune

from sgc_dgl import SGC, SSGC, Propagate, SGCLayer, SSGCLayer, filters
from tests.reference import GRAPHS, assert_close, dense_filter, dense_layer

EDGES, NODES = GRAPHS["random"]


@pytest.mark.parametrize("out_feats", [3, 90])
@pytest.mark.parametrize("learn_hop_weights", [False, True])
def test_values_and_two_orders_of_gradients(runner, out_feats, learn_hop_weights):
    backend, device = runner
    layer = SSGCLayer(70, out_feats, k=2, backend=backend, learn_hop_weights=learn_hop_weights).to(device).double()
    torch.nn.init.normal_(layer.fc.bias)
    feat = torch.randn(NODES, 70, dtype=torch.float64, device=device, requires_grad=True)
    inputs, results = [feat, *layer.parameters()], []
    for out in layer(EDGES, feat), dense_layer(layer, EDGES, feat):
        plain = torch.autograd.grad(out.sin().sum(), inputs, retain_graph=True)
        first = torch.autograd.grad(out.sin().sum(), inputs, create_graph=True)
        results.append((out.cpu(), *plain, *torch.autograd.grad(sum(grad.square().sum() for grad in first), inputs)))
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr], ids=str)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("out_feats", [3, 30])
def test_sparse_features(device, layout, dtype, out_feats):
    layer, feat = SSGCLayer(20, out_feats, k=2).to(device, dtype), torch.randn(NODES, 20).relu().to(device, dtype)
    out, expected = layer(EDGES, feat.to_sparse(layout=layout)), dense_layer(layer, EDGES, feat)
    assert out.dtype == dtype
    assert_close(out, expected)
    assert_close(*(torch.autograd.grad(y.mean(), layer.fc.weight)[0] for y in (out, expected)))


def test_sparse_features_with_heads(device):
    layer, feat = SGCLayer(20, 3).to(device), torch.randn(NODES, 2, 20, device=device).relu()
    assert_close(layer(EDGES, feat.to_sparse()), dense_layer(layer, EDGES, feat))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("out_feats", [3, 30])
def test_the_result_can_be_changed_in_place(device, dtype, out_feats):
    layer, feat = SGCLayer(20, out_feats).to(device, dtype), torch.randn(NODES, 20).to(device, dtype)
    outs = layer(EDGES, feat).mul_(2), dense_layer(layer, EDGES, feat) * 2
    assert_close(*(torch.autograd.grad(out.mean(), layer.fc.weight)[0] for out in outs))


@pytest.mark.parametrize("learn_hop_weights", [False, True])
def test_what_training_keeps_does_not_grow_with_k(learn_hop_weights):
    def kept(k):
        sizes, layer = [], SSGCLayer(8, 4, k=k, learn_hop_weights=learn_hop_weights)
        with torch.autograd.graph.saved_tensors_hooks(lambda tensor: sizes.append(tensor.shape), lambda _: None):
            layer(EDGES, torch.randn(NODES, 8, requires_grad=True))
        return [size for size in sizes if size[0] == NODES]

    assert kept(2) == kept(30) != []


def test_learnt_hop_weights_start_and_reset_at_the_formulas():
    layer = SSGCLayer(4, 2, k=3, alpha=0.1, learn_hop_weights=True)
    layer(EDGES, torch.randn(NODES, 4)).square().sum().backward()
    torch.optim.SGD(layer.parameters(), 0.1).step()
    assert layer.state_dict()["learnt_hop_weights"].tolist() != pytest.approx(filters.ssgc(3, 0.1))
    layer.reset_parameters()
    assert layer.hop_weights.tolist() == pytest.approx(filters.ssgc(3, 0.1))
    assert "k=3, alpha=0.1, learn_hop_weights=True" in repr(layer)


def test_a_norm_that_mixes_rows_sees_them_all():
    layer, feat = SGCLayer(4, 2, norm=torch.nn.BatchNorm1d(4)), torch.randn(NODES, 4)
    assert_close(layer(EDGES, feat, nodes=[3, 4]), layer(EDGES, feat)[[3, 4]])


def test_a_pruned_linear_map_is_called():
    layer, feat = SGCLayer(4, 2), torch.randn(NODES, 4)
    prune.l1_unstructured(layer.fc, "weight", 0.5)
    layer.fc.weight_orig.data *= 2
    weight = layer.fc.weight_orig * layer.fc.weight_mask
    assert_close(layer(EDGES, feat), dense_filter(EDGES, feat, layer.hop_weights) @ weight.double().T)


@pytest.mark.parametrize("out_feats", [2, 90])
@pytest.mark.parametrize("kind", ["forward_pre", "forward", "full_backward_pre", "full_backward"])
@pytest.mark.parametrize("everywhere", [False, True])
def test_every_hook_on_the_linear_map_fires(kind, out_feats, everywhere):
    layer, seen = SGCLayer(40, out_feats), []
    owner, name = (torch.nn.modules.module, f"module_{kind}") if everywhere else (layer.fc, kind)
    with getattr(owner, f"register_{name}_hook")(lambda module, *_: seen.append(module)):
        layer(EDGES, torch.randn(NODES, 40, requires_grad=True)).sum().backward()
    assert layer.fc in seen


def test_features_that_do_not_fit_the_layer_are_named():
    with pytest.raises(ValueError, match="in_feats=4"):
        SGCLayer(4, 2)(EDGES, torch.randn(NODES, 5))
    with pytest.raises(TypeError, match=r"feat is torch\.float64"):
        SGCLayer(4, 2)(EDGES, torch.randn(NODES, 4).double())
    with pytest.raises(ValueError, match="in_feats=4"):
        SGC(4, 2).head(torch.randn(NODES, 5))


@pytest.mark.parametrize("hidden", [(), (6, 5)])
def test_models_filter_first_and_give_log_probabilities(device, hidden):
    model = SSGC(4, 3, k=2, hidden=hidden, dropout=0.5).to(device).eval()
    feat = torch.randn(NODES, 4, device=device)
    logits = dense_layer(model.layer, EDGES, feat)
    for linear in model.mlp[2::3]:
        logits = logits.relu() @ linear.weight.cpu().double().T + linear.bias.cpu()
    assert logits.shape == (NODES, 3)
    assert_close(model(EDGES, feat), logits.log_softmax(-1))
    assert_close(model.head(model.propagate(EDGES, feat)), logits.log_softmax(-1))


@pytest.mark.parametrize(
    "options",
    [{"self_loops": "none"}, {"degree": "mean"}, {"learn_hop_weights": True}, {"norm": lambda hidden: hidden.mul_(2)}],
    ids=lambda options: next(iter(options)),
)
def test_a_model_is_its_head_on_what_it_propagates(options):
    model, feat, weight = SSGC(4, 3, k=2, **options), torch.randn(NODES, 4), torch.rand(200, requires_grad=True)
    rows, expected = model.propagate(EDGES, feat, weight, nodes=[5, 1]), model(EDGES, feat, weight)[[5, 1]]
    assert_close(model.head(rows), expected)
    leaves = [weight, *model.parameters()]
    for pair in zip(*(torch.autograd.grad(y.sum(), leaves) for y in (model.head(rows), expected)), strict=True):
        assert_close(*pair)


@pytest.mark.parametrize("model", [SGC, SSGC])
def test_a_model_of_one_class_points_to_the_layer(model):
    with pytest.raises(ValueError, match=f"or {model.__name__}Layer"):
        model(4, 1)


@pytest.mark.parametrize("node", [3, torch.tensor(3), torch.tensor(3).numpy()[()]], ids=["int", "tensor", "numpy"])
def test_one_node_gives_one_row(node):
    layer, feat = SGCLayer(4, 2), torch.randn(NODES, 4)
    assert_close(layer(EDGES, feat, nodes=node), dense_layer(layer, EDGES, feat)[[3]])


@pytest.mark.parametrize("sparse", [False, True])
def test_dropout_acts_on_the_input_of_a_linear_model(sparse):
    model, feat = SGC(1, 2, k=0, dropout=0.5, bias=False), torch.ones(NODES, 1)
    margins = model(EDGES, feat.to_sparse_csr() if sparse else feat).diff().flatten()
    shares = margins / model.layer.fc.weight.flatten().diff()
    assert set(shares.round().abs().tolist()) == {0, 2}


def test_dropout_spares_the_input_of_an_mlp():
    model, seen = SSGC(4, 3, hidden=(8,), dropout=0.5), []
    model.layer.register_forward_pre_hook(lambda _, args: seen.append(args[1]))
    feat = torch.randn(NODES, 4)
    assert not torch.equal(model(EDGES, feat), model(EDGES, feat))
    assert torch.equal(seen[0], feat)


def test_the_transform_can_run_on_every_access(dgl):
    graphs = [dgl.graph(tuple(EDGES), num_nodes=NODES)] * 2
    batch, feat, weight = dgl.batch(graphs), torch.randn(2 * NODES, 3), torch.rand(400)
    batch.ndata["feat"], batch.edata["w"] = feat, weight
    transform = dgl.Compose([Propagate(filters.sgc(2), out_name="feat", eweight_name="w")])
    for _ in range(2):
        result = transform(batch)
        assert_close(result.ndata["feat"], dense_filter(torch.stack(batch.edges()), feat, filters.sgc(2), weight))
        assert result.batch_size == 2
    with pytest.raises(ValueError, match=r"in_name is 'x'.*\['feat'\]"):
        Propagate(filters.sgc(2), "x")(batch)
