"""Fast, exact linear graph networks (SGC and SSGC) for DGL."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sgc_dgl.compat import make_dgl_importable

if TYPE_CHECKING:
    from sgc_dgl import datasets, filters
    from sgc_dgl.graph import Operator, prepare
    from sgc_dgl.nn import SGC, SSGC, Propagate, SGCLayer, SSGCLayer
    from sgc_dgl.propagation import hop_features, propagate
    from sgc_dgl.tasks.clustering import cluster
    from sgc_dgl.tasks.node_classifier import NodeClassifier
    from sgc_dgl.tasks.out_of_core import precompute
    from sgc_dgl.tasks.text import TextClassifier

__version__ = "0.1.0"
__all__ = [
    "SGC",
    "SSGC",
    "NodeClassifier",
    "Operator",
    "Propagate",
    "SGCLayer",
    "SSGCLayer",
    "TextClassifier",
    "cluster",
    "datasets",
    "filters",
    "hop_features",
    "precompute",
    "prepare",
    "propagate",
]

# Each name is imported on first use, so that `sgc-dgl --help` does not wait for torch, nor a layer for scikit-learn.
_HOMES = {
    "graph": ("Operator", "prepare"),
    "nn": ("SGC", "SSGC", "Propagate", "SGCLayer", "SSGCLayer"),
    "propagation": ("hop_features", "propagate"),
    "tasks.clustering": ("cluster",),
    "tasks.node_classifier": ("NodeClassifier",),
    "tasks.out_of_core": ("precompute",),
    "tasks.text": ("TextClassifier",),
}


def __getattr__(name: str) -> Any:
    if name in ("datasets", "filters"):
        return import_module(f"{__name__}.{name}")
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"{__name__}.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


make_dgl_importable()
