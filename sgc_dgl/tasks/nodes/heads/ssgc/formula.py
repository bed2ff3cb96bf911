"""What a search chooses, and the formula that it ends with.

    H = SSGC(k, alpha) applied to the scaled, centred features
    logits = H W^T / |H V| + b          with rows normalised; V holds the features' principal components
    logits = H W^T + b                  otherwise

Both products are taken before the filter, so a prediction never propagates the features at their full width.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral, Real
from typing import NamedTuple

import torch
from torch import Tensor

from sgc_dgl import filters
from sgc_dgl.graph import Operator
from sgc_dgl.learning.scaling import SCALINGS, Scaled, Scaling
from sgc_dgl.learning.solver import Linear
from sgc_dgl.propagation import propagate
from sgc_dgl.tasks.nodes.graph import columns_at_once

MAX_ROUNDS = 100


@dataclass(frozen=True)
class Settings:
    """One point of the search. The defaults are where it starts."""

    scaling: str = "tfidf"
    k: int = 4
    alpha: float = 0.1
    l2: float = 1e-3
    normalize: bool = True  # Give the propagated rows length 1.
    reduce: bool = True  # Use only the features' principal components.
    self_training: int = 0  # Rounds of learning from the model's own confident predictions.
    directed: bool = False  # Let features flow only from source to destination.

    def __post_init__(self) -> None:
        filters.check_hops(self.k)
        filters.check_alpha(self.alpha)
        if self.scaling not in SCALINGS:
            raise ValueError(f"scaling must be one of {', '.join(SCALINGS)}, but is {self.scaling!r}.")
        if not (isinstance(self.l2, Real) and 0 < self.l2 < math.inf):
            raise ValueError(f"l2 must be a positive number, but is {self.l2!r}.")
        if not (isinstance(self.self_training, Integral) and 0 <= self.self_training <= MAX_ROUNDS):
            raise ValueError(f"self_training must be 0 to {MAX_ROUNDS} rounds, but is {self.self_training!r}.")
        for name in ("normalize", "reduce", "directed"):
            if getattr(self, name) not in (True, False):
                raise TypeError(f"{name} must be True or False, but is {getattr(self, name)!r}.")

    @property
    def hop_weights(self) -> tuple[float, ...]:
        return filters.ssgc(self.k, self.alpha)


class Formula(NamedTuple):
    settings: Settings
    scaling: Scaling
    linear: Linear
    components: Tensor  # V: (F, d)

    def logits(self, operator: Operator, features: Scaled) -> Tensor:
        """The (C, N) logits of every node."""
        logits = torch.cat([rows.T for rows in self._filtered(operator, features, self.linear.weight.T)])
        if self.settings.normalize:
            lengths = [rows.norm(dim=1) for rows in self._filtered(operator, features, self.components)]
            logits *= inverse_lengths(torch.stack(lengths, 1))
        return logits.add_(self.linear.bias.to(features.device))

    def embed(self, operator: Operator, features: Scaled) -> Tensor:
        """`H V`, with rows of about length 1."""
        rows = torch.cat(list(self._filtered(operator, features, self.components)), 1)
        return rows.mul_(inverse_lengths(rows)[:, None]) if self.settings.normalize else rows

    def _filtered(self, operator: Operator, features: Scaled, right: Tensor) -> Iterator[Tensor]:
        """`H @ right`, some columns at a time."""
        for part in right.to(features.device).split(columns_at_once(operator.num_nodes), 1):
            product = features.times(part)
            yield propagate(operator, product, self.settings.hop_weights) if part.numel() else product


def inverse_lengths(rows: Tensor) -> Tensor:
    return 1 / rows.norm(dim=1).clamp_min(1e-12)
