"""The features that each setting gives, with the work shared between settings.

Most settings are tried in the features' leading principal directions, where hops are cheap. Those are propagated once
a scaling, and every k and alpha is a mix of the same hops. The full width is tried only where it may pay, and sparse
features are then never propagated at all: the solver filters their product with the weights.
"""

from collections.abc import Collection
from functools import lru_cache

import torch
from torch import Tensor

from sgc_dgl.graph import Operator
from sgc_dgl.propagation import propagate
from sgc_dgl.tasks.linear import Design, Linear
from sgc_dgl.tasks.matrix import Matrix
from sgc_dgl.tasks.node_classifier.model import Model, Settings, inverse_lengths
from sgc_dgl.tasks.scaling import Scaled, Scaling

DIRECTIONS = 128
POWER_STEPS = 2
SMOOTH = 0


class Space:
    """The features under one scaling. Hops are kept for the `watched` nodes, at the depths in `ks`."""

    def __init__(self, operator: Operator, matrix: Matrix, name: str, watched: Tensor, ks: Collection[int], seed: int):
        self.operator = operator
        self.scaling = Scaling.fit(name, matrix)
        self.features = Scaled(matrix, self.scaling, watched.device)
        self.directions, self._reduced = principal_directions(self.features, matrix.shape[1], seed, operator)
        self._watched, self._ks = watched, ks
        self._slots = watched.new_full((operator.num_nodes,), -1)
        self._slots[watched] = torch.arange(len(watched), device=watched.device)
        self._hop, self._depth = self._reduced, 0
        self._own = self._reduced[watched]
        self._hop_sum = torch.zeros_like(self._own)
        self._hop_means = {0: self._own}
        self._dense_rows = lru_cache(1)(lambda hop_weights: propagate(operator, self.features.dense, hop_weights))

    def design(self, settings: Settings, nodes: Tensor) -> Design:
        """The rows that `settings` gives to `nodes`, for the solver."""
        rows = self._reduced_rows(settings, nodes)
        factors = inverse_lengths(rows) if settings.normalize else self._common_factor(settings).expand(len(nodes))
        if settings.reduce:
            return Design.dense(rows.mul_(factors[:, None]))
        if self.features.dense is not None:
            return Design.dense(self._dense_rows(settings.hop_weights)[nodes].mul_(factors[:, None]))

        def forward(weight: Tensor) -> Tensor:
            logits = propagate(self.operator, self.features.times(weight.T), settings.hop_weights)
            return logits[nodes].T.contiguous() * factors

        def backward(gradient: Tensor) -> Tensor:
            spread = gradient.new_zeros(self.operator.num_nodes, len(gradient))
            spread[nodes] = (gradient * factors).T
            return self.features.transposed_times(propagate(self.operator.T, spread, settings.hop_weights)).T

        variance = self.features.variance
        return Design(forward, backward, variance / variance.sum().clamp_min(1e-30))

    def widen(self, settings: Settings, linear: Linear) -> Linear:
        """Express what was fitted on `design(settings)` in the features' own columns."""
        return linear._replace(weight=linear.weight @ self.directions.T) if settings.reduce else linear

    def model(self, settings: Settings, linear: Linear) -> Model:
        """The formula that gives any node the logits that `linear` gives on `design(settings)`."""
        weight, bias = self.widen(settings, linear)
        if settings.normalize:
            return Model(settings, self.scaling, Linear(weight, bias), self.directions)
        return Model(
            settings, self.scaling, Linear(weight * self._common_factor(settings), bias), self.directions[:, :0]
        )

    def _reduced_rows(self, settings: Settings, nodes: Tensor) -> Tensor:
        slots = self._slots[nodes]
        if bool((slots < 0).any()):
            return propagate(self.operator, self._reduced, settings.hop_weights, nodes=nodes)
        return self._hop_mean(settings.k).index_select(0, slots).lerp_(self._own.index_select(0, slots), settings.alpha)

    def _common_factor(self, settings: Settings) -> Tensor:
        """What gives rows a mean square length of 1, so that one l2 suits every scaling and filter."""
        rows = self._hop_mean(settings.k).lerp(self._own, settings.alpha)
        return len(rows) ** 0.5 * inverse_lengths(rows.view(1, -1))

    def _hop_mean(self, k: int) -> Tensor:
        """`(S Z + ... + S^k Z) / k` on the watched nodes, going on from the deepest hop so far."""
        while self._depth < k:
            self._hop, self._depth = propagate(self.operator, self._hop, (0, 1)), self._depth + 1
            self._hop_sum += self._hop.index_select(0, self._watched)
            if self._depth in self._ks:
                self._hop_means[self._depth] = self._hop_sum / self._depth
        return self._hop_means[k]


def principal_directions(features: Scaled, width: int, seed: int, op) -> tuple[Tensor, Tensor]:
    """Find the leading directions V by subspace iteration (Halko et al., 2011), and return V and `X V`."""
    if width <= DIRECTIONS:
        directions = torch.eye(width, device=features.device)
    else:
        directions = torch.randn(width, DIRECTIONS, generator=torch.Generator().manual_seed(seed)).to(features.device)
        for _ in range(POWER_STEPS):
            z = features.times(directions)
            if SMOOTH:
                z = propagate(op, z, (0,) * SMOOTH + (1,))
            directions = torch.linalg.qr(features.transposed_times(z)).Q
    reduced = features.times(directions)
    rotation = torch.linalg.eigh(
        (reduced.T @ reduced).double()
    ).eigenvectors.float()  # Uncorrelated columns solve fast.
    return directions @ rotation, reduced @ rotation
