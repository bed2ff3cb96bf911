"""The features that each setting gives, with the work shared between settings.

Most settings are tried in the features' leading directions, where hops are cheap. Those are propagated once a
scaling, and every k and alpha is a mix of the same hops. At full width, sparse features are never propagated at all:
the solver filters their product with the weights.
"""

from collections.abc import Callable, Collection

import torch
from torch import Tensor

from sgc_dgl import filters
from sgc_dgl.graph import Operator
from sgc_dgl.learning.linear import Design, Linear
from sgc_dgl.learning.scaling import Scaled
from sgc_dgl.propagation import propagate
from sgc_dgl.tasks.node_classifier.model import Model, Settings, inverse_lengths

DIRECTIONS = 128
SMOOTHING_HOPS = 4


class Space:
    """The features under one scaling. Hops are kept for the `watched` nodes, at the depths in `ks`.

    `features` is a function, so that the spaces of all scalings need not each hold a copy of the features.
    """

    def __init__(
        self, operator: Operator, features: Callable[[], Scaled], watched: Tensor, ks: Collection[int], seed: int
    ) -> None:
        self.operator, self.features = operator, features
        self.directions, self._reduced = leading_directions(operator, features(), min(max(ks), SMOOTHING_HOPS), seed)
        self._watched, self._ks = watched, ks
        self._slots = watched.new_full((operator.num_nodes,), -1)
        self._slots[watched] = torch.arange(len(watched), device=watched.device)
        self._hop, self._depth = self._reduced, 0
        self._own = self._reduced.index_select(0, watched)
        self._hop_sum = torch.zeros_like(self._own)
        self._hop_means = {0: self._own}
        self._factors: dict[tuple[float, ...], Tensor] = {}
        self._filtered: dict[tuple[float, ...], Tensor] = {}

    def design(self, settings: Settings, nodes: Tensor) -> Design:
        """The rows that `settings` gives to `nodes`, for the solver."""
        rows = self._reduced_rows(settings, nodes)
        factors = inverse_lengths(rows) if settings.normalize else self._common_factor(settings).expand(len(nodes))
        if settings.reduce:
            return Design.dense(rows.mul_(factors[:, None]))
        features, hop_weights = self.features(), settings.hop_weights
        if features.dense is not None:
            if hop_weights not in self._filtered:
                self._filtered.clear()
                self._filtered[hop_weights] = propagate(self.operator, features.dense, hop_weights)
            return Design.dense(self._filtered[hop_weights].index_select(0, nodes).mul_(factors[:, None]))

        def forward(weight: Tensor) -> Tensor:
            logits = propagate(self.operator, features.times(weight.T), hop_weights)
            return logits.index_select(0, nodes).T.contiguous().mul_(factors)

        def backward(gradient: Tensor) -> Tensor:
            spread = gradient.new_zeros(self.operator.num_nodes, len(gradient))
            spread.index_copy_(0, nodes, (gradient * factors).T)
            return features.transposed_times(propagate(self.operator.T, spread, hop_weights)).T

        return Design(forward, backward, lambda: features.variance / features.variance.sum().clamp_min(1e-30))

    def widen(self, settings: Settings, linear: Linear) -> Linear:
        """Express what was fitted on `design(settings)` in the features' own columns."""
        return linear._replace(weight=linear.weight @ self.directions.T) if settings.reduce else linear

    def model(self, settings: Settings, linear: Linear) -> Model:
        """The formula that gives any node the logits that `linear` gives on `design(settings)`."""
        (weight, bias), scaling = self.widen(settings, linear), self.features().scaling
        if settings.normalize:
            return Model(settings, scaling, Linear(weight, bias), self.directions)
        return Model(settings, scaling, Linear(weight * self._common_factor(settings), bias), self.directions[:, :0])

    def _reduced_rows(self, settings: Settings, nodes: Tensor) -> Tensor:
        slots = self._slots[nodes]
        if bool((slots < 0).any()):
            return propagate(self.operator, self._reduced, settings.hop_weights, nodes=nodes)
        return self._hop_mean(settings.k).index_select(0, slots).lerp_(self._own.index_select(0, slots), settings.alpha)

    def _common_factor(self, settings: Settings) -> Tensor:
        """What gives rows a mean square length of 1, so that one l2 suits every scaling and filter."""
        if settings.hop_weights not in self._factors:
            rows = self._hop_mean(settings.k).lerp(self._own, settings.alpha)
            self._factors[settings.hop_weights] = len(rows) ** 0.5 * inverse_lengths(rows.view(1, -1))
        return self._factors[settings.hop_weights]

    def _hop_mean(self, k: int) -> Tensor:
        """`(S Z + ... + S^k Z) / k` on the watched nodes, going on from the deepest hop so far."""
        while self._depth < k:
            self._hop, self._depth = propagate(self.operator, self._hop, filters.sgc(1)), self._depth + 1
            self._hop_sum += self._hop.index_select(0, self._watched)
            if self._depth in self._ks:
                self._hop_means[self._depth] = self._hop_sum / self._depth
        return self._hop_means[k]


def leading_directions(operator: Operator, features: Scaled, hops: int, seed: int) -> tuple[Tensor, Tensor]:
    """Return orthonormal directions V and `X V`.

    V spans `X^T S^hops X` times a random matrix (Halko, Martinsson and Tropp, 2011), so it favours the directions in
    which features vary most and neighbours agree. It is turned so that the columns of `X V` are uncorrelated, which
    the solver likes.
    """
    width = len(features.scaling.columns)
    if width <= DIRECTIONS:
        directions = torch.eye(width, dtype=torch.float32, device=features.device)
    else:
        generator = torch.Generator().manual_seed(seed)
        probe = torch.randn(width, DIRECTIONS, dtype=torch.float32, generator=generator).to(features.device)
        smooth = propagate(operator, features.times(probe), filters.sgc(hops))
        directions = torch.linalg.qr(features.transposed_times(smooth)).Q
    reduced = features.times(directions)
    rotation = torch.linalg.eigh((reduced.T @ reduced).double()).eigenvectors.float()
    return directions @ rotation, reduced @ rotation
