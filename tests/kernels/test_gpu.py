"""What is particular to the GPU. The formula's tests run there too, through the `runner` fixture."""

import os
import subprocess
import sys

import pytest
import torch

from sgc_dgl import SSGCLayer, filters, prepare, propagate
from sgc_dgl.kernels import choose_backend, triton_runs_on
from sgc_dgl.kernels.communities import community_names
from sgc_dgl.kernels.gpu import schedule
from tests.processes import run
from tests.reference import GRAPHS, assert_close, dense_filter, need_triton, random_edges, star

needs_card = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
each_backend = pytest.mark.parametrize("backend", ["triton", "torch"])
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

COMPILE = """
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from sgc_dgl.kernels.gpu import kernels

def build(kernel, types, constants):
    signature = {name: "constexpr" if name in constants else types.get(name, "i32") for name in kernel.arg_names}
    for capability in 80, 90:
        binary = triton.compile(ASTSource(kernel, signature, constants), target=GPUTarget("cuda", capability, 32))
        assert binary.asm["cubin"] and f"sm_{capability}" in binary.asm["ptx"]

def pointers(names, dtype):
    return dict.fromkeys(names.split(), "*" + dtype)

step = pointers("starts", "i64") | pointers("lengths targets indices", "i32") | pointers("x bias", "bf16")
step |= pointers("values row_scale col_scale weights source target partial", "fp32")
tile = dict(ADD=True, PANEL=48, LANES=64, ROWS=2)
build(kernels.step, step, tile | dict(UNPACKED=False, LAST=False, source=None, values=None, bias=None))
build(kernels.step, step | pointers("target", "bf16"), tile | dict(UNPACKED=False, LAST=True))
build(kernels.step, step | pointers("source", "bf16"), tile | dict(UNPACKED=True, LAST=False))
dots = pointers("rows columns", "i32") | pointers("left right out", "fp64") | dict(nnz="i64")
build(kernels.edge_dots, dots, dict(LANES=64, ROWS=32))
digest = pointers("words sums", "i64") | dict(count="i64")
build(kernels.digest, digest, dict(STRIDE=2**63 + 1, FIRST=2**63, SECOND=2**63, BLOCK=2048))
"""


def test_kernels_compile_for_ampere_and_hopper(tmp_path):
    pytest.importorskip("triton", minversion="3.3")
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", COMPILE], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_counts_that_pass_two_to_the_31_reach_the_card_whole():
    pytest.importorskip("triton", minversion="3.0")
    program = """
from sgc_dgl.kernels.gpu import kernels
print(*(p.annotation_type for k in (kernels.digest, kernels.edge_dots) for p in k.params if p.name in ("count", "nnz")))
"""
    assert run(program, TRITON_INTERPRET="0").split() == ["i64", "i64"]


@pytest.mark.parametrize("has_headers", [False, True])
def test_auto_needs_pythons_headers_for_triton(monkeypatch, tmp_path, has_headers):
    pytest.importorskip("triton", minversion="3.0")
    if has_headers:
        (tmp_path / "Python.h").touch()
    monkeypatch.setattr("sysconfig.get_path", lambda *_: str(tmp_path))
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (9, 0))
    assert triton_runs_on.__wrapped__(torch.device("cuda")) == has_headers


@pytest.mark.parametrize("device", [DEVICE])
@pytest.mark.parametrize("pack_from", [0, 16])
def test_rows_cut_over_several_rounds_and_regrouped(monkeypatch, device, pack_from):
    need_triton(device)
    monkeypatch.setattr(schedule, "RUN", 4)
    monkeypatch.setattr("sgc_dgl.kernels.gpu.hops.REGROUP_FROM", 1)
    monkeypatch.setattr("sgc_dgl.kernels.gpu.hops.PACK_FROM", pack_from)
    edges = torch.cat([star(150), random_edges(20, 200)], dim=1)
    feat, weight = torch.randn(160, 70, device=device), torch.rand(edges.shape[1])
    operator = prepare(edges, weight, num_nodes=160, self_loops="none")
    assert len(schedule.plan(operator.matrix(feat.device, feat.dtype).pattern).rounds) == 4
    expected = dense_filter(edges, feat, filters.ssgc(2), weight, self_loops="none")
    named = []
    monkeypatch.setattr(
        "sgc_dgl.kernels.gpu.hops.community_names", lambda *args: named.append(1) or community_names(*args)
    )
    results = []
    for times_named in 0, 0, 1, 1:  # A graph that is seen once, forward and backward, is not worth it.
        results.append(propagate(operator, feat, filters.ssgc(2), backend="triton"))
        assert len(named) == times_named
    assert_close(results[0], expected)
    assert torch.equal(results[0], results[-1])


