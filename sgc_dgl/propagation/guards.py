"""What every public call goes through: the choice between running and being traced, and the errors of both."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

import torch

from sgc_dgl.compat import is_dgl_graph
from sgc_dgl.graph import Operator
from sgc_dgl.graph.edges import is_edge_list
from sgc_dgl.graph.sampling import as_blocks
from sgc_dgl.propagation.binding import Arguments, as_dict
from sgc_dgl.torch_internals import HAS_CUSTOM_OPS, coo_parts, is_compiler_loaded, is_compiling, is_transforming


def guarded(function: Callable[..., Any], given: Arguments, *options: Any, caches: bool = False) -> Any:
    """Return `function(given, *options)`.

    `torch.compile` traces what loses nothing by it. Unless `fullgraph` forbids that, the rest is one opaque step.
    """
    if torch.jit.is_tracing():
        raise RuntimeError(
            "torch.jit.trace, and the ONNX exporter that uses it, cannot see into the hops, and would keep the "
            "example's result. Use torch.export, or propagate first and trace model.head."
        )
    if HAS_CUSTOM_OPS and is_compiling():
        if not torch.compiler.is_dynamo_compiling():
            _refuse_onnx()
            return function(given, *options)
        from sgc_dgl.propagation import compiler

        if not compiler.allows_breaks() or (_traces_well(given) and not caches):
            return function(given, *options)
    elif not is_compiler_loaded():
        return _run(function, given, *options)
    from sgc_dgl.propagation import compiler

    return compiler.opaque(_run, function, given, *options)


def _traces_well(given: Arguments) -> bool:
    is_tensors = isinstance(given.graph, Operator) or is_edge_list(given.graph)
    return is_tensors and given.edge_weight is None and given.nodes is None


def _run(function: Callable[..., Any], given: Arguments, *options: Any) -> Any:
    if not HAS_CUSTOM_OPS and is_transforming():
        raise RuntimeError(f"torch.func needs torch 2.4 or later to follow the hops, but this is {torch.__version__}.")
    try:
        return function(given, *options)
    except torch.cuda.OutOfMemoryError as error:
        feat = as_dict(given.feat)
        parts = feat.values() if isinstance(feat, Mapping) else feat if isinstance(feat, tuple) else [feat]
        largest = max(parts, key=torch.numel)
        raise torch.cuda.OutOfMemoryError(
            f"{largest.device} ran out of memory propagating {largest.dtype} features of shape {tuple(largest.shape)} "
            f"({largest.numel() * largest.element_size() / 1e9:.2f} GB) over {_count_edges(given.graph):,} edges. "
            "Pass nodes= or blocks to compute one mini-batch, or precompute the features with sgc_dgl.precompute, "
            "which streams them through the GPU."
        ) from error


def _refuse_onnx() -> None:
    if "torch.onnx" in sys.modules and torch.onnx.is_in_onnx_export():
        raise RuntimeError("ONNX has no operator for the hops. Propagate first, and export model.head.")


def _count_edges(graph: Any) -> int:
    if isinstance(graph, Operator):
        return graph.num_edges
    if is_edge_list(graph):
        return len(graph[0])
    if is_dgl_graph(graph) or as_blocks(graph):
        return sum(part.num_edges() for part in as_blocks(graph) or [graph])
    if isinstance(graph, torch.Tensor):
        return len(coo_parts(graph)[1] if graph.layout == torch.sparse_coo else graph.values())
    return graph.nnz
