"""Horner's rule, for the callers that bring single hops."""

from collections.abc import Callable, Sequence

from torch import Tensor

Hop = Callable[[Tensor], Tensor]


def horner(
    hops: Sequence[Hop], x: Tensor, weights: Sequence[float] | Tensor, bias: Tensor | None, inner: Tensor | None = None
) -> Tensor:
    """`w[0] x + hop(w[1] x + hop(... + hop(w[k] x))) + bias`, where `inner` may stand for the innermost term.

    Each of `hops`, innermost first, must return a new tensor. It may have fewer rows: they are the first rows of `x`.
    """
    k = len(hops)
    total = x * weights[k] if inner is None else inner
    for done, hop in enumerate(hops, 1):
        total, weight = hop(total), weights[k - done]
        if isinstance(weight, Tensor):
            total = total.addcmul(x[: total.shape[0]], weight)
        elif weight != 0:
            total = total.add_(x[: total.shape[0]], alpha=weight)
    return total if bias is None else total + bias