@pytest.mark.parametrize("device", [DEVICE])
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize(("width", "k"), [(1, 1), (41, 2), (131, 3)])
def test_the_route_that_dense_graphs_take(monkeypatch, device, dtype, width, k):
    need_triton(device)
    monkeypatch.setattr("sgc_dgl.kernels.gpu.hops.PACK_FROM", 0)
    monkeypatch.setattr("sgc_dgl.kernels.gpu.hops.HALVE_FROM", 0)
    edges, nodes = GRAPHS["random"]
    feat = torch.randn(nodes, width, device=device).to(dtype)
    assert_close(propagate(edges, feat, filters.ssgc(k), backend="triton"), dense_filter(edges, feat, filters.ssgc(k)))


@needs_card
class TestOnCuda:
    def training_step(self, backend, learn_hop_weights=False):
        operator = prepare(torch.cat([random_edges(60_000, 400_000), star(5000)], dim=1), num_nodes=60_000)
        layer = SSGCLayer(100, 41, k=3, backend=backend, learn_hop_weights=learn_hop_weights).cuda()
        feat = torch.randn(60_000, 100, device="cuda", requires_grad=True)

        def step():
            out = layer(operator, feat)
            return out.detach(), *torch.autograd.grad(out.square().sum(), [feat, *layer.parameters()])

        return step, feat

    def test_auto_is_triton(self):
        assert choose_backend("auto", torch.device("cuda:0")) is choose_backend("triton", torch.device("cuda:0"))

    @each_backend
    @pytest.mark.parametrize("learn_hop_weights", [False, True])
    def test_a_warm_step_never_waits_for_the_host(self, backend, learn_hop_weights):
        step, _ = self.training_step(backend, learn_hop_weights)
        first = step()
        torch.cuda.set_sync_debug_mode("error")
        try:
            second = step()
        finally:
            torch.cuda.set_sync_debug_mode("default")
        assert_close(second[0], first[0])

    @each_backend
    def test_a_captured_step_follows_new_features(self, backend):
        step, feat = self.training_step(backend)
        with torch.cuda.stream(torch.cuda.Stream()):
            step()
        torch.cuda.synchronize()
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            captured = step()
        feat.data.normal_()
        graph.replay()
        for pair in zip(captured[:2], step()[:2], strict=True):
            assert_close(*pair)

    def test_every_run_has_the_same_bits(self):
        edges = torch.cat([random_edges(60_000, 900_000), star(50_000)], dim=1).cuda()
        feat = torch.randn(60_000, 70, device="cuda", requires_grad=True)
        weight = torch.rand(edges.shape[1], device="cuda", requires_grad=True)

        def gradients():
            out = propagate(edges, feat, filters.ssgc(3), weight, degree="both")
            fused = propagate(edges, feat, filters.ssgc(3), weight.detach(), degree="both")
            return out, fused, *torch.autograd.grad((out * fused).sum(), [feat, weight])

        first = gradients()
        assert all(torch.equal(*pair) for _ in range(3) for pair in zip(first, gradients(), strict=True))

    def test_the_operator_is_moved_once(self):
        operator, feat = prepare(random_edges(5000, 100_000), num_nodes=5000), torch.randn(5000, 4, device="cuda")
        propagate(operator, feat, (0, 1))
        torch.cuda.reset_peak_memory_stats()
        propagate(operator, feat, (0, 1))
        assert torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated() < 4 * 100_000

    def test_offsets_past_two_to_the_31(self):
        if torch.cuda.mem_get_info()[0] < 30e9:
            pytest.skip("needs 30 GB on the GPU")
        nodes, (edges, few) = 2**31 // 60 + 1000, GRAPHS["random"]
        feat = torch.randn(nodes, 60, device="cuda", dtype=torch.float16)
        out = propagate(edges + nodes - few, feat, filters.ssgc(2))
        assert_close(out[-few:], dense_filter(edges, feat[-few:], filters.ssgc(2)))

    def test_out_of_memory_names_the_sizes_and_the_ways_out(self):
        feat = torch.zeros(1, 1, device="cuda").expand(10**6, 10**6)
        with pytest.raises(torch.cuda.OutOfMemoryError, match=r"\(1000000, 1000000\).*200 edges.*nodes=.*precompute"):
            propagate(GRAPHS["random"][0], feat, (0, 1))
