"""Reading a list of DGL's blocks, and checking them against their parent."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from torch import Tensor

from sgc_dgl.graph.sampling.draws import Draw
from sgc_dgl.graph.sampling.parent import Parent
from sgc_dgl.graph.schema import Relation, Schema

ID = "_ID"  # `dgl.NID` and `dgl.EID`
NOT_UNIFORM = (
    "The blocks are not a plain uniform sample of parent: in the relation {}, some nodes have fewer edges than both "
    "their degree and the fan-out. If the sampler withheld edges, as in link prediction, pass excluded=<their ids>. If "
    "it has a mask, pass parent=dgl.edge_subgraph(graph, mask, relabel_nodes=False). If it withholds nothing and is "
    "irregular by design, as LaborSampler is, pass excluded=[]. On a heterograph, give GraphBolt a tensor with one "
    "fan-out for each relation."
)

_Ids: TypeAlias = dict[str, np.ndarray]  # The parent's ids of some nodes, by type.


class Block(NamedTuple):
    """A block with its node types one after another, and with the operator's added self-loops as its last edges."""

    inputs: np.ndarray  # The parent's ids.
    outputs: np.ndarray
    input_counts: dict[str, int]
    output_counts: dict[str, int]
    own: np.ndarray | None  # Where each output stands among the inputs, unless they are the first.
    rows: np.ndarray  # For each edge: its place among the outputs,
    columns: np.ndarray  # its place among the inputs,
    multipliers: np.ndarray  # how many of the parent's edges it stands for,
    edge_ids: np.ndarray | None  # and, if the parent has weights, its id there.


class _Edges(NamedTuple):
    """One relation of a block. The ends count from 0 within their types."""

    source: np.ndarray
    target: np.ndarray
    ids: np.ndarray | None  # The parent's, if it has weights.
    multipliers: np.ndarray


def refuse_own_weights(block: Any, parent: Parent) -> None:
    """Where a block has as many edges as its parent, its own weights have the right length, but the wrong order."""
    schema = parent.operator.types
    for name, relation in _match_relations(block, schema).items():
        weight = parent.weights.get(schema.first_edge(relation))
        if weight is None or len(weight) != block.num_edges(name):
            continue
        for field, values in block.edges[name].data.items():
            if values.numel() == len(weight) and values.flatten().to(weight).equal(weight):
                ids = block.edges[name].data.get(ID)
                if ids is not None and not weight[ids.to(weight.device)].equal(weight):
                    raise ValueError(f"edge_weight is a block's edata[{field!r}]. Pass the parent's weights instead.")


def read_blocks(dgl_blocks: Sequence[Any], parent: Parent) -> list[Block]:
    """Read the blocks of one batch. GraphBolt's name only the first one's inputs: every other side is a prefix."""
    schema, blocks = parent.operator.types, []
    outputs: _Ids = {}
    for block in dgl_blocks:
        earlier_outputs = outputs
        sources = _side(block.srcdata, block.srctypes, block.num_src_nodes, schema, outputs)
        targets = _side(block.dstdata, block.dsttypes, block.num_dst_nodes, schema, sources)
        # A relation between two types has one side of each.
        outputs = {node_type: targets.get(node_type, np.empty(0, np.int64)) for node_type in schema.nodes}
        inputs = {node_type: sources.get(node_type, outputs[node_type]) for node_type in schema.nodes}
        _check_nodes(inputs, outputs, earlier_outputs, schema)
        blocks.append(_read_block(block, inputs, outputs, parent))
    return blocks


def _side(data: Any, types: list[str], count: Any, schema: Schema, longer: _Ids) -> _Ids:
    """The ids of a block's inputs or outputs. Those that it does not store are the first of `longer`."""
    stored = data.get(ID)
    stored = stored if isinstance(stored, dict) else {} if stored is None else {types[0]: stored}
    ids = {}
    for name in types:
        node_type = next(iter(schema.nodes)) if len(schema.nodes) == len(types) == 1 else name
        if name in stored:
            ids[node_type] = _as_ids(stored[name])
        else:
            ids[node_type] = longer.get(node_type, np.empty(0, np.int64))[: count(name)]
        if len(ids[node_type]) < count(name):
            raise ValueError(
                "A block lacks dgl.NID, its nodes' ids in the parent. Make it with a sampler or to_block. GraphBolt "
                "stores them only with the first block, so pass all of minibatch.blocks to one layer."
            )
    return ids


def _check_nodes(inputs: _Ids, outputs: _Ids, earlier_outputs: _Ids, schema: Schema) -> None:
    for node_type, ids in inputs.items():
        if not np.array_equal(ids[: len(outputs[node_type])], outputs[node_type]):
            raise ValueError(
                "A block's first input nodes must be its output nodes. Give to_block include_dst_in_src=True. If no "
                f"relation arrives at {node_type!r}, give NeighborSampler fused=False."
            )
        if not np.array_equal(earlier_outputs.get(node_type, ids), ids):
            raise ValueError(
                "Each block's output nodes must be the next one's input nodes. Pass one batch's blocks, in the order "
                "in which the DataLoader gave them."
            )
        if len(ids) and (ids.min() < 0 or ids.max() >= schema.nodes[node_type]):
            raise ValueError("parent is not the graph that was sampled: a block has nodes that it lacks.")


