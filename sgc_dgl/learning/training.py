"""The one training loop of a `Network`, tuned to get far in few steps.

The layers' square matrices take orthogonalised steps (Muon: Jordan et al., 2024), and the other weights Adam's.
torch has had Muon only since 2.9, and there it takes one matrix at a time.
"""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from sgc_dgl.learning.folds import Labels
from sgc_dgl.learning.network import Network

ADAM_RATE, MUON_RATE = 0.01, 0.03
MOMENTUM = 0.9
WEIGHT_DECAY = 0.1
WARM_UP = 15  # The steps over which the learning rates rise from 0,
COOL_DOWN = 0.7  # and the share of all steps over which they fall to it.


class Trainer:
    """`n_steps` steps on a copy of `start`, at `pace` times the usual rates. `n_steps` may be changed on the way."""

    def __init__(self, start: Network, device: torch.device, n_steps: int, pace: float = 1.0) -> None:
        self.n_steps, self.pace, self.steps_taken = n_steps, pace, 0
        self._network = start.copy(device)
        self._weights = [weight.requires_grad_() for weight in vars(self._network).values()]
        self._others = [weight for weight in self._weights if weight is not self._network.layers]
        self._means = [torch.zeros_like(weight) for weight in self._others]
        self._mean_squares = [torch.zeros_like(weight) for weight in self._others]
        self._counts = [torch.zeros(()) for _ in self._others]
        self._momentum = torch.zeros_like(self._network.layers)

    def run(self, forward: Callable[[Network], tuple[Tensor, Labels]], checkpoint_every: int) -> Iterator[Network]:
        """Train, and yield copies of the network. `forward` gives the logits of the next batch, and its labels."""
        while self.steps_taken < self.n_steps:
            with torch.enable_grad():
                logits, labels = forward(self._network)
            logits.backward(labels.loss().derivatives(logits.detach()).gradient)

            rising = (self.steps_taken + 1) / min(WARM_UP, self.n_steps / 5)
            falling = (self.n_steps - self.steps_taken) / (COOL_DOWN * self.n_steps)
            pace = self.pace * min(rising, 1, falling)
            self._adam_step(pace * ADAM_RATE)
            self._muon_step(pace * MUON_RATE)
            for weight in self._weights:
                weight.grad = None
            self.steps_taken += 1
            if self.steps_taken % checkpoint_every == 0:
                yield self._network.copy(logits.device)

    @torch.no_grad()
    def _adam_step(self, rate: float) -> None:
        """torch's functional form, since its optimiser classes import the whole compiler."""
        gradients = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in self._others]
        adamw(
            params=self._others,
            grads=gradients,
            exp_avgs=self._means,
            exp_avg_sqs=self._mean_squares,
            max_exp_avg_sqs=[],
            state_steps=self._counts,
            amsgrad=False,
            beta1=MOMENTUM,
            beta2=0.99,
            lr=rate,
            weight_decay=WEIGHT_DECAY,
            eps=1e-8,
            maximize=False,
        )

    @torch.no_grad()
    def _muon_step(self, rate: float) -> None:
        layers = self._network.layers
        assert layers.grad is not None
        self._momentum.lerp_(layers.grad, 1 - MOMENTUM)
        direction = _orthogonalised(layers.grad.lerp(self._momentum, MOMENTUM))
        layers.mul_(1 - rate * WEIGHT_DECAY).sub_(direction, alpha=rate)


def _orthogonalised(matrices: Tensor) -> Tensor:
    """Bring the singular values of each matrix near 1, by Newton-Schulz steps with Muon's coefficients."""
    matrices = matrices / (matrices.norm(dim=(-2, -1), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = 3.4445 * matrices + (2.0315 * gram @ gram - 4.775 * gram) @ matrices
    return matrices
