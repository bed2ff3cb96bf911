"""What is particular to `torch.compile`. Importing this loads the compiler, so it waits until that is in use."""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils.weak import WeakIdKeyDictionary

from sgc_dgl.graph import Operator, operator_for
from sgc_dgl.torch_internals import (
    allows_graph_breaks,
    compile_time_caller,
    compile_time_local,
    current_compilation,
    is_transforming,
)

at_compile_time = compile_time_caller()
_compiled_for: dict[int | None, Any] = {}  # For each function, the compilation that first met each graph.


@torch.compiler.disable
def opaque(function: Callable[..., Any], *args: Any) -> Any:
    """Call `function` as one step that the compiler does not look into."""
    return function(*args)


@torch.compiler.assume_constant_result
def allows_breaks() -> bool:
    """Whether `fullgraph` is off."""
    return allows_graph_breaks()


@torch.compiler.assume_constant_result
def is_in_transform() -> bool:
    """Whether the traced code is inside a `torch.func` transform."""
    return is_transforming()


@torch.compiler.allow_in_graph
def transformable(*args: Any) -> torch.Tensor:
    """The op for a compiled `torch.func` transform. The compiler would refuse to look into its forward-mode rule."""
    from sgc_dgl.propagation.ops import Polynomial

    return Polynomial.apply(*args)


def kept_operator(graph: Any, device: torch.device, self_loops: str, degree: str) -> Operator:
    """Build a `DGLGraph`'s operator while compiling, then read it from the graph, so that another graph is noticed."""
    at_compile_time(_build)
    return graph._graph._sgc_operators[device, self_loops, degree]


def _build(context: Any) -> None:
    graph, *settings = (compile_time_local(context, name) for name in ("graph", "device", "self_loops", "degree"))
    _refuse_endless_graphs(graph)
    operator_for(graph, None, *settings)


def _refuse_endless_graphs(graph: Any) -> None:
    """The compiler starts again for each `DGLGraph`, and gives up after a few. Say why, while this still runs."""
    function, earlier, limit = current_compilation()
    if earlier == 0:
        _compiled_for.pop(function, None)
    seen = _compiled_for.setdefault(function, WeakIdKeyDictionary())
    first_met = seen.setdefault(graph._graph, earlier)
    if first_met == earlier > 0 and earlier + 1 >= limit:
        raise RuntimeError(
            f"With fullgraph=True, torch compiles anew for each DGLGraph, and only {limit} times. "
            "Pass prepare(graph) or graph.edges() in its place, made outside the compiled function."
        )
