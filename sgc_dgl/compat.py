"""Everything that it takes to import DGL, which is optional and older than the torch beside it."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import NoReturn

GRAPHBOLT = "dgl.graphbolt"


def make_dgl_importable() -> None:
    """Clear the way for a later `import dgl`, without loading DGL or torch."""
    if "dgl" in sys.modules or not has_dgl():
        return
    # Unless told its back end, DGL writes a settings file on its first import, and fails in a read-only home.
    settings_folder = os.environ.get("DGLDEFAULTDIR") or os.path.expanduser("~/.dgl")  # noqa: PTH111 (it never raises)
    if not os.access(Path(settings_folder, "config.json"), os.R_OK):
        os.environ.setdefault("DGLBACKEND", "pytorch")
    sys.meta_path.insert(0, _GraphBoltFinder())


def has_dgl() -> bool:
    """Tell whether DGL is installed, without importing it."""
    return find_spec("dgl") is not None


def import_dgl(purpose: str) -> ModuleType:
    """Import DGL, or say that `purpose` needs it."""
    if not has_dgl():
        raise ImportError(f"{purpose} needs DGL, which is not installed. DGL has wheels for Python 3.12 and earlier.")
    return import_module("dgl")


def is_dgl_graph(graph: object) -> bool:
    """Tell whether `graph` is a `DGLGraph`. If DGL was never imported, it cannot be one."""
    dgl = sys.modules.get("dgl")
    return dgl is not None and isinstance(graph, dgl.DGLGraph)


class _GraphBoltFinder:
    """Hands GraphBolt to `_GraphBoltLoader`, and leaves every other import alone."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == GRAPHBOLT else None
        if spec is None or spec.origin is None:
            return None
        spec.loader = _GraphBoltLoader(name, spec.origin)
        return spec


class _GraphBoltLoader(SourceFileLoader):
    """Lets DGL 2 import where its GraphBolt cannot, which then raises only when it is used.

    GraphBolt needs a library built for the very torch release, parts of torchdata that later releases dropped, and
    packages that DGL does not declare. Trying it is the one test that holds for every combination.
    """

    def exec_module(self, module: ModuleType) -> None:
        empty = dict(vars(module))
        try:
            super().exec_module(module)
        except Exception as error:
            reason = f"{type(error).__name__}: {error}"

            def refuse(name: str) -> NoReturn:
                raise AttributeError(f"{GRAPHBOLT} has no {name}, as GraphBolt could not be loaded ({reason}).")

            vars(module).clear()
            vars(module).update(empty, __getattr__=refuse)
