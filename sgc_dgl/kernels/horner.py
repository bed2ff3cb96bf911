"""Horner's rule, for the callers that bring a single hop."""

from collections.abc import Callable, Sequence

from torch import Tensor


def horner(
    hop: Callable[[Tensor], Tensor], x: Tensor, weights: Sequence[float] | Tensor, bias: Tensor | None
) -> Tensor:
    """`sum_i weights[i] hop^i(x) + bias`, as `w[0] x + hop(w[1] x + hop(...))`. `hop` must return a new tensor."""
    *inner, last = weights
    total = x * last
    for weight in reversed(inner):
        total = hop(total)
        if isinstance(weight, Tensor):
            total.addcmul_(x, weight)
        elif weight != 0:
            total.add_(x, alpha=weight)
    return total if bias is None else total.add_(bias)
