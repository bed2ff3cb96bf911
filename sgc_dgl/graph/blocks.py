"""DGL's blocks as a chain of matrices, each an unbiased estimate of some rows of the parent's S.

    S[v, u] is estimated by  r[v] * weight * c[u] * (v's in-edges in the parent) / (v's in-edges in the block)

The scales r and c are the parent's, and the shares are counted for each relation, as they are drawn. A self-loop that
the operator added is no edge of the parent, so it is always there, and is not scaled.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor

from sgc_dgl.compat import is_dgl_graph
from sgc_dgl.graph.parent import Parent, schema_of
from sgc_dgl.graph.route import Route
from sgc_dgl.graph.schema import Relation, Schema
from sgc_dgl.kernels import Matrix, Pattern
from sgc_dgl.kernels.memo import lasting

ID = "_ID"  # `dgl.NID` and `dgl.EID`


class Sampled(NamedTuple):
    """A list of blocks, with the number of input and of output nodes of each type."""

    route: Route
    inputs: dict[str, int]
    outputs: dict[str, int]


class _Block(NamedTuple):
    """A block in the parent's numbering, with its types one after another and the added self-loops last."""

    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]
    rows: Tensor
    columns: Tensor
    inverse_shares: Tensor
    edge_ids: Tensor | None  # Only where the parent has weights.
    own: Tensor | None  # Where each output stands among the inputs, unless they are the first.


def as_blocks(graph: Any) -> Sequence[Any] | None:
    """Return `graph` as a list of blocks, or None if it is something else."""
    blocks = graph if isinstance(graph, (list, tuple)) else [graph]
    return blocks if blocks and all(is_dgl_graph(block) and block.is_block for block in blocks) else None


def sample_of(blocks: Sequence[Any], parent: Parent, dtype: torch.dtype, device: torch.device) -> Sampled:
    """Build the chain where the parent is, for features of `dtype`, and move only that to `device`."""
    read, patterns, nodes, members = lasting(_structure, blocks, parent)
    dtype = torch.promote_types(dtype, torch.float32)
    row_scale, col_scale = (scale.to(device) for scale in parent.scales(nodes, dtype))
    chain = []
    for block, pattern in zip(read, patterns, strict=True):
        values = block.inverse_shares.to(dtype)
        if block.edge_ids is not None:
            values = values * parent.weights_at(block.edge_ids, dtype)
        values, (height, width) = pattern.arrange(values).to(device), pattern.shape
        matrix = Matrix(pattern.to(device), values, row_scale[:height], col_scale[:width])
        chain.append(Matrix.unscaled(matrix.pattern, matrix.scaled_values()) if values.requires_grad else matrix)
    route = Route(None, None if members is None else members.to(device), tuple(chain))
    return Sampled(route, _counts(read[0].inputs), _counts(read[-1].outputs))


def _structure(blocks: Sequence[Any], parent: Parent) -> tuple[list[_Block], list[Pattern], Tensor, Tensor | None]:
    """Read the blocks, and number their nodes so that each one's outputs are its first inputs, whatever their types.

    Also return the parent's ids of the nodes in that order, and their rows in the features unless those are in order.
    """
    schema = schema_of(parent.operator)
    read = [_read(block, parent, schema) for block in blocks]
    for earlier, later in pairwise(read):
        if not all(torch.equal(ids, later.inputs[node_type]) for node_type, ids in earlier.outputs.items()):
            raise ValueError(
                "Each block's output nodes must be the next one's input nodes. Pass one batch's blocks, in the order "
                "in which the DataLoader gave them."
            )
    patterns: list[Pattern] = []
    numbers = None
    for block in reversed(read):
        shape = sum(_counts(block.outputs).values()), sum(_counts(block.inputs).values())
        rows, columns = block.rows if numbers is None else numbers[block.rows], block.columns
        if block.own is not None:
            numbers = _outputs_first(block.own, numbers, shape[1])
            columns = numbers[columns]
        patterns.insert(0, Pattern.of(rows, columns, shape, single_use=True))
    nodes = _join([ids + schema.first_node(node_type) for node_type, ids in read[0].inputs.items()])
    if numbers is None:
        return read, patterns, nodes, None
    members = numbers.argsort()
    return read, patterns, nodes[members], members


def _outputs_first(own: Tensor, output_numbers: Tensor | None, inputs: int) -> Tensor:
    """Number a block's inputs: the outputs as they already are, and the others after them."""
    is_other = torch.ones(inputs, dtype=torch.bool, device=own.device).index_fill_(0, own, False)
    numbers = is_other.cumsum(0) + (len(own) - 1)
    numbers[own] = torch.arange(len(own), device=own.device) if output_numbers is None else output_numbers
    return numbers


