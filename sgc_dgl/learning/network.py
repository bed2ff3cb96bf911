"""A narrow residual network. Each round mixes a node's state with its neighbours', and with no graph it is an MLP.

    H = X W_in + Y W_labels + b
    H = H + relu(H W_0 + hop_1(H) W_1 + ... + b)        for each round
    scores = H W_out + b

It has no normalising layer, so a node's scores depend only on the nodes near it. The weights are plain tensors, drawn
from a generator of its own, so that fitting leaves torch's global random state alone.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

Hop = Callable[[Tensor], Tensor]
_SPARE_MASK = 2**16


class Dropout:
    """Dropout that cuts each mask from one long random one. On a CPU, drawing anew would take half of a step."""

    def __init__(self, rate: float, generator: torch.Generator) -> None:
        self.rate, self.generator = rate, generator
        self._mask = torch.empty(0)

    def __call__(self, values: Tensor) -> Tensor:
        if not self.rate:
            return values
        count = values.numel()
        if len(self._mask) < count + _SPARE_MASK:
            is_kept = torch.rand(count + _SPARE_MASK, generator=self.generator) >= self.rate
            self._mask = is_kept.to(values).div_(1 - self.rate)
        start = int(torch.randint(_SPARE_MASK, (), generator=self.generator))
        return values * self._mask[start : start + count].view(values.shape)


class Network(NamedTuple):
    entry: Tensor  # (F, H)
    label_entry: Tensor  # (L, H)
    entry_bias: Tensor  # (H,)
    rounds: Tensor  # (R, 1 + hops, H, H)
    round_biases: Tensor  # (R, H)
    exit: Tensor  # (H, C)
    exit_bias: Tensor  # (C,)

    @classmethod
    def random(
        cls, generator: torch.Generator, *, inputs: int, labels: int, hidden: int, rounds: int, hops: int, outputs: int
    ) -> "Network":
        def uniform(*shape: int, bound: float) -> Tensor:
            return torch.empty(shape, dtype=torch.float32).uniform_(-bound, bound, generator=generator)

        return cls(
            entry=uniform(inputs, hidden, bound=inputs**-0.5),
            label_entry=uniform(labels, hidden, bound=0.85),
            entry_bias=uniform(hidden, bound=inputs**-0.5),
            rounds=uniform(rounds, 1 + hops, hidden, hidden, bound=hidden**-0.5),
            round_biases=uniform(rounds, hidden, bound=hidden**-0.5),
            exit=uniform(hidden, outputs, bound=hidden**-0.5),
            exit_bias=uniform(outputs, bound=0),
        )

    def copy(self, device: torch.device) -> "Network":
        return Network(*(weight.detach().to(device, copy=True) for weight in self))

    def forward(
        self,
        rows: Tensor,
        hops: Sequence[Hop] = (),
        *,
        labels: Tensor | None = None,
        nodes: Tensor | None = None,
        dropout: Dropout | None = None,
    ) -> Tensor:
        """The (C, n) scores of `nodes`, or of all. `labels` is (N, L), with zeros where none is shown."""
        state = torch.addmm(self.entry_bias, rows, self.entry)
        if labels is not None:
            state.addmm_(labels, self.label_entry)
        for (own_weight, *hop_weights), bias in zip(self.rounds, self.round_biases, strict=True):
            update = torch.addmm(bias, state, own_weight)
            for hop, weight in zip(hops, hop_weights, strict=True):
                update.addmm_(hop(state), weight)
            update.relu_()
            state = state + (update if dropout is None else dropout(update))
        if nodes is not None:
            state = state.index_select(0, nodes)
        return torch.addmm(self.exit_bias[:, None], self.exit.T, state.T)

    def sensitivity(self, rows: Tensor, hops: Sequence[Hop], generator: torch.Generator) -> Tensor:
        """(F,) about the variance of the scores that each column causes, from the gradient of a random sum of them."""
        with torch.enable_grad():
            inputs = rows.clone().requires_grad_()
            scores = self.forward(inputs, hops)
            probe = torch.randn(scores.shape, generator=generator).to(scores)
            (gradient,) = torch.autograd.grad(scores, inputs, probe)
        return gradient.square().sum(0) * rows.var(0, correction=0)
