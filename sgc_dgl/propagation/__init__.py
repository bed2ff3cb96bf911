"""The one operation, `sum_i c[i] S^i X`, and its gradients."""

from sgc_dgl.propagation.functional import hop_features, propagate

__all__ = ["hop_features", "propagate"]
