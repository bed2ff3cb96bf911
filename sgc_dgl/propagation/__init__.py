"""The one operation, `sum_i c[i] S^i X`, and its gradients.

Up to torch 2.9, `torch.compile` cannot follow a named tuple's properties or `_replace`, nor `dataclasses.replace`. So
the records that a call passes along are plain dataclasses.
"""

from sgc_dgl.propagation.functional import hop_features, propagate

__all__ = ["hop_features", "propagate"]
