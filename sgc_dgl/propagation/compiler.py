"""What is particular to `torch.compile`. Importing this loads the compiler, so it waits until that is in use."""

from collections.abc import Callable
from typing import Any

import torch

from sgc_dgl.graph import Operator, operator_for


@torch.compiler.disable
def opaque(function: Callable[..., Any], *args: Any) -> Any:
    """Call `function` as one step that the compiler does not look into."""
    return function(*args)


@torch.compiler.assume_constant_result
def allows_breaks() -> bool:
    """Whether `fullgraph` is off. torch has no public way to ask; if this one goes, everything is traced."""
    try:
        from torch._dynamo.symbolic_convert import InstructionTranslator

        translator = InstructionTranslator.current_tx()
        return not (translator.one_graph or getattr(translator, "error_on_graph_break", False))
    except (ImportError, AttributeError):
        return False


@torch.compiler.allow_in_graph
def transformable(*args: Any) -> torch.Tensor:
    """The op for a compiled `torch.func` transform. The compiler would refuse to look into its forward-mode rule."""
    from sgc_dgl.propagation.ops import Polynomial

    return Polynomial.apply(*args)


def kept_operator(graph: Any, device: torch.device, self_loops: str, degree: str) -> Operator:
    """Build a `DGLGraph`'s operator while compiling, then read it from the graph, so that another graph is noticed."""
    _build(graph, device, self_loops, degree)
    return graph._graph._sgc_operators[device, self_loops, degree]


@torch.compiler.assume_constant_result
def _build(graph: Any, device: torch.device, self_loops: str, degree: str) -> None:
    operator_for(graph, None, device, self_loops, degree)
