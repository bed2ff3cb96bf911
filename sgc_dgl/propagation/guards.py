"""What every public call is wrapped in."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import torch

Function = TypeVar("Function", bound=Callable[..., Any])


def entry_point(function: Function) -> Function:
    """Make a function of `(graph, feat, ...)` one opaque step to `torch.compile`, and explain a full GPU."""

    def explained(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except torch.cuda.OutOfMemoryError as error:
            feat = kwargs["feat"] if "feat" in kwargs else args[function.__code__.co_varnames.index("feat")]
            graph = kwargs["graph"] if "graph" in kwargs else args[function.__code__.co_varnames.index("graph")]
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


def _count_edges(graph: Any) -> int:
    for name in "num_edges", "nnz", "_nnz":
        if hasattr(graph, name) and getattr(graph, "layout", None) != torch.strided:
            count = getattr(graph, name)
            return count() if callable(count) else count
    return graph.shape[1]
