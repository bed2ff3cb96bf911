"""What a search chooses, and the formula that it ends with.

    H = SSGC(k, alpha) applied to the scaled, centred features
    logits = H W^T / |H V| + b          with rows normalised; V holds the features' leading principal directions
    logits = H W^T + b                  otherwise

Both products are taken before the filter, so a prediction never propagates the features at their full width.
"""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import NamedTuple

import torch
from numpy.typing import NDArray
from torch import Tensor

from sgc_dgl import filters
from sgc_dgl.graph import Operator
from sgc_dgl.learning.linear import Linear
from sgc_dgl.learning.scaling import SCALINGS, Scaled, Scaling
from sgc_dgl.propagation import propagate

MAX_ROUNDS = 100


@dataclass(frozen=True)
class Settings:
    """One point of the search. The defaults are where it starts."""

    scaling: str = "tfidf"
    k: int = 4
    alpha: float = 0.1
    l2: float = 1e-3
    normalize: bool = True  # Give the propagated rows length 1.
    reduce: bool = True  # Use only the features' leading principal directions.
    self_training: int = 0  # Rounds of learning from the model's own confident predictions.

    def __post_init__(self) -> None:
        filters.check_hops(self.k)
        filters.check_alpha(self.alpha)
        if self.scaling not in SCALINGS:
            raise ValueError(f"scaling must be one of {', '.join(SCALINGS)}, but is {self.scaling!r}.")
        if not (isinstance(self.l2, Real) and 0 < self.l2 < math.inf):
            raise ValueError(f"l2 must be a positive number, but is {self.l2!r}.")
        if not (isinstance(self.self_training, Integral) and 0 <= self.self_training <= MAX_ROUNDS):
            raise ValueError(f"self_training must be 0 to {MAX_ROUNDS} rounds, but is {self.self_training!r}.")
        for name in ("normalize", "reduce"):
            if getattr(self, name) not in (True, False):
                raise TypeError(f"{name} must be True or False, but is {getattr(self, name)!r}.")

    @property
    def hop_weights(self) -> tuple[float, ...]:
        return filters.ssgc(self.k, self.alpha)


class Model(NamedTuple):
    settings: Settings
    scaling: Scaling
    linear: Linear
    directions: Tensor  # V: (F, d), and (F, 0) when rows are not normalised

    def logits(self, operator: Operator, features: Scaled) -> Tensor:
        """The (C, N) logits of every node."""
        weight, bias, directions = (part.to(features.device) for part in (*self.linear, self.directions))
        rows = propagate(operator, features.times(torch.cat([weight.T, directions], 1)), self.settings.hop_weights)
        logits = rows[:, : len(weight)].T
        return (logits * inverse_lengths(rows[:, len(weight) :]) if self.settings.normalize else logits) + bias

    def to_arrays(self) -> dict[str, NDArray]:
        tensors = {**self.linear._asdict(), "directions": self.directions}
        arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
        return {**arrays, "columns": self.scaling.columns, "mean": self.scaling.mean}

    @classmethod
    def from_arrays(cls, settings: Settings, arrays: dict[str, NDArray]) -> "Model":
        weight, bias, directions = (torch.tensor(arrays[name]) for name in ("weight", "bias", "directions"))
        return cls(
            settings, Scaling(settings.scaling, arrays["columns"], arrays["mean"]), Linear(weight, bias), directions
        )


def inverse_lengths(rows: Tensor) -> Tensor:
    return 1 / rows.norm(dim=1).clamp_min(1e-12)
