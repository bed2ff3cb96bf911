"""A narrow residual network. Each layer mixes a node's state with its neighbours', and with no graph it is an MLP.

    H = X W_in + Y W_labels + b
    H = H + relu(H W_0 + hop_1(H) W_1 + ... + b)        for each layer
    logits = H W_out + b

It has no normalising layer, so a node's logits depend only on the nodes near it. The weights are plain tensors, drawn
from a generator of its own, so that fitting leaves torch's global random state alone.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from sgc_dgl.propagation.projection import project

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


@dataclass(frozen=True)
class Network:
    entry: Tensor  # (F, H)
    label_entry: Tensor  # (L, H)
    entry_bias: Tensor  # (H,)
    layers: Tensor  # (layers, 1 + hops, H, H)
    layer_biases: Tensor  # (layers, H)
    exit: Tensor  # (H, C)
    exit_bias: Tensor  # (C,)

    @classmethod
    def random(
        cls, generator: torch.Generator, *, inputs: int, labels: int, hidden: int, layers: int, hops: int, outputs: int
    ) -> "Network":
        def uniform(*shape: int, bound: float) -> Tensor:
            return torch.empty(shape, dtype=torch.float32).uniform_(-bound, bound, generator=generator)

        return cls(
            entry=uniform(inputs, hidden, bound=inputs**-0.5),
            label_entry=uniform(labels, hidden, bound=0.85),
            entry_bias=uniform(hidden, bound=inputs**-0.5),
            layers=uniform(layers, 1 + hops, hidden, hidden, bound=hidden**-0.5),
            layer_biases=uniform(layers, hidden, bound=hidden**-0.5),
            exit=uniform(hidden, outputs, bound=hidden**-0.5),
            exit_bias=uniform(outputs, bound=0),
        )

    def copy(self, device: torch.device) -> "Network":
        return Network(*(weight.detach().to(device, copy=True) for weight in vars(self).values()))

    def forward(
        self,
        rows: Tensor,
        hops: Sequence[Hop] = (),
        *,
        labels: Tensor | None = None,
        nodes: Tensor | None = None,
        dropout: Dropout | None = None,
    ) -> Tensor:
        """The (C, n) logits of `nodes`, or of all. `labels` is (N, L), with zeros where none is shown."""
        state = project(rows, self.entry.T, self.entry_bias)
        if labels is not None:
            state += project(labels, self.label_entry.T)
        for (own_weight, *hop_weights), bias in zip(self.layers, self.layer_biases, strict=True):
            update = project(state, own_weight.T, bias)
            for hop, weight in zip(hops, hop_weights, strict=True):
                update += project(hop(state), weight.T)
            update.relu_()
            state = state + (update if dropout is None else dropout(update))
        if nodes is not None:
            state = state.index_select(0, nodes)
        return torch.addmm(self.exit_bias[:, None], self.exit.T, state.T)
