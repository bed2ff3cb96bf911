"""Logistic regression, built to be solved many times over from a nearby start.

    minimise   sum_i weights[i] * cross_entropy(W h_i + b, targets[i])  +  l2 / 2 * |W|^2

The method is preconditioned conjugate gradients. Logits are linear in W, so the line search needs no pass over the
features, and a step costs one product each way. Classes come first in every shape, which is the fast way for softmax.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

TOLERANCE = 1e-3  # Stop once two steps in a row each lower the loss by less than this share.
MAX_STEPS = 200
_MAX_HALVINGS = 30


class Design(NamedTuple):
    """An (n, F) matrix H of features, known by its products, so that it need not be stored."""

    forward: Callable[[Tensor], Tensor]  # W (C, F) -> W H^T (C, n)
    backward: Callable[[Tensor], Tensor]  # G (C, n) -> G H (C, F)
    energy: Callable[[], Tensor]  # (F,) about the mean square of each column

    @classmethod
    def dense(cls, rows: Tensor) -> "Design":
        return cls(lambda weight: weight @ rows.T, lambda gradient: gradient @ rows, lambda: rows.square().mean(0))


class Linear(NamedTuple):
    weight: Tensor  # (C, F)
    bias: Tensor  # (C, 1)

    def logits(self, design: Design) -> Tensor:
        return design.forward(self.weight) + self.bias


def probabilities(logits: Tensor, multilabel: bool) -> Tensor:
    """Turn (..., C, n) logits into each label's own chance, or into chances that add up to 1 over the classes."""
    return logits.sigmoid() if multilabel else logits.softmax(-2)


def fit_logistic(
    design: Design,
    targets: Tensor,
    weights: Tensor,
    l2: float,
    *,
    start: Linear | None = None,
    multilabel: bool = False,
    tolerance: float = TOLERANCE,
) -> Linear:
    """Fit (C, n) `targets`, which are chances. `weights` is (n,), or (C, n) for multi-label targets."""
    weights = weights / weights.sum(-1, keepdim=True).clamp_min(1e-30)
    energy = design.energy()
    penalty = torch.cat([torch.full_like(energy, l2), energy.new_zeros(1)])
    # The bias is the last column of `theta`. A chance p has curvature p (1 - p), about 1 / 2C early on.
    curvature = torch.cat([energy, energy.new_ones(1)]) / (2 * len(targets)) + penalty

    def apply(theta: Tensor) -> Tensor:
        return design.forward(theta[:, :-1]) + theta[:, -1:]

    def loss_at(theta: Tensor, logits: Tensor) -> float:
        if multilabel:
            losses = torch.nn.functional.softplus(logits) - targets * logits
        else:
            losses = -logits.log_softmax(0) * targets
        return float((losses * weights).sum()) + _dot(theta * penalty, theta) / 2

    theta = targets.new_zeros(len(targets), len(penalty)) if start is None else torch.cat(start, 1)
    logits = apply(theta)
    loss = loss_at(theta, logits)
    direction = last_gradient = torch.zeros_like(theta)
    last_size, small_steps = float("inf"), 0
    for _ in range(MAX_STEPS):
        chances = probabilities(logits, multilabel)
        errors = (chances - targets) * weights
        gradient = torch.cat([design.backward(errors), errors.sum(1, keepdim=True)], 1).addcmul_(theta, penalty)
        scaled = gradient / curvature
        size = _dot(gradient, scaled)
        if size < 1e-20:
            break
        direction = direction * max(0, (size - _dot(last_gradient, scaled)) / last_size) - scaled  # Polak-Ribiere
        last_gradient, last_size = gradient, size

        # Take Newton's step along the direction, and halve it until the loss falls.
        change = apply(direction)
        moved = chances * change
        spread = moved * (change - (moved if multilabel else moved.sum(0)))
        bend = float((spread * weights).sum()) + _dot(direction * penalty, direction)
        step = -_dot(gradient, direction) / max(bend, 1e-3 * size)
        for _ in range(_MAX_HALVINGS):
            next_theta, next_logits = theta.add(direction, alpha=step), logits.add(change, alpha=step)
            if (next_loss := loss_at(next_theta, next_logits)) <= loss:
                break
            step /= 2
        else:
            break
        small_steps = small_steps + 1 if loss - next_loss <= tolerance * loss else 0
        theta, logits, loss = next_theta, next_logits, next_loss
        if small_steps == 2:
            break
    return Linear(theta[:, :-1], theta[:, -1:])


def _dot(left: Tensor, right: Tensor) -> float:
    return float(left.flatten() @ right.flatten())
