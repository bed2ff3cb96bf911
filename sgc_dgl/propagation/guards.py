"""What every public call is wrapped in."""

import inspect
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import torch

from sgc_dgl.compat import is_dgl_graph
from sgc_dgl.graph import Graph, Operator

Function = TypeVar("Function", bound=Callable[..., Any])


def entry_point(function: Function) -> Function:
    """Make a function of `(graph, feat, ...)` one opaque step to `torch.compile`, and explain a full GPU."""

    def explained(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except torch.cuda.OutOfMemoryError as error:
            given = inspect.signature(function).bind(*args, **kwargs).arguments
            graph, feat = given["graph"], given["feat"]
            raise torch.cuda.OutOfMemoryError(
                f"{feat.device} ran out of memory propagating {feat.dtype} features of shape {tuple(feat.shape)} "
                f"({feat.numel() * feat.element_size() / 1e9:.2f} GB) over {_count_edges(graph):,} edges. "
                "Pass nodes= to compute one mini-batch, or precompute the features with sgc_dgl.precompute, "
                "which streams them through the card."
            ) from error

    # The public `torch.compiler.disable` imports the compiler, which takes a second. This form waits for a call.
    opaque = torch._disable_dynamo(explained)

    @wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        return (opaque if "torch._dynamo" in sys.modules else explained)(*args, **kwargs)

    return cast(Function, guarded)


def _count_edges(graph: Graph) -> int:
    if isinstance(graph, Operator):
        return graph.num_edges
    if isinstance(graph, torch.Tensor) and graph.layout != torch.strided:
        return graph._nnz()
    return graph.num_edges() if is_dgl_graph(graph) else getattr(graph, "nnz", graph.shape[1])
