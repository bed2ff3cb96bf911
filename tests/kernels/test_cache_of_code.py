"""Compiled code is kept for later processes, and nothing that happens to it costs more than a compile."""

import gc
import shutil
from pathlib import Path

import pytest

import sgc_dgl
from sgc_dgl.kernels.jit import jit
from tests.processes import run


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
    first, second, _ = sorted(tmp_path.rglob("*_run_steps*.nbc"))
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


def triple(number):
    return 3 * number


@pytest.mark.parametrize("is_enabled", [True, False])
def test_the_garbage_collector_is_left_as_it_was(is_enabled):
    try:
        gc.enable() if is_enabled else gc.disable()
        assert jit(triple)(2) == 6
        assert gc.isenabled() == is_enabled
    finally:
        gc.enable()


def flip_bits(content):
    middle = len(content) // 3
    return content[:middle] + bytes(byte ^ 0x55 for byte in content[middle : middle + 400]) + content[middle + 400 :]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda _: b"", lambda content: content[: len(content) // 2], flip_bits])
def test_a_damaged_file_is_compiled_again_and_mended(tmp_path, monkeypatch, suffix, damage):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    jit(triple)(1)
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    for hits in 0, 1:
        kernel = jit(triple)
        assert (kernel(2), kernel.stats.cache_hits.total()) == (6, hits)


def test_a_full_disk_costs_nothing(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("numba.core.caching.IndexDataCacheFile._open_for_write", refuse)
    assert jit(triple)(2) == 6


def test_an_edit_to_a_called_file_is_noticed(tmp_path):
    shutil.copytree(Path(sgc_dgl.__file__).parent, tmp_path / "sgc_dgl", ignore=shutil.ignore_patterns("__pycache__"))
    program = f"""
import sys; sys.path.insert(0, {str(tmp_path)!r})
import torch, sgc_dgl
print(sgc_dgl.propagate(torch.tensor([[0], [0]]), torch.full((1, 1), 4.0), (0, 2)).item())
"""
    assert float(run(program)) == 8
    simd = tmp_path / "sgc_dgl/kernels/cpu/simd.py"
    simd.write_text(simd.read_text().replace('operator.mul, "fmul"', 'operator.mul, "fdiv"'))
    assert float(run(program, PYTHONDONTWRITEBYTECODE="1")) == 2
