"""DGL imports after `sgc_dgl`, whatever state its GraphBolt is in."""

import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from packaging.version import Version

ROOT = Path(__file__).parents[1]


def run(program, *folders):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [*folders, ROOT]))}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def write_dgl(folder, graphbolt):
    """A package that loads its GraphBolt as DGL 2 does."""
    (folder / "dgl/graphbolt").mkdir(parents=True)
    (folder / "dgl/__init__.py").write_text("from . import graphbolt as gb\nloaded = True")
    (folder / "dgl/graphbolt/__init__.py").write_text(f"from .items import ItemSet\n{graphbolt}")
    (folder / "dgl/graphbolt/items.py").write_text("ItemSet = 'real'")


@pytest.mark.parametrize(
    ("graphbolt", "reason"),
    [
        ("raise FileNotFoundError('Cannot find DGL C++ graphbolt library')", "Cannot find DGL C++"),
        ("import json.datapipes", "No module named 'json.datapipes'"),
    ],
    ids=["no library for this torch", "a module that its dependency dropped"],
)
def test_a_graphbolt_that_cannot_load_fails_only_when_used(tmp_path, graphbolt, reason):
    write_dgl(tmp_path, graphbolt)
    program = """
import sgc_dgl, dgl, dgl.graphbolt
assert dgl.loaded and not hasattr(dgl.graphbolt, "__wrapped__")
try: dgl.graphbolt.ItemSet
except AttributeError as error: print(error)
"""
    assert reason in run(program, tmp_path)


def test_a_graphbolt_that_can_load_is_left_as_it_is(tmp_path):
    write_dgl(tmp_path, "")
    assert run("import sgc_dgl, dgl; print(dgl.graphbolt.ItemSet)", tmp_path).strip() == "real"


def test_the_installed_dgl_samples_and_passes_messages(dgl):
    program = """
import sgc_dgl, dgl, torch
graph = dgl.graph(([0, 1], [2, 2]))
loader = dgl.dataloading.DataLoader(graph, torch.tensor([2]), dgl.dataloading.NeighborSampler([-1]))
((inputs, _, (block,)),) = loader
print(dgl.ops.copy_u_sum(block, torch.tensor([1.0, 2.0, 4.0])[inputs]).item())
"""
    assert run(program).strip() == "3.0"


def test_dgl_sparse_works_where_it_has_a_library_for_this_torch(dgl):
    release = Version(version("torch")).base_version
    if not any(Path(dgl.__file__).parent.glob(f"dgl_sparse/*_{release}.*")):
        pytest.skip("DGL has no sparse library for this torch")
    assert dgl.graph(([0], [1])).adj().to_dense().tolist() == [[0, 1], [0, 0]]
