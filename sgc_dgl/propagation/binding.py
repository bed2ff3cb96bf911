"""From a public call's arguments, in any of their forms, to one checked `Call`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import torch
from torch import Tensor

from sgc_dgl.compat import is_dgl_graph
from sgc_dgl.graph import EdgeWeight, Graph, Nodes, Operator, node_ids, operator_for
from sgc_dgl.graph.blocks import as_blocks, sample_of
from sgc_dgl.graph.edges import refuse_other_libraries
from sgc_dgl.graph.parent import CPU, Parent
from sgc_dgl.graph.schema import Schema
from sgc_dgl.propagation.call import Call
from sgc_dgl.propagation.features import Features, check_features
from sgc_dgl.torch_internals import is_compiling, is_traced

if TYPE_CHECKING:
    from dgl import DGLGraph

GraphOrBlocks: TypeAlias = "Graph | Sequence[DGLGraph]"
Feat: TypeAlias = Tensor | tuple[Tensor, Tensor] | Mapping[str, Tensor]
"""A tensor, the pair (source, destination) that `HeteroGraphConv` passes, or a tensor for each node type."""
Selection: TypeAlias = Nodes | Mapping[str, Nodes]


class Arguments(NamedTuple):
    """What the layers, `propagate` and `hop_features` all take, as it was given."""

    graph: Any
    feat: Any
    edge_weight: EdgeWeight | None
    nodes: Any
    parent: Any
    self_loops: str
    degree: str


def bind(given: Arguments, k: int, keeps_own: bool) -> Call:
    """Check the arguments of a call that makes k hops. `keeps_own` says whether it adds a node's own features."""
    if is_dgl_graph(given.graph):
        relation = _only_relation(given.graph)
        if relation is not None and relation[0] != relation[2] and not isinstance(given.feat, Mapping):
            return _bind_between_types(given, relation, k, keeps_own)
    elif not isinstance(given.graph, Operator):
        _refuse_pyg_habits(given.graph, given.feat)
    if isinstance(given.feat, tuple) and len(given.feat) == 2:
        given = given._replace(feat=given.feat[0])  # The destinations are among the sources.
    example = check_features(given.feat)
    blocks = as_blocks(given.graph)
    if blocks is None:
        return _bind_graph(given, example)
    return _bind_blocks(given, blocks, k, example)


def _bind_graph(given: Arguments, example: Tensor) -> Call:
    feat, is_typed, find_ids = given.feat, not isinstance(given.feat, Tensor), node_ids
    if given.parent is not None and given.parent is not given.graph:
        raise ValueError(
            "parent goes with blocks, but graph is a whole graph or a subgraph, which has its own degrees."
        )
    if is_traced():
        from sgc_dgl.propagation import traced

        operator: Any = traced.graph_for(given.graph, example, given.self_loops, given.degree)
        find_ids = traced.node_ids
    else:
        operator = operator_for(given.graph, example.shape[0], example.device, given.self_loops, given.degree)
    if is_typed:
        return _bind_types(given, operator.weighted(given.edge_weight), find_ids)
    _check_one_type(operator.schema)
    if feat.shape[0] != operator.num_nodes:
        hint = (
            " If its last nodes have no edges, give prepare() num_nodes." if isinstance(given.graph, Operator) else ""
        )
        raise ValueError(
            f"feat must have one row for each of the graph's {operator.num_nodes} nodes, "
            f"but has shape {tuple(feat.shape)}.{hint}"
        )
    nodes = None if given.nodes is None else find_ids(given.nodes, operator.num_nodes).to(feat.device)
    return Call(operator.weighted(given.edge_weight), Features.plain(feat), nodes)


def _bind_types(given: Arguments, operator: Operator, find_ids: Any) -> Call:
    schema = operator.schema
    if schema is None:
        raise TypeError("feat is a dict, but graph has no node types. Pass a tensor, or a DGL heterograph.")
    feat = Features.typed(given.feat, schema.nodes)
    if given.nodes is None:
        return Call(operator, feat, outputs=schema.nodes)
    if not isinstance(given.nodes, Mapping):
        raise TypeError(f"With a dict of features, nodes must be a dict too, with keys from {list(schema.nodes)}.")
    schema.check_types(given.nodes, "nodes")
    chosen = {key: find_ids(ids, schema.nodes[key], f"nodes[{key!r}]") for key, ids in given.nodes.items()}
    nodes = torch.cat([ids.to(feat.example.device) + schema.first_node(key) for key, ids in chosen.items()])
    return Call(operator, feat, nodes, outputs={key: ids.shape[0] for key, ids in chosen.items()})


