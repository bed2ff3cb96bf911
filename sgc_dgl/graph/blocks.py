"""A list of DGL's blocks as a chain of matrices, each an unbiased estimate of some rows of the parent's S.

    S[v, u] is estimated by  r[v] * weight * c[u] * (v's in-edges in the parent) / (v's in-edges in the block)

The scales r and c are the parent's, and the edges are counted for each relation, as they are drawn. A self-loop that
the operator added is no edge of the parent, so it is always there, and is not scaled.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from sgc_dgl.compat import is_dgl_graph
from sgc_dgl.graph.block import Block, read_block
from sgc_dgl.graph.parent import Parent
from sgc_dgl.graph.route import Route
from sgc_dgl.kernels import Matrix, Pattern
from sgc_dgl.kernels.matrix import summed_dtype
from sgc_dgl.kernels.memo import lasting


class Sampled(NamedTuple):
    """The route down some blocks, with the number of input and of output nodes of each type."""

    route: Route
    inputs: dict[str, int]
    outputs: dict[str, int]


class _Structure(NamedTuple):
    """The blocks' nodes are numbered so that each one's outputs are its first inputs, whatever their types."""

    blocks: list[Block]
    patterns: list[Pattern]
    nodes: Tensor  # The parent's id of each input.
    members: Tensor | None  # Each input's row of the features, unless those are in this order.


def as_blocks(graph: Any) -> Sequence[Any] | None:
    """Return `graph` as a list of blocks, or None if it is something else."""
    if isinstance(graph, (list, tuple)):
        return graph if graph and all(map(as_blocks, graph)) else None
    return [graph] if is_dgl_graph(graph) and graph.is_block else None


def sample_of(blocks: Sequence[Any], parent: Parent, dtype: torch.dtype, device: torch.device) -> Sampled:
    """Build the chain on the CPU, for features of `dtype`, and move only that to `device`."""
    structure, dtype = lasting(_structure, blocks, parent), summed_dtype(dtype)
    row_scale, col_scale = (scale.to(device) for scale in parent.scales(structure.nodes, dtype))
    chain = []
    for block, pattern in zip(structure.blocks, structure.patterns, strict=True):
        values = torch.as_tensor(block.inverse_shares, dtype=dtype)
        if block.edge_ids is not None:
            values = values * parent.weights_at(torch.from_numpy(block.edge_ids), dtype)
        height, width = pattern.shape
        matrix = Matrix(pattern.to(device), pattern.arrange(values).to(device), row_scale[:height], col_scale[:width])
        chain.append(Matrix.unscaled(matrix.pattern, matrix.scaled_values()) if values.requires_grad else matrix)
    members = None if structure.members is None else structure.members.to(device)
    return Sampled(
        Route(None, members, tuple(chain)), structure.blocks[0].input_counts, structure.blocks[-1].output_counts
    )


def _structure(dgl_blocks: Sequence[Any], parent: Parent) -> _Structure:
    blocks = [read_block(block, parent) for block in dgl_blocks]
    if not all(np.array_equal(earlier.outputs, later.inputs) for earlier, later in pairwise(blocks)):
        raise ValueError(
            "Each block's output nodes must be the next one's input nodes. Pass one batch's blocks, in the order in "
            "which the DataLoader gave them."
        )
    patterns: list[Pattern] = []
    numbers = None
    for block in reversed(blocks):
        rows, columns = block.rows if numbers is None else numbers[block.rows], block.columns
        if block.own is not None:
            numbers = _outputs_first(block.own, numbers, len(block.inputs))
            columns = numbers[columns]
        shape = len(block.outputs), len(block.inputs)
        patterns.insert(0, Pattern.of(torch.from_numpy(rows), torch.from_numpy(columns), shape, single_use=True))
    if numbers is None:
        return _Structure(blocks, patterns, torch.from_numpy(blocks[0].inputs), None)
    members = numbers.argsort()
    return _Structure(blocks, patterns, torch.from_numpy(blocks[0].inputs[members]), torch.from_numpy(members))


def _outputs_first(own: np.ndarray, output_numbers: np.ndarray | None, inputs: int) -> np.ndarray:
    """Number a block's inputs: the outputs, which stand at `own`, as they already are, and the others after them."""
    is_other = np.ones(inputs, bool)
    is_other[own] = False
    numbers = is_other.cumsum() + (len(own) - 1)
    numbers[own] = np.arange(len(own)) if output_numbers is None else output_numbers
    return numbers