def _read(block: Any, parent: Parent, schema: Schema) -> _Block:
    relations = _match_relations(block, schema)
    inputs, outputs = _node_ids(block, parent, schema)
    input_layout, output_layout = Schema(_counts(inputs), {}), Schema(_counts(outputs), {})
    rows, columns, inverse_shares, edge_ids = [], [], [], []
    for name, relation in relations.items():
        source_type, _, target_type = relation
        source, target, ids = (part.to(parent.device, torch.int64) for part in block.edges("all", None, name))
        first_edge, first_target = schema.first_edge(relation), schema.first_node(target_type)
        degrees = parent.in_degrees(first_edge, schema.edges[relation], first_target, schema.nodes[target_type])
        drawn = torch.bincount(target, minlength=len(outputs[target_type]))
        inverse_shares.append((degrees.index_select(0, outputs[target_type]).double() / drawn).index_select(0, target))
        if not inverse_shares[-1].all():
            raise ValueError("parent is not the graph that was sampled: a block has edges that it lacks.")
        rows.append(_shifted(target, output_layout.first_node(target_type)))
        columns.append(_shifted(source, input_layout.first_node(source_type)))
        if parent.weights:
            ends = (
                inputs[source_type][source] + schema.first_node(source_type),
                outputs[target_type][target] + first_target,
            )
            edge_ids.append(_edge_ids(block.edges[name].data.get(ID), ids, first_edge, ends, parent))

    own = None
    if len(inputs) > 1:
        starts = {node_type: input_layout.first_node(node_type) for node_type in outputs}
        own = torch.cat([torch.arange(len(ids), device=ids.device) + starts[key] for key, ids in outputs.items()])
    output_ids = _join([_shifted(ids, schema.first_node(node_type)) for node_type, ids in outputs.items()])
    loops = parent.added_loops().index_select(0, output_ids).nonzero()[:, 0]
    if len(loops):
        rows.append(loops)
        columns.append(loops if own is None else own[loops])
        inverse_shares.append(torch.ones_like(loops, dtype=torch.float64))
        edge_ids.append(torch.full_like(loops, parent.operator.num_edges))
    all_edge_ids = _join(edge_ids) if parent.weights else None
    return _Block(inputs, outputs, _join(rows), _join(columns), _join(inverse_shares), all_edge_ids, own)


def _match_relations(block: Any, schema: Schema) -> dict[Relation, Relation]:
    """The parent's relation for each of the block's. With one node type and one relation, the names do not matter."""
    names = block.canonical_etypes
    if len(names) == len(schema.edges) == len(schema.nodes) == 1 and names[0][0] == names[0][2]:
        return dict(zip(names, schema.edges, strict=True))
    if set(names) != set(schema.edges):
        raise ValueError(f"parent has the relations {list(schema.edges)}, but a block has {names}.")
    return {name: name for name in names}


def _node_ids(block: Any, parent: Parent, schema: Schema) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """The parent's ids of a block's inputs and outputs, by type. A relation between two types has one of each."""
    sides = []
    for data, types in (block.srcdata, block.srctypes), (block.dstdata, block.dsttypes):
        ids = data.get(ID)
        if ids is None or (isinstance(ids, dict) and not ids):
            raise ValueError("A block lacks dgl.NID, its nodes' ids in the parent. Make it with a sampler or to_block.")
        names = list(schema.nodes) if len(schema.nodes) == 1 else types
        by_type = ids if isinstance(ids, dict) else {names[0]: ids}
        sides.append({node_type: part.to(parent.device, torch.int64) for node_type, part in by_type.items()})
    nobody = torch.empty(0, dtype=torch.int64, device=parent.device)
    outputs = {node_type: sides[1].get(node_type, nobody) for node_type in schema.nodes}
    inputs = {node_type: sides[0].get(node_type, outputs[node_type]) for node_type in schema.nodes}
    for node_type, ids in inputs.items():
        if not torch.equal(ids[: len(outputs[node_type])], outputs[node_type]):
            raise ValueError("A block's first input nodes must be its output nodes. Use include_dst_in_src=True.")
        if len(ids) and not all(0 <= int(bound) < schema.nodes[node_type] for bound in ids.aminmax()):
            raise ValueError("parent is not the graph that was sampled: a block has nodes that it lacks.")
    return inputs, outputs


def _edge_ids(
    ids: Tensor | None, order: Tensor, first_edge: int, ends: tuple[Tensor, Tensor], parent: Parent
) -> Tensor:
    """The parent's ids of the block's edges `order`."""
    if len(order) == 0:
        return order
    found = None if ids is None else ids.to(parent.device, torch.int64)[order] + first_edge
    if found is None or not parent.has_edges(found, *ends):
        raise ValueError(
            "Weights are found by block.edata[dgl.EID], which does not hold the parent's edge ids. After dgl.to_block, "
            "set it to frontier.edata[dgl.EID], as DGL's samplers do."
        )
    return found


def _counts(ids: dict[str, Tensor]) -> dict[str, int]:
    return {node_type: len(part) for node_type, part in ids.items()}


def _shifted(ids: Tensor, first: int) -> Tensor:
    return ids + first if first else ids


def _join(parts: list[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts)