def _bind_blocks(given: Arguments, blocks: Sequence[Any], k: int, example: Tensor) -> Call:
    if given.parent is None:
        raise ValueError(
            "Blocks need parent=<the graph that was sampled>, whose degrees make the model the same as on the whole "
            "graph: layer(blocks, feat, parent=graph). HeteroGraphConv passes it on from "
            "mod_kwargs={etype: {'parent': graph} for etype in graph.etypes}."
        )
    if len(blocks) != k:
        raise ValueError(f"{k} hops need {k} blocks, but there are {len(blocks)}. Give the sampler one fan-out a hop.")
    if given.nodes is not None:
        raise ValueError("nodes cannot go with blocks, whose output nodes are the rows of the result.")
    is_typed = isinstance(given.feat, Mapping)
    graph = given.parent if is_typed else _sliced_like(given.parent, blocks[0])
    operator = operator_for(graph, None, CPU, given.self_loops, given.degree)
    sampled = sample_of(blocks, Parent.of(operator, given.edge_weight), example.dtype, example.device)
    if is_typed:
        feat = Features.typed(given.feat, sampled.inputs)
        return Call(operator, feat, blocks=sampled.route, outputs=sampled.outputs)
    _check_one_type(operator.schema)
    inputs = sum(sampled.inputs.values())
    if len(example) != inputs:
        raise ValueError(
            f"feat must have one row for each of the first block's {inputs} input nodes, but has shape "
            f"{tuple(example.shape)}. Pass feat[input_nodes]."
        )
    return Call(operator, Features.plain(example), blocks=sampled.route)


def _bind_between_types(given: Arguments, relation: tuple[str, str, str], k: int, keeps_own: bool) -> Call:
    """One relation between two types is a heterograph, scaled as in `GraphConv` and read at its destinations."""
    source_type, _, target_type = relation
    if k != 1:
        raise ValueError(
            f"The relation {relation} joins two node types, so a second hop has nowhere to go, but k is {k}. Use k=1, "
            "or call the layer on the whole heterograph: layer(graph, {node_type: features})."
        )
    sources, targets = given.feat if isinstance(given.feat, tuple) else (given.feat, None)
    if keeps_own and targets is None:
        raise ValueError("This filter keeps a node's own features, so feat must be a pair (source, destination).")
    feat = {source_type: sources, target_type: targets} if keeps_own else {source_type: sources}
    typed = given._replace(feat=feat, self_loops="none", degree="both")
    if given.graph.is_block:
        typed = typed._replace(parent=_sliced_like(given.parent, given.graph))
    else:
        everyone = torch.arange(given.graph.num_nodes(target_type))
        typed = typed._replace(nodes={target_type: everyone if given.nodes is None else given.nodes})
    return bind(typed, k, keeps_own)._replace(outputs=None)


def _only_relation(graph: Any) -> tuple[str, str, str] | None:
    relations = graph.canonical_etypes
    return relations[0] if len(relations) == 1 else None


def _sliced_like(parent: Any, block: Any) -> Any:
    """Inside `HeteroGraphConv` a block has one relation, and is measured against that relation of the parent."""
    relation = _only_relation(block)
    if is_dgl_graph(parent) and not parent.is_homogeneous and relation in parent.canonical_etypes:
        return parent[relation]
    return parent


def _check_one_type(schema: Schema | None) -> None:
    if schema is not None and len(schema.nodes) > 1:
        raise ValueError(
            f"graph has the node types {list(schema.nodes)}, so feat must be a dict with some of those as its keys."
        )


def _refuse_pyg_habits(graph: Any, feat: Any) -> None:
    if not is_compiling():
        refuse_other_libraries(graph)
    looks_like_features = isinstance(graph, Tensor) and graph.layout == torch.strided and graph.is_floating_point()
    holds_features = isinstance(feat, Tensor) and feat.layout == torch.strided and feat.is_floating_point()
    if (looks_like_features and not holds_features) or isinstance(graph, Mapping):
        raise TypeError("The graph comes first and the features second, as in DGL: layer(edge_index, x).")
