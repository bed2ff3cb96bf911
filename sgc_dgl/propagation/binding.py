"""From a public call's arguments, in any of their forms, to one checked `Call`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeAlias

import torch
from torch import Tensor, nn

from sgc_dgl import graph as eager
from sgc_dgl.compat import is_dgl_graph
from sgc_dgl.graph import EdgeIds, EdgeWeight, Graph, Nodes, Operator, operator_for
from sgc_dgl.graph.edges import as_edge_list, is_edge_list, refuse_other_libraries
from sgc_dgl.graph.operator import plain_choices
from sgc_dgl.graph.sampling import CPU, Parent, as_blocks, sample_of
from sgc_dgl.graph.schema import Relation, Schema, read_schema
from sgc_dgl.propagation.call import Call
from sgc_dgl.propagation.features import Features, check_features
from sgc_dgl.torch_internals import is_compiling, is_traced

if TYPE_CHECKING:
    from dgl import DGLGraph

GraphOrBlocks: TypeAlias = "Graph | Sequence[DGLGraph]"
Feat: TypeAlias = Tensor | tuple[Tensor, Tensor] | Mapping[str, Tensor] | nn.ParameterDict
"""A tensor, a pair (sources, destinations), or a tensor for each node type."""
Selection: TypeAlias = int | Nodes | Mapping[str, int | Nodes]


@dataclass
class Arguments:
    """What the layers, `propagate` and `hop_features` all take. Each call makes its own, which `bind` edits."""

    graph: Any
    feat: Any
    edge_weight: EdgeWeight | None
    nodes: Any
    parent: Any
    excluded: EdgeIds | None
    self_loops: str
    degree: str
    owner: Any = None  # What the user holds, if `graph` was derived from that for this call.


def as_dict(given: Any) -> Any:
    """Turn an `nn.ParameterDict`, which is no `Mapping`, into a dict. Anything else stays as it is."""
    return dict(given.items()) if isinstance(given, nn.ParameterDict) else given


def bind(given: Arguments, k: int, keeps_own: bool) -> Call:
    """Check the arguments of a call that makes k hops. `keeps_own` says whether it adds a node's own features."""
    given.feat, given.edge_weight = as_dict(given.feat), as_dict(given.edge_weight)
    if not (is_dgl_graph(given.graph) or isinstance(given.graph, Operator)):
        _refuse_pyg_habits(given.graph, given.feat)
    blocks = as_blocks(given.graph)
    if blocks is None:
        _refuse_sampling_arguments(given)
    relation = _relation_between_types(given, blocks)
    if relation is not None:
        return _bind_between_types(given, blocks, relation, k, keeps_own)
    if _is_pair(given.feat):
        given.feat = _sources_of_one_type(given.feat, is_sampled=blocks is not None)
    example = check_features(given.feat)
    return _bind_graph(given, example) if blocks is None else _bind_blocks(given, blocks, k, example)


def _mode() -> ModuleType:
    """The module with `operator_for`, `node_ids` and `checked_ends`, for running or for being traced."""
    if is_traced():
        from sgc_dgl.propagation import traced

        return traced
    return eager


def _operator(given: Arguments, num_nodes: int, device: torch.device) -> Operator:
    owner = given.graph if given.owner is None else given.owner
    return _mode().operator_for(given.graph, num_nodes, device, given.self_loops, given.degree, owner)


def _chosen(nodes: Any, num_nodes: int, name: str, device: torch.device) -> Tensor:
    if isinstance(nodes, Tensor) and nodes.ndim == 0:
        nodes = nodes[None]
    return _mode().node_ids([nodes] if isinstance(nodes, (int, Integral)) else nodes, num_nodes, name).to(device)


