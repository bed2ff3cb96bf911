"""Everything that it takes to import DGL, which is optional and older than the torch beside it."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType


def make_dgl_importable() -> None:
    """Clear the way for a later `import dgl`, without loading DGL or torch."""
    spec = None if "dgl" in sys.modules else find_spec("dgl")
    if spec is None or spec.origin is None:
        return
    # Unless told its back end, DGL writes a settings file on its first import, and fails in a read-only home.
    settings = Path(os.environ.get("DGLDEFAULTDIR", Path("~/.dgl").expanduser())) / "config.json"
    if not os.access(settings, os.R_OK):
        os.environ.setdefault("DGLBACKEND", "pytorch")
    # DGL 2 loads GraphBolt, which has one library for each torch release that it knows, and fails on any other.
    graphbolt = Path(spec.origin).parent / "graphbolt"
    if any(graphbolt.glob("*graphbolt_pytorch_*")):
        from importlib.metadata import version

        if not any(graphbolt.glob(f"*graphbolt_pytorch_{version('torch').split('+')[0]}.*")):
            sys.modules["dgl.graphbolt"] = ModuleType("dgl.graphbolt")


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
