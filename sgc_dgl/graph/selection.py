"""The one check of every argument that chooses nodes."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor

Nodes: TypeAlias = Tensor | np.ndarray | Sequence[int]
"""Node ids, or a bool or uint8 mask with one entry for each node."""


def node_ids(nodes: Nodes, num_nodes: int, name: str = "nodes") -> Tensor:
    """Return checked int64 ids. uint8 is a mask, because DGL saves bool masks as that."""
    chosen = as_vector(nodes, num_nodes, name)
    if chosen.dtype in (torch.bool, torch.uint8):
        return chosen.nonzero()[:, 0]
    chosen = chosen.long()
    if len(chosen) == 0 or (chosen.is_cuda and torch.cuda.is_current_stream_capturing()):
        return chosen  # A captured graph cannot read them. torch's indexing checks them on the GPU.
    lowest, highest = map(int, chosen.aminmax())
    for node in lowest, highest:
        if not 0 <= node < num_nodes:
            raise ValueError(f"{name} holds the id {node}, but the graph's ids go from 0 to {num_nodes - 1}.")
    if highest <= 1 and len(chosen) == num_nodes > 2:
        raise ValueError(
            f"{name} has a 0 or a 1 for each node, like a mask, but integers are node ids. Pass the mask {name} == 1."
        )
    return chosen


def as_vector(nodes: Nodes, num_nodes: int, name: str) -> Tensor:
    """Return integers, or a mask of the right length, without reading them."""
    try:
        chosen = nodes if isinstance(nodes, Tensor) else torch.from_numpy(np.array(nodes))
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must be integer node ids or a boolean mask, but is {nodes!r:.60}.") from error
    if chosen.ndim != 1:
        raise ValueError(f"{name} must be a vector of node ids or a mask, but has shape {tuple(chosen.shape)}.")
    if chosen.dtype in (torch.bool, torch.uint8) and chosen.shape[0] != num_nodes:
        raise ValueError(
            f"{name} is a {chosen.dtype} mask of length {len(chosen)}, but the graph has {num_nodes} nodes. "
            "Give one entry for each node, or int64 ids."
        )
    if (chosen.is_floating_point() or chosen.is_complex()) and len(chosen):
        raise TypeError(f"{name} must be integer node ids or a boolean mask, but its dtype is {chosen.dtype}.")
    return chosen