def _bind_graph(given: Arguments, example: Tensor) -> Call:
    feat, operator = given.feat, _operator(given, example.shape[0], example.device)
    if not isinstance(feat, Tensor):
        return _bind_types(given, operator.weighted(given.edge_weight))
    _check_one_type(operator.schema)
    if feat.shape[0] != operator.num_nodes:
        hint = (
            " If its last nodes have no edges, give prepare() num_nodes." if isinstance(given.graph, Operator) else ""
        )
        raise ValueError(
            f"feat must have one row for each of the graph's {operator.num_nodes} nodes, "
            f"but has shape {tuple(feat.shape)}.{hint}"
        )
    nodes = None if given.nodes is None else _chosen(given.nodes, operator.num_nodes, "nodes", feat.device)
    return Call(operator.weighted(given.edge_weight), Features.plain(feat), nodes)


def _bind_types(given: Arguments, operator: Operator) -> Call:
    schema = operator.schema
    if schema is None:
        raise TypeError("feat is a dict, but graph has no node types. Pass a tensor, or a DGL heterograph.")
    feat = Features.typed(given.feat, schema.nodes)
    if given.nodes is None:
        return Call(operator, feat, outputs=schema.nodes)
    if not isinstance(given.nodes, Mapping):
        raise TypeError(f"With a dict of features, nodes must be a dict too, with keys from {list(schema.nodes)}.")
    schema.check_types(given.nodes, "nodes")
    device = feat.example.device
    chosen = {key: _chosen(ids, schema.nodes[key], f"nodes[{key!r}]", device) for key, ids in given.nodes.items()}
    nodes = torch.cat([ids + schema.first_node(key) for key, ids in chosen.items()])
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
    if not is_typed:
        _slice_parent(given, blocks[0])
    operator = operator_for(given.parent, None, CPU, given.self_loops, given.degree, given.parent)
    sampled = sample_of(blocks, Parent.of(operator, given.edge_weight, given.excluded), example.dtype, example.device)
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


def _relation_between_types(given: Arguments, blocks: Sequence[Any] | None) -> Relation | None:
    """The one relation of a call whose sources and destinations are different kinds of node, if it is such a call."""
    graph = given.graph if blocks is None else blocks[0]
    if isinstance(given.feat, Mapping):
        return None
    if is_dgl_graph(graph):
        relations = graph.canonical_etypes
    elif isinstance(graph, Operator) and graph.schema is not None and not graph.transposed:
        relations = list(graph.schema.edges)
    else:
        is_bipartite = _is_pair(given.feat) and given.feat[0] is not given.feat[1] and is_edge_list(graph)
        relations = [("source", "to", "destination")] if is_bipartite else []
    return relations[0] if len(relations) == 1 and relations[0][0] != relations[0][2] else None


def _bind_between_types(
    given: Arguments, blocks: Sequence[Any] | None, relation: Relation, k: int, keeps_own: bool
) -> Call:
    """One relation between two types is a heterograph, scaled as in `GraphConv` and read at its destinations."""
    source_type, _, target_type = relation
    if k != 1:
        raise ValueError(
            f"The relation {relation} joins two node types, so a second hop has nowhere to go, but k is {k}. Use k=1, "
            "or call the layer on the whole heterograph: layer(graph, {node_type: features})."
        )
    targets: Any
    sources, targets = given.feat if _is_pair(given.feat) else (given.feat, None)
    if targets is None and (keeps_own or is_edge_list(given.graph)):
        raise ValueError("The destinations' own features are needed, so feat must be a pair (source, destination).")
    feat = {source_type: sources, target_type: targets} if keeps_own else {source_type: sources}
    example = check_features(feat)
    _, degree = plain_choices(given.self_loops, given.degree)
    given.feat, given.self_loops, given.degree = feat, "none", "mean" if degree == "mean" else "both"
    if blocks is not None:
        _slice_parent(given, blocks[0])
        call = _bind_blocks(given, blocks, k, example)
        return Call(call.operator, call.feat, blocks=call.blocks)

    if is_edge_list(given.graph):
        counts = {source_type: sources.shape[0], target_type: targets.shape[0]}
        given.owner, given.graph = given.graph, _one_numbering(given.graph, counts[source_type], counts[target_type])
        operator = _operator(given, counts[source_type] + counts[target_type], example.device)
    else:
        operator = _operator(given, example.shape[0], example.device)
        counts = operator.schema.nodes  # type: ignore[union-attr]
    first, count = Schema(counts, {}).first_node(target_type), counts[target_type]
    destinations = torch.arange(first, first + count, device=example.device)
    nodes = destinations if given.nodes is None else first + _chosen(given.nodes, count, "nodes", example.device)
    return Call(operator.weighted(given.edge_weight), Features.typed(feat, counts), nodes, destinations=(first, count))


