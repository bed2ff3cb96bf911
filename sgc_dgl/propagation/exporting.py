"""What `torch.export` must know before it meets a layer or a saved program: the custom ops, and `Operator`."""

import json
from dataclasses import replace
from typing import Any

from sgc_dgl.graph import Operator
from sgc_dgl.graph.schema import Schema
from sgc_dgl.kernels import Pattern
from sgc_dgl.torch_internals import HAS_CUSTOM_OPS, register_container


def _flatten(operator: Operator) -> tuple[list[Any], str]:
    schema = operator.schema and (operator.schema.nodes, list(operator.schema.edges.items()))
    settings = operator.num_edges, operator.self_loops, operator.degree, operator.transposed, schema
    return operator.tensors(), json.dumps(settings)


def _unflatten(tensors: Any, settings: str) -> Operator:
    (indptr, indices, origin, *weight), (*fields, schema) = tensors, json.loads(settings)
    operator = Operator(Pattern(indptr, indices, origin), weight[0] if weight else None, *fields)
    if schema is None:
        return operator
    nodes, edges = schema
    return replace(operator, schema=Schema(nodes, {tuple(relation): count for relation, count in edges}))


if HAS_CUSTOM_OPS:
    from sgc_dgl.propagation import ops  # noqa: F401

    register_container(Operator, "sgc_dgl.Operator", _flatten, _unflatten)
