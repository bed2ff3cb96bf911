"""The layers, the thin models on top of them, and the DGL transform."""

from sgc_dgl.nn.layers import FilterLayer, SGCLayer, SSGCLayer
from sgc_dgl.nn.models import SGC, SSGC
from sgc_dgl.nn.transform import Propagate

__all__ = ["SGC", "SSGC", "FilterLayer", "Propagate", "SGCLayer", "SSGCLayer"]
