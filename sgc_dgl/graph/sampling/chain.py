"""The matrices of one batch of blocks."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from sgc_dgl.compat import is_dgl_graph
from sgc_dgl.graph.route import Route
from sgc_dgl.graph.sampling.parent import Parent
from sgc_dgl.graph.sampling.reading import Block, read_blocks, refuse_own_weights
from sgc_dgl.kernels import Matrix, Pattern
from sgc_dgl.kernels.matrix import summed_dtype
from sgc_dgl.kernels.memo import lasting
from sgc_dgl.torch_internals import is_traced


class Sampled(NamedTuple):
    """The route down some blocks, with the number of input and of output nodes of each type."""

    route: Route
    inputs: dict[str, int]
    outputs: dict[str, int]


class _Structure(NamedTuple):
    """The blocks' nodes are numbered so that each one's outputs are its first inputs, whatever their types."""

    blocks: list[Block]
    patterns: list[Pattern]
    nodes: np.ndarray  # The parent's id of each input.
    members: Tensor | None  # Each input's row of the features, unless those are in this order.


def as_blocks(graph: Any) -> Sequence[Any] | None:
    """Return `graph` as a list of blocks, or None if it is something else."""
    if isinstance(graph, (list, tuple)):
        return graph if graph and all(map(as_blocks, graph)) else None
    return [graph] if is_dgl_graph(graph) and graph.is_block else None


def sample_of(blocks: Sequence[Any], parent: Parent, dtype: torch.dtype, device: torch.device) -> Sampled:
    """Build the chain on the CPU, for features of `dtype`, and move only that to `device`."""
    for dgl_block in blocks if parent.weights and not is_traced() else ():
        refuse_own_weights(dgl_block, parent)
    structure, dtype = lasting(_structure, blocks, parent), summed_dtype(dtype)
    row_scale, col_scale = (scale.to(device) for scale in parent.scales(structure.nodes, dtype))
    chain = []
    for block, pattern in zip(structure.blocks, structure.patterns, strict=True):
        values = pattern.arrange(torch.as_tensor(block.multipliers, dtype=dtype)).to(device)
        if block.edge_ids is not None:
            values = values * parent.weights_at(pattern.arrange(torch.from_numpy(block.edge_ids)), dtype).to(device)
        height, width = pattern.shape
        matrix = Matrix(pattern.to(device), values, row_scale[:height], col_scale[:width])
        chain.append(Matrix.unscaled(matrix.pattern, matrix.scaled_values()) if values.requires_grad else matrix)
    members = None if structure.members is None else structure.members.to(device)
    return Sampled(
        Route(None, members, tuple(chain)), structure.blocks[0].input_counts, structure.blocks[-1].output_counts
    )


def _structure(dgl_blocks: Sequence[Any], parent: Parent) -> _Structure:
    blocks = read_blocks(dgl_blocks, parent)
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
        return _Structure(blocks, patterns, blocks[0].inputs, None)
    members = numbers.argsort()
    return _Structure(blocks, patterns, blocks[0].inputs[members], torch.from_numpy(members))


def _outputs_first(own: np.ndarray, output_numbers: np.ndarray | None, inputs: int) -> np.ndarray:
    """Number a block's inputs: the outputs, which stand at `own`, as they already are, and the others after them."""
    is_other = np.ones(inputs, bool)
    is_other[own] = False
    numbers = is_other.cumsum() + (len(own) - 1)
    numbers[own] = np.arange(len(own)) if output_numbers is None else output_numbers
    return numbers
