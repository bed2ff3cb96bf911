"""Fast, exact linear graph networks (SGC and SSGC) for DGL."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sgc_dgl.compat import make_dgl_importable
from sgc_dgl.export_hook import register_ops_with_export

if TYPE_CHECKING:
    from sgc_dgl import datasets, filters, pyg
    from sgc_dgl.graph import Operator, prepare
    from sgc_dgl.nn import SGC, SSGC, FilterLayer, Propagate, SGCLayer, SSGCLayer
    from sgc_dgl.propagation import hop_features, propagate
    from sgc_dgl.tables import read_graph
    from sgc_dgl.tasks.clustering import cluster, score_clusters
    from sgc_dgl.tasks.minibatch import fit_head, predict_head
    from sgc_dgl.tasks.nodes import NodeClassifier, NodeRegressor
    from sgc_dgl.tasks.out_of_core import precompute
    from sgc_dgl.tasks.text import TextClassifier

__version__ = "0.3.0"
__all__ = [
    "SGC",
    "SSGC",
    "FilterLayer",
    "NodeClassifier",
    "NodeRegressor",
    "Operator",
    "Propagate",
    "SGCLayer",
    "SSGCLayer",
    "TextClassifier",
    "cluster",
    "datasets",
    "filters",
    "fit_head",
    "hop_features",
    "precompute",
    "predict_head",
    "prepare",
    "propagate",
    "pyg",
    "read_graph",
    "score_clusters",
]

# Each name is imported on first use, so that `sgc-dgl --help` does not wait for torch, nor a layer for scikit-learn.
_HOMES = {
    "graph": ("Operator", "prepare"),
    "nn": ("SGC", "SSGC", "FilterLayer", "Propagate", "SGCLayer", "SSGCLayer"),
    "propagation": ("hop_features", "propagate"),
    "tables": ("read_graph",),
    "tasks.clustering": ("cluster", "score_clusters"),
    "tasks.minibatch": ("fit_head", "predict_head"),
    "tasks.nodes": ("NodeClassifier", "NodeRegressor"),
    "tasks.out_of_core": ("precompute",),
    "tasks.text": ("TextClassifier",),
}


def __getattr__(name: str) -> Any:
    if name in ("datasets", "filters", "pyg"):
        return import_module(f"{__name__}.{name}")
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"{__name__}.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


make_dgl_importable()
register_ops_with_export()
