"""Reading one DGL block, and checking it against its parent."""

from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from sgc_dgl.graph.parent import Parent, schema_of
from sgc_dgl.graph.schema import Relation, Schema

ID = "_ID"  # `dgl.NID` and `dgl.EID`


class Block(NamedTuple):
    """A block with its node types one after another, and with the operator's added self-loops as its last edges."""

    inputs: np.ndarray  # The parent's ids.
    outputs: np.ndarray
    input_counts: dict[str, int]
    output_counts: dict[str, int]
    own: np.ndarray | None  # Where each output stands among the inputs, unless they are the first.
    rows: np.ndarray  # For each edge: its place among the outputs,
    columns: np.ndarray  # its place among the inputs,
    inverse_shares: np.ndarray  # how many of the parent's edges it stands for,
    edge_ids: np.ndarray | None  # and, if the parent has weights, its id there.


def read_block(block: Any, parent: Parent) -> Block:
    schema = schema_of(parent.operator)
    relations = _match_relations(block, schema)
    inputs_by_type, outputs_by_type = _node_ids(block, schema)
    (inputs, input_types), (outputs, output_types) = _join(inputs_by_type, schema), _join(outputs_by_type, schema)
    rows, columns, inverse_shares, edge_ids = [], [], [], []
    for name, relation in relations.items():
        source_type, _, target_type = relation
        source, target, order = map(_as_ids, block.edges("all", None, name))
        degrees = parent.in_degrees(relation)[outputs_by_type[target_type]]
        drawn = np.bincount(target, minlength=len(degrees))
        if drawn[degrees == 0].any():
            raise ValueError("parent is not the graph that was sampled: a block has edges that it lacks.")
        inverse_shares.append((degrees / np.maximum(drawn, 1))[target])
        rows.append(target + output_types.first_node(target_type))
        columns.append(source + input_types.first_node(source_type))
        if parent.weights and len(order):
            stored = block.edges[name].data.get(ID)
            edge_ids.append(order if stored is None else _as_ids(stored)[order] + schema.first_edge(relation))
            _check_edge_ids(edge_ids[-1], inputs[columns[-1]], outputs[rows[-1]], parent)

    own = None
    if len(schema.nodes) > 1:
        own = np.concatenate([input_types.first_node(key) + np.arange(n) for key, n in output_types.nodes.items()])
    loops = parent.added_loops()[outputs].nonzero()[0]
    return Block(
        inputs=inputs,
        outputs=outputs,
        input_counts=input_types.nodes,
        output_counts=output_types.nodes,
        own=own,
        rows=np.concatenate([*rows, loops]),
        columns=np.concatenate([*columns, loops if own is None else own[loops]]),
        inverse_shares=np.concatenate([*inverse_shares, np.ones(len(loops))]),
        edge_ids=np.concatenate([*edge_ids, np.full(len(loops), parent.operator.num_edges)])
        if parent.weights
        else None,
    )


def _match_relations(block: Any, schema: Schema) -> dict[Relation, Relation]:
    """The parent's relation for each of the block's. With one node type and one relation, the names do not matter."""
    names = block.canonical_etypes
    if len(names) == len(schema.edges) == len(schema.nodes) == 1 and names[0][0] == names[0][2]:
        return dict(zip(names, schema.edges, strict=True))
    if set(names) != set(schema.edges):
        raise ValueError(f"parent has the relations {list(schema.edges)}, but a block has {names}.")
    return {name: name for name in names}


def _node_ids(block: Any, schema: Schema) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """The ids of a block's inputs and outputs, by type. A relation between two types has one side of each."""
    sources, targets = _side(block.srcdata, block.srctypes, schema), _side(block.dstdata, block.dsttypes, schema)
    outputs = {node_type: targets.get(node_type, np.empty(0, np.int64)) for node_type in schema.nodes}
    inputs = {node_type: sources.get(node_type, outputs[node_type]) for node_type in schema.nodes}
    for node_type, ids in inputs.items():
        if not np.array_equal(ids[: len(outputs[node_type])], outputs[node_type]):
            raise ValueError("A block's first input nodes must be its output nodes. Use include_dst_in_src=True.")
        if len(ids) and (ids.min() < 0 or ids.max() >= schema.nodes[node_type]):
            raise ValueError("parent is not the graph that was sampled: a block has nodes that it lacks.")
    return inputs, outputs


def _side(data: Any, types: list[str], schema: Schema) -> dict[str, np.ndarray]:
    ids = data.get(ID)
    if ids is None or (isinstance(ids, dict) and len(ids) < len(types)):
        raise ValueError("A block lacks dgl.NID, its nodes' ids in the parent. Make it with a sampler or to_block.")
    if isinstance(ids, dict):
        return {node_type: _as_ids(part) for node_type, part in ids.items()}
    return {next(iter(schema.nodes if len(schema.nodes) == 1 else types)): _as_ids(ids)}


def _join(ids: dict[str, np.ndarray], schema: Schema) -> tuple[np.ndarray, Schema]:
    """The ids of all types in the parent's one numbering, and how many each type has."""
    joined = np.concatenate([part + schema.first_node(node_type) for node_type, part in ids.items()])
    return joined, Schema({node_type: len(part) for node_type, part in ids.items()}, {})


def _check_edge_ids(edge_ids: np.ndarray, source: np.ndarray, target: np.ndarray, parent: Parent) -> None:
    if not parent.has_edges(edge_ids, source, target):
        raise ValueError(
            "Weights are found by block.edata[dgl.EID], which does not hold the parent's edge ids. After dgl.to_block, "
            "set it to frontier.edata[dgl.EID], as DGL's samplers do."
        )


def _as_ids(ids: Tensor) -> np.ndarray:
    return ids.cpu().numpy().astype(np.int64, copy=False)
