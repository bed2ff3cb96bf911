"""The features that each setting gives, with the work shared between settings.

Most settings are tried in the features' principal components, where hops are cheap. Those are propagated once a
scaling, and every k and alpha is a mix of the same hops. At full width, sparse features are never propagated at all:
the solver filters their product with the weights.
"""

from collections.abc import Callable, Collection
from functools import partial

import torch
from torch import Tensor

from sgc_dgl import filters
from sgc_dgl.graph import Operator
from sgc_dgl.learning.scaling import Scaled
from sgc_dgl.learning.solver import Design, Linear
from sgc_dgl.learning.svd import smoothed_svd
from sgc_dgl.propagation import propagate
from sgc_dgl.propagation.autograd import ONE_HOP
from sgc_dgl.tasks.nodes.heads.ssgc.formula import Formula, Settings, inverse_lengths

COMPONENTS = 128
SMOOTHING_HOPS = 2


class Space:
    """The features under one scaling. Hops are kept for the `watched` nodes, at the depths in `ks`.

    `features` is a function, so that the spaces of all scalings need not each hold a copy of the features.
    """

    def __init__(
        self, operator: Operator, features: Callable[[], Scaled], watched: Tensor, ks: Collection[int], seed: int
    ) -> None:
        self.operator, self.features = operator, features
        smoothing = filters.sgc(min(max(ks), SMOOTHING_HOPS))
        self.components, reduced = smoothed_svd(operator, features(), smoothing, COMPONENTS, seed=seed)
        self._watched, self._ks = watched, ks
        self._slots = watched.new_full((operator.num_nodes,), -1)
        self._slots[watched] = torch.arange(len(watched), device=watched.device)
        self._hop: Tensor | None = None
        self._depth = 0
        self._own = reduced.index_select(0, watched)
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
        if not settings.k:
            return _own_design(features.take(nodes), factors)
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

        return Design(forward, backward, partial(_energy, features))

    def widen(self, settings: Settings, linear: Linear) -> Linear:
        """Express what was fitted on `design(settings)` in the features' own columns."""
        return linear._replace(weight=linear.weight @ self.components.T) if settings.reduce else linear

    def formula(self, settings: Settings, linear: Linear) -> Formula:
        """The formula that gives any node the logits that `linear` gives on `design(settings)`."""
        (weight, bias), scaling = self.widen(settings, linear), self.features().scaling
        factor = 1.0 if settings.normalize else self._common_factor(settings)
        return Formula(settings, scaling, Linear(weight * factor, bias), self.components * factor)

    def _reduced(self) -> Tensor:
        return self.features().times(self.components)

    def _reduced_rows(self, settings: Settings, nodes: Tensor) -> Tensor:
        slots = self._slots[nodes]
        if bool((slots < 0).any()):
            return propagate(self.operator, self._reduced(), settings.hop_weights, nodes=nodes)
        return self._hop_mean(settings.k).index_select(0, slots).lerp_(self._own.index_select(0, slots), settings.alpha)

    def _common_factor(self, settings: Settings) -> Tensor:
        """What gives rows a mean square length of 1, so that one l2 suits every scaling and filter."""
        if settings.hop_weights not in self._factors:
            rows = self._hop_mean(settings.k).lerp(self._own, settings.alpha)
            self._factors[settings.hop_weights] = len(rows) ** 0.5 * inverse_lengths(rows.view(1, -1))
        return self._factors[settings.hop_weights]

    def _hop_mean(self, k: int) -> Tensor:
        """`(S Z + ... + S^k Z) / k` on the watched nodes, going on from the deepest hop so far."""
        while k not in self._hop_means:
            self._hop = propagate(self.operator, self._reduced() if self._hop is None else self._hop, ONE_HOP)
            self._depth += 1
            self._hop_sum += self._hop.index_select(0, self._watched)
            if self._depth in self._ks:
                self._hop_means[self._depth] = self._hop_sum / self._depth
        return self._hop_means[k]


def _own_design(rows: Scaled, factors: Tensor) -> Design:
    """With no hops, only the nodes' own rows are multiplied."""
    return Design(
        forward=lambda weight: rows.times(weight.T).T.contiguous().mul_(factors),
        backward=lambda gradient: rows.transposed_times((gradient * factors).T).T,
        energy=partial(_energy, rows),
    )


def _energy(features: Scaled) -> Tensor:
    """About the mean square of each column, once rows have length 1."""
    return features.variance / features.variance.sum().clamp_min(1e-30)