def _one_numbering(graph: Any, num_sources: int, num_targets: int) -> Tensor:
    """The edges between two kinds of node that both count from 0, with the destinations after the sources."""
    source, target = as_edge_list(graph).unbind()
    checked = _mode().checked_ends
    return torch.stack([checked(source, num_sources), checked(target, num_targets) + num_sources])


def _is_pair(feat: Any) -> bool:
    return isinstance(feat, tuple) and len(feat) == 2


def _sources_of_one_type(pair: tuple[Any, Any], is_sampled: bool) -> Any:
    """Within one node type the destinations are among the sources, so their features are too."""
    sources, targets = pair
    if not is_sampled and isinstance(sources, Tensor) and getattr(targets, "shape", ())[:1] != sources.shape[:1]:
        raise ValueError(
            "feat is a pair with different numbers of rows, but graph has one kind of node. For two kinds, pass the "
            "edges as a (2, E) tensor or as a relation of a DGL heterograph."
        )
    return sources


def _slice_parent(given: Arguments, block: Any) -> None:
    """Inside `HeteroGraphConv` a block has one relation, and is measured against that relation of the parent."""
    parent, (relation, *others) = given.parent, block.canonical_etypes
    if others or not is_dgl_graph(parent) or parent.is_homogeneous or relation not in parent.canonical_etypes:
        return
    given.parent, schema = parent[relation], read_schema(parent)
    if isinstance(given.edge_weight, Mapping):
        given.edge_weight = schema.by_relation(given.edge_weight, "edge_weight").get(relation)
    if isinstance(given.excluded, Mapping):
        given.excluded = schema.by_relation(given.excluded, "excluded").get(relation, [])


def _check_one_type(schema: Schema | None) -> None:
    if schema is not None and len(schema.nodes) > 1:
        raise ValueError(
            f"graph has the node types {list(schema.nodes)}, so feat must be a dict with some of those as its keys."
        )


def _refuse_sampling_arguments(given: Arguments) -> None:
    if given.parent is not None and given.parent is not given.graph:
        raise ValueError(
            "parent goes with blocks, but graph is a whole graph or a subgraph, which has its own degrees."
        )
    if given.excluded is not None:
        raise ValueError("excluded goes with blocks. Take edges out of a whole graph with dgl.remove_edges.")


def _refuse_pyg_habits(graph: Any, feat: Any) -> None:
    if not is_compiling():
        refuse_other_libraries(graph)
    if any(isinstance(part, Mapping) and any(isinstance(key, tuple) for key in part) for part in (graph, feat)):
        raise TypeError(
            "PyG's edge_index_dict is no graph here. Pass layer(dgl.heterograph({relation: tuple(edges) for relation, "
            "edges in edge_index_dict.items()}, num_nodes_dict), x_dict), or use data.to_homogeneous()."
        )
    looks_like_features = isinstance(graph, Tensor) and graph.layout == torch.strided and graph.is_floating_point()
    holds_features = isinstance(feat, Tensor) and feat.layout == torch.strided and feat.is_floating_point()
    if (looks_like_features and not holds_features) or isinstance(graph, Mapping):
        raise TypeError(
            "The graph comes first and the features second, as in DGL: layer(edge_index, x). "
            "The layers of sgc_dgl.pyg take PyG's order."
        )
