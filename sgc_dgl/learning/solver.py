"""The one solver of linear models, built to be run many times over from a nearby start.

    minimise   loss(W H^T + b)  +  l2 / 2 * |W|^2

The method is preconditioned conjugate gradients. Scores are linear in W, so the line search needs no pass over the
features, and a step costs one product each way. H is known only by those products, so it can hold a graph filter,
which scikit-learn's solvers cannot take. Classes come first in every shape, which is the fast way for softmax.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from sgc_dgl.learning.losses import Loss

TOLERANCE = 1e-3  # Stop once two steps in a row each lower the objective by less than this share.
MAX_STEPS = 200
_MAX_HALVINGS = 30
_TINY = 1e-30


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


def fit_linear(
    design: Design,
    loss: Loss,
    l2: float,
    *,
    start: Linear | None = None,
    tolerance: float = TOLERANCE,
    max_steps: int = MAX_STEPS,
    tick: Callable[[], object] | None = None,
) -> Linear:
    """Minimise `loss` with the penalty `l2`, from `start` or from zero. `tick` is called at each step."""
    # The bias is the last column of `theta`: the weight of a feature that is always 1, and has no penalty.
    energy = design.energy()
    penalty = torch.cat([torch.full_like(energy, l2), energy.new_zeros(1)])
    preconditioner = 1 / (torch.cat([energy, energy.new_ones(1)]) * loss.typical_curvature + penalty)
    if start is None:
        theta, scores = energy.new_zeros(len(loss.targets), len(penalty)), torch.zeros_like(loss.targets)
    else:
        theta, scores = torch.cat(start, 1), start.logits(design)

    objective = loss(scores) + loss.total(theta.square() * penalty) / 2
    direction = last_gradient = torch.zeros_like(theta)
    last_size = torch.full_like(objective, torch.inf)
    small_steps = 0
    for _ in range(max_steps):
        errors, curvature = loss.derivatives(scores)
        shrinkage = theta * penalty
        gradient = torch.cat([design.backward(errors), errors.sum(1, keepdim=True)], 1).add_(shrinkage)
        scaled = gradient * preconditioner
        size = loss.total(gradient * scaled)
        kept = ((size - loss.total(last_gradient * scaled)) / last_size).relu_()  # Polak-Ribiere
        direction = (direction * kept).sub_(scaled)
        last_gradient, last_size = gradient, size + _TINY

        change = _as_linear(direction).logits(design)
        line = _Line(
            scores=scores,
            change=change,
            penalty=loss.total(shrinkage * theta) / 2,
            penalty_slope=loss.total(shrinkage * direction),
            penalty_curvature=loss.total(direction.square().mul_(penalty)),
        )
        bend = torch.maximum(curvature(change) + line.penalty_curvature, 1e-3 * last_size)
        newton_step = -loss.total(gradient * direction) / bend
        step, scores, lowered = line.search(loss, newton_step, objective)
        theta.addcmul_(direction, step)

        before, after = float(objective.sum()), float(lowered.sum())
        small_steps = small_steps + 1 if before - after <= tolerance * before else 0
        objective = lowered
        if tick is not None:
            tick()
        if small_steps == 2:
            break
    return _as_linear(theta)


class _Line(NamedTuple):
    """The objective along a direction, where the scores are linear in the step, and the penalty is a parabola."""

    scores: Tensor
    change: Tensor
    penalty: Tensor
    penalty_slope: Tensor
    penalty_curvature: Tensor

    def search(self, loss: Loss, step: Tensor, objective: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Halve each problem's `step` until its `objective` does not rise. Return the step, scores and objective."""
        ceiling = objective * (1 + 8 * torch.finfo(objective.dtype).eps)  # A solved problem still has rounding errors.
        for _ in range(_MAX_HALVINGS):
            scores = self.scores.addcmul(self.change, step)
            reached = loss(scores) + self.penalty + step * (self.penalty_slope + step * self.penalty_curvature / 2)
            no_higher = reached <= ceiling
            if no_higher.all():
                return step, scores, reached
            step = torch.where(no_higher, step, step / 2)
        step = torch.where(no_higher, step, 0)
        return step, self.scores.addcmul(self.change, step), torch.where(no_higher, reached, objective)


def _as_linear(theta: Tensor) -> Linear:
    return Linear(theta[:, :-1], theta[:, -1:])