def _read_block(block: Any, inputs: _Ids, outputs: _Ids, parent: Parent) -> Block:
    schema = parent.operator.types
    edges = {
        relation: _read_edges(block, name, relation, inputs[relation[0]], outputs[relation[2]], parent)
        for name, relation in _match_relations(block, schema).items()
    }
    (all_inputs, input_types), (all_outputs, output_types) = _join(inputs, schema), _join(outputs, schema)
    own = None
    if len(schema.nodes) > 1:
        own = np.concatenate([input_types.first_node(key) + np.arange(n) for key, n in output_types.nodes.items()])
    loops = np.flatnonzero(parent.has_added_loop(all_outputs))
    rows = [part.target + output_types.first_node(relation[2]) for relation, part in edges.items()]
    columns = [part.source + input_types.first_node(relation[0]) for relation, part in edges.items()]
    ids = [part.ids for part in edges.values() if part.ids is not None]
    return Block(
        inputs=all_inputs,
        outputs=all_outputs,
        input_counts=input_types.nodes,
        output_counts=output_types.nodes,
        own=own,
        rows=np.concatenate([*rows, loops]),
        columns=np.concatenate([*columns, loops if own is None else own[loops]]),
        multipliers=np.concatenate([*(part.multipliers for part in edges.values()), np.ones(len(loops))]),
        edge_ids=np.concatenate([*ids, np.full(len(loops), parent.operator.num_edges)]) if parent.weights else None,
    )


def _read_edges(
    block: Any, name: Relation, relation: Relation, inputs: np.ndarray, outputs: np.ndarray, parent: Parent
) -> _Edges:
    source, target, order = map(_as_ids, block.edges("all", None, name))
    if len(target) and not 0 <= target.min() <= target.max() < len(outputs):
        raise ValueError(
            "A block has edges that end outside its output nodes, as with edge_dir='out'. Messages flow along "
            "in-edges, so sample with edge_dir='in', on dgl.reverse(graph) if they should flow the other way."
        )
    degrees, excluded = parent.in_degrees(relation, outputs)
    ids, has_repeats = None, False
    if len(order) and (parent.weights or excluded.any()):
        schema, stored = parent.operator.types, block.edges[name].data.get(ID)
        ids = (order if stored is None else _as_ids(stored)[order]) + schema.first_edge(relation)
        ends = inputs[source] + schema.first_node(relation[0]), outputs[target] + schema.first_node(relation[2])
        at_risk = excluded[target] > 0
        if parent.weights or parent.excluded.among(ends[0][at_risk], ends[1][at_risk]):
            _check_edge_ids(ids, *ends, parent)
            kept = ~np.isin(ids, parent.excluded.ids)
            source, target, ids = source[kept], target[kept], ids[kept]
        # With one node twice among the outputs, as GraphBolt allows, its edges repeat without any replacement.
        has_repeats = bool(excluded.any() and (np.diff(np.sort(ids * len(outputs) + target)) == 0).any())
    drawn = np.bincount(target, minlength=len(outputs))
    if drawn[degrees == 0].any():
        raise ValueError("parent is not the graph that was sampled: a block has edges that it lacks.")
    draw = Draw(degrees, excluded, drawn, has_repeats)
    if parent.must_be_uniform and not draw.is_uniform():
        raise ValueError(NOT_UNIFORM.format(relation))
    return _Edges(source, target, ids, draw.multipliers()[target])


def _match_relations(block: Any, schema: Schema) -> dict[Relation, Relation]:
    """The parent's relation for each of the block's. With one node type and one relation, the names do not matter."""
    names = block.canonical_etypes
    if len(names) == len(schema.edges) == len(schema.nodes) == 1 and names[0][0] == names[0][2]:
        return dict(zip(names, schema.edges, strict=True))
    if set(names) != set(schema.edges):
        raise ValueError(f"parent has the relations {list(schema.edges)}, but a block has {names}.")
    return {name: name for name in names}


def _join(ids: _Ids, schema: Schema) -> tuple[np.ndarray, Schema]:
    """The ids of all types in the parent's one numbering, and how many each type has."""
    joined = np.concatenate([part + schema.first_node(node_type) for node_type, part in ids.items()])
    return joined, Schema({node_type: len(part) for node_type, part in ids.items()}, {})


def _check_edge_ids(edge_ids: np.ndarray, source: np.ndarray, target: np.ndarray, parent: Parent) -> None:
    if not parent.has_edges(edge_ids, source, target):
        raise ValueError(
            "Weights and excluded edges are found by block.edata[dgl.EID], which does not hold the parent's edge ids. "
            "After dgl.to_block, set it to frontier.edata[dgl.EID], as DGL's samplers do. For GraphBolt, pass "
            "include_original_edge_id=True to from_dglgraph."
        )


def _as_ids(ids: Tensor) -> np.ndarray:
    return ids.cpu().numpy().astype(np.int64, copy=False)
