"""What importing and installing the package must and must not do."""

import os
import subprocess
import sys

import pytest

import sgc_dgl


def run(program, **environment):
    done = subprocess.run([sys.executable, "-c", program], env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_every_public_name_exists():
    assert all(getattr(sgc_dgl, name) for name in sgc_dgl.__all__)
    with pytest.raises(AttributeError, match="SGConv"):
        _ = sgc_dgl.SGConv


def test_using_a_layer_loads_nothing_that_it_does_not_need():
    loaded = run("""
import sys, sgc_dgl
assert "torch" not in sys.modules
import torch
sgc_dgl.SSGC(4, 2)(torch.tensor([[0], [1]]), torch.ones(2, 4)).sum().backward()
print(*sys.modules)
""").split()
    assert not {"pandas", "matplotlib", "sklearn", "ogb", "triton", "dgl", "torch._dynamo"} & set(loaded)


def test_a_later_process_does_not_compile_again():
    program = """
import numba.core.event, torch, sgc_dgl
with numba.core.event.install_recorder("numba:compile") as recorder:
    sgc_dgl.SSGC(400, 20)(torch.randint(2000, (2, 50_000)), torch.ones(2000, 400)).sum().backward()
print(len(recorder.buffer))
"""
    run(program)
    assert run(program).strip() == "0"


def test_kernels_compiled_by_different_processes_work_side_by_side(tmp_path):
    program = """
import torch, sgc_dgl
edges = torch.randint(50, (2, 300))
for width in {}:
    feat = torch.randn(50, width)
    ours, torchs = (sgc_dgl.propagate(edges, feat, (0, 0, 1), backend=name) for name in ("numba", "torch"))
    torch.testing.assert_close(ours, torchs)
"""
    for widths in [16], [32], [48], [16, 32, 48]:
        run(program.format(widths), NUMBA_CACHE_DIR=str(tmp_path))
    # What a race between two of those processes can leave: one's code in the other's file.
    first, second, _ = sorted(tmp_path.rglob("*_run_panels*.nbc"))
    second.write_bytes(first.read_bytes())
    run(program.format([32]), NUMBA_CACHE_DIR=str(tmp_path))


def test_it_runs_where_no_compiled_code_can_be_kept():
    """Root can write anywhere, so the read-only install and home are imitated by refusing each cache folder."""
    program = """
import numba.core.caching, torch, sgc_dgl
def refuse(self): raise PermissionError
numba.core.caching._CacheLocator.ensure_cache_path = refuse
print(sgc_dgl.propagate(torch.tensor([[0], [1]]), torch.ones(2, 1), (0, 1), self_loops="none").tolist())
"""
    assert run(program).strip() == "[[0.0], [1.0]]"


def test_dgl_imports_after_it_without_writing_to_the_home(dgl, tmp_path):
    run("import os; os.environ.pop('DGLBACKEND', None); import sgc_dgl, dgl.nn", HOME=str(tmp_path))
    assert not (tmp_path / ".dgl").exists()


def test_a_named_back_end_that_cannot_run_raises():
    pytest.importorskip("triton")
    program = """
import torch, sgc_dgl
try: sgc_dgl.propagate(torch.tensor([[0], [1]]), torch.ones(2, 1), (0, 1), backend="triton")
except ValueError as error: print(error)
"""
    assert "runs on cuda, but feat is on cpu" in run(program, TRITON_INTERPRET="0")
