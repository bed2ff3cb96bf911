"""What importing and installing the package must and must not do."""

import ast
import re
from pathlib import Path

import pytest

import sgc_dgl
from tests.processes import run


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


LEVELS = [
    *("cli", "tables datasets", "tasks", "learning pyg", "nn", "propagation", "graph", "kernels"),
    "atomic compat export_hook filters progress questions sparse_checks torch_internals",
]


def test_imports_point_one_way():
    level = {name: depth for depth, names in enumerate(LEVELS) for name in names.split()}
    level |= {name: level[home.split(".")[0]] for home, names in sgc_dgl._HOMES.items() for name in names}
    root, upwards = Path(sgc_dgl.__file__).parent, []
    for path in root.rglob("*.py"):
        home = path.relative_to(root).parts[0].removesuffix(".py")
        for node in () if home.startswith("__") else ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom | ast.Import):
                names = [".".join(filter(None, (getattr(node, "module", None), alias.name))) for alias in node.names]
                used = {name.split(".")[1] for name in names if name.startswith("sgc_dgl.")} - {"__version__"}
                upwards += [(path.name, name) for name in used if level.get(name, -1) < level[home]]
    assert upwards == []


def test_torchs_private_api_is_used_in_one_file():
    private = re.compile(r"torch[\w.]*\._[a-zA-Z]|from torch[\w.]* import _|\._(indices|values|nnz)\(|\._\w+_hooks")
    users = [path.name for path in Path(sgc_dgl.__file__).parent.rglob("*.py") if private.search(path.read_text())]
    assert sorted(users) == ["export_hook.py", "torch_internals.py"]  # The first only names modules to wait for.
