"""One linear support vector machine for each class against the rest, on features H known only by their products.

    minimise   mean_i max(0, 1 - y_i (h_i w + b))^2  +  l2 |w|^2

On text this loss is a point or so more accurate than the logistic one. The method is conjugate gradients. Scores are
linear in w, so the line search needs no pass over the features, and a step costs one product each way.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

TOLERANCE = 1e-3  # Stop once two steps in a row each lower the loss by less than this share.
MAX_STEPS = 200
NEWTON_STEPS = 3
BIAS_COLUMN = 0.1  # The bias is the weight of a constant column, which converges best at this share of a row's length.


class Features(NamedTuple):
    times: Callable[[Tensor], Tensor]  # W (F, C) -> H W (n, C)
    transposed_times: Callable[[Tensor], Tensor]  # G (n, C) -> H^T G (F, C)
    width: int  # F
    variance: float  # about the mean square distance of a row from the mean row


def fit_svm(features: Features, signs: Tensor, l2: float, tick: Callable[[], object]) -> tuple[Tensor, Tensor]:
    """Return the (F, C) weights and the (C,) bias for (n, C) `signs` of 1 and -1. `tick` is called at each step."""
    column = BIAS_COLUMN * features.variance**0.5
    penalty = signs.new_full((features.width + 1, 1), len(signs) * l2)
    theta = signs.new_zeros(features.width + 1, signs.shape[1])  # The last row is the bias of the centred features.
    penalty[-1], theta[-1] = 0, signs.mean(0) / column
    slack = 1 - signs * signs.mean(0)  # how far each example falls short of its margin
    direction = last_gradient = torch.zeros_like(theta)
    last_length = last_loss = signs.new_tensor(torch.inf)
    shift, small_steps = torch.zeros_like(signs[0]), 0
    for _ in range(MAX_STEPS):
        tick()
        errors, shrinking = slack.relu().mul_(signs), penalty * theta
        loss = errors.square().sum() + _dots(shrinking, theta).sum()
        small_steps = small_steps + 1 if last_loss - loss <= TOLERANCE * loss else 0
        if small_steps == 2:
            break
        pull = torch.cat([features.transposed_times(errors - errors.mean(0)), column * errors.sum(0, keepdim=True)])
        gradient = shrinking - pull
        length = _dots(gradient, gradient)
        keep = ((length - _dots(gradient, last_gradient)) / last_length).relu_()  # Polak-Ribiere
        direction = direction * keep - gradient
        last_gradient, last_length, last_loss = gradient, length + 1e-30, loss

        change = features.times(direction[:-1])
        centre = change.mean(0)
        gain = change.add_(column * direction[-1] - centre).mul_(signs)
        step = _line_search(slack, gain, _dots(direction, shrinking), _dots(direction, penalty * direction))
        theta.addcmul_(direction, step)
        slack.addcmul_(gain, step, value=-1)
        shift += step * centre
    return theta[:-1], column * theta[-1] - shift


def _line_search(slack: Tensor, gain: Tensor, slope: Tensor, bend: Tensor) -> Tensor:
    """For each class, about the t that minimises `|relu(slack - t gain)|^2 + 2 slope t + bend t^2`."""
    step = best = torch.zeros_like(slope)
    lowest, squares = torch.full_like(slope, torch.inf), gain.square()
    for attempt in range(NEWTON_STEPS):
        errors = slack.addcmul(gain, step, value=-1).relu_()
        # Newton's method can overshoot at a kink. A first step with the curvature of all examples cannot.
        curvature = _dots(errors.sign(), squares) if attempt else squares.sum(0)
        trial = step + (_dots(errors, gain) - slope - bend * step) / (curvature + bend + 1e-30)
        value = slack.addcmul(gain, trial, value=-1).relu_().square_().sum(0) + (2 * slope + bend * trial) * trial
        best, lowest, step = torch.where(value < lowest, trial, best), torch.fmin(value, lowest), trial
    return best


def _dots(left: Tensor, right: Tensor) -> Tensor:
    return (left * right).sum(0)
