"""The CPU kernels beside other threads, forks and programs."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from sgc_dgl import SSGCLayer, filters, prepare, propagate
from sgc_dgl.kernels import threads
from tests.processes import run
from tests.reference import assert_close, random_edges

THREADED_CALL = """
import torch, sgc_dgl
torch.set_num_threads(2)
sgc_dgl.propagate(torch.randint(3000, (2, 40_000)), torch.randn(3000, 40), (0, 0, 1))
"""


@pytest.fixture
def two_threads(monkeypatch):
    monkeypatch.setattr(threads, "STALL", float("inf"))
    monkeypatch.setattr(threads, "_rest", threads._Rest())
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


@pytest.mark.parametrize(("width", "out_feats"), [(500, 7), (100, 40), (400, 500)])
def test_the_thread_count_changes_no_bit(two_threads, width, out_feats):
    operator, feat = prepare(random_edges(3000, 40_000), num_nodes=3000), torch.randn(3000, width)
    layer, results, gradients = SSGCLayer(width, out_feats, k=2), [], []
    for count in 1, 2:
        torch.set_num_threads(count)
        results.append(propagate(operator, feat, layer.hop_weights))
        gradients.append(torch.autograd.grad(layer(operator, feat)[::3].square().sum(), list(layer.parameters())))
        assert_close(layer(operator, feat), layer.fc(propagate(operator, feat, layer.hop_weights, backend="torch")))
        assert torch.get_num_threads() == count
    assert torch.equal(*results)
    assert all(map(torch.equal, *gradients))


def test_python_threads_share_a_graph_and_a_layer(two_threads):
    operator, layer = prepare(random_edges(3000, 40_000), num_nodes=3000), SSGCLayer(100, 40, k=2, cached=True)
    feats = list(torch.randn(4, 3000, 100))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda feat: layer(operator, feat), feats * 5))
    for result, feat in zip(results, feats * 5, strict=True):
        assert_close(result, layer(operator, feat, use_cache=False))


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_forked_workers_after_the_parent_used_threads(two_threads):
    operator, feat = prepare(random_edges(3000, 40_000), num_nodes=3000), torch.randn(3000, 40)
    expected = propagate(operator, feat, filters.sgc(2))
    loader = torch.utils.data.DataLoader(
        range(2),
        collate_fn=lambda _: propagate(operator, feat, filters.sgc(2)),
        num_workers=2,
        multiprocessing_context="fork",
        timeout=60,
    )
    assert [torch.equal(result, expected) for result in loader] == [True, True]


def test_threads_without_openmp_and_torchs_count_is_kept():
    program = """
import os; os.environ.update(NUMBA_THREADING_LAYER="workqueue", NUMBA_NUM_THREADS="3")
from concurrent.futures import ThreadPoolExecutor
import torch, sgc_dgl
torch.set_num_threads(2)
graph, feat = sgc_dgl.prepare(torch.randint(3000, (2, 40_000)), num_nodes=3000), torch.randn(3000, 40)
first = sgc_dgl.propagate(graph, feat, (0, 0, 1))
assert torch.get_num_threads() == 2
assert all(ThreadPoolExecutor(4).map(lambda _: first.equal(sgc_dgl.propagate(graph, feat, (0, 0, 1))), range(40)))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_numbas_own_thread_count_is_kept():
    assert run(THREADED_CALL + "import numba; print(numba.get_num_threads())", NUMBA_NUM_THREADS="3").strip() == "3"


def test_the_start_method_can_still_be_chosen():
    run(THREADED_CALL + "import multiprocessing; multiprocessing.set_start_method('spawn')", NUMBA_NUM_THREADS="2")


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_forked_child_that_is_the_first_to_load_the_kernels():
    program = """
import os, signal, torch, numba, numpy
numba.njit(parallel=True)(lambda x: (x + 1).sum())(numpy.ones(100_000))
if os.fork() == 0:
    signal.alarm(300)
    import sgc_dgl
    out = sgc_dgl.propagate(torch.randint(500, (2, 10_000)), torch.ones(500, 48), (0,) * 50 + (1,))
    os._exit(0 if out.isfinite().all() else 1)
assert os.wait()[1] == 0
"""
    run(program, NUMBA_NUM_THREADS="2", OMP_NUM_THREADS="2")


def test_macos_gets_the_threading_layer_that_needs_no_second_openmp():
    program = """
import sys, types, numba
from sgc_dgl.kernels import threads
threads.sys = types.SimpleNamespace(platform="darwin")
"""
    assert run(program + THREADED_CALL + "print(numba.threading_layer())").strip() == "workqueue"


def test_after_a_stall_small_jobs_run_serially_for_a_while(two_threads, monkeypatch):
    def count(seconds, takes=0.0):
        with threads.threads(seconds) as lent:
            clock[0] += takes
        return lent.size

    clock = [0.0]
    monkeypatch.setattr(threads, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(threads, "STALL", 1e-3)
    several = count(1.0)
    assert [count(1e-3, takes=1e-3), count(1e-3, takes=0.01), count(1e-3), count(1.0)] == [several, several, 1, several]
    clock[0] += 1
    assert count(1e-3) == several
