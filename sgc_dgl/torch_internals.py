"""Every use of torch's private API. Look here first when a new release of torch breaks something."""

import sys
from collections.abc import Callable
from typing import Any

import torch
import torch.library
from torch import Tensor, nn
from torch.autograd import forward_ad
from torch.nn.modules import module as torch_module
from torch.utils import _pytree as pytree

HAS_CUSTOM_OPS = hasattr(torch.library, "custom_op")  # torch 2.4 and later


def _probe(owner: Any, name: str) -> Callable[[], Any]:
    """Return the function `name`, or one that answers False where this torch lacks it, so that plain calls work."""
    return getattr(owner, name, bool)


is_compiling = _probe(torch.compiler, "is_compiling")
is_transforming = _probe(torch._C, "_are_functorch_transforms_active")
_dispatch_modes = _probe(torch._C, "_len_torch_dispatch_stack")
_function_modes = _probe(torch._C, "_len_torch_function_stack")


def is_traced() -> bool:
    """Whether this runs under `torch.compile`, `torch.export`, `torch.func`, forward-mode AD or a dispatch mode."""
    if is_compiling() or is_transforming() or _dispatch_modes() or getattr(forward_ad, "_current_level", -1) >= 0:
        return HAS_CUSTOM_OPS
    return False


def has_wrappers() -> bool:
    """Whether this thread's new tensors would be a tracer's stand-ins, and not real ones."""
    return bool(is_transforming() or _dispatch_modes() or (is_compiling() and _function_modes()))


def is_compiler_loaded() -> bool:
    """Whether the program has imported what `torch.compile` needs."""
    return "torch._dynamo" in sys.modules


def allows_graph_breaks() -> bool:
    """Whether the running `torch.compile` has `fullgraph` off. If this cannot be told, everything is traced."""
    try:
        from torch._dynamo.symbolic_convert import InstructionTranslator

        translator = InstructionTranslator.current_tx()
        return not (translator.one_graph or getattr(translator, "error_on_graph_break", False))
    except (ImportError, AttributeError):
        return False


def current_compilation() -> tuple[int | None, int, int]:
    """The id of the function that is being compiled, how often it was compiled before, and how often it may be."""
    try:
        from torch._dynamo import config
        from torch._guards import CompileContext

        current: Any = CompileContext.current_compile_id()
        return current.frame_id, current.frame_compile_id, config.cache_size_limit
    except (ImportError, AttributeError):
        return None, 0, sys.maxsize


def compile_time_caller() -> Callable[[Callable[[Any], None]], None]:
    """What traced code calls to have a function run while it is compiled. That function is given a context."""
    from torch._dynamo.comptime import comptime

    return comptime


def compile_time_local(context: Any, name: str) -> Any:
    """The real value of a local variable of the traced code."""
    variable = context.get_local(name)._i_will_not_complain_if_bc_breaks_VariableTracker().realize()
    return variable.as_python_constant() if variable.is_python_constant() else variable.value


def register_container(kind: type, name: str, flatten: Callable[..., Any], unflatten: Callable[..., Any]) -> None:
    """Let an exported program take `kind` as an input. `flatten` returns its tensors, and the rest as text."""
    from torch.fx._pytree import register_pytree_flatten_spec

    def flatten_with_keys(container: Any) -> tuple[list[Any], str]:
        tensors, rest = flatten(container)
        return [(pytree.SequenceKey(index), tensor) for index, tensor in enumerate(tensors)], rest

    pytree.register_pytree_node(
        kind, flatten, unflatten, serialized_type_name=name, flatten_with_keys_fn=flatten_with_keys
    )
    register_pytree_flatten_spec(kind, lambda container, _: flatten(container)[0])  # Needed up to torch 2.6.


def has_hooks(module: nn.Module) -> bool:
    """Whether calling `module` runs a hook, of its own or of all modules."""
    return bool(
        module._forward_pre_hooks
        or module._forward_hooks
        or module._backward_pre_hooks
        or module._backward_hooks
        or torch_module._global_forward_pre_hooks
        or torch_module._global_forward_hooks
        or torch_module._global_backward_pre_hooks
        or torch_module._global_backward_hooks
    )


def coo_parts(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """The indices and the values of a COO tensor as they are stored. The public calls would have it sorted first."""
    return matrix._indices(), matrix._values()
