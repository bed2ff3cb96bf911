"""`S (X W) = (S X) W`, and `S X` can be kept, so a layer has three ways to its result. This is what each one costs.

The unit is the time to gather one number. The product of the result's own rows with W is in all three, and is left out.
Nothing here is measured in the run, so the same calls always take the same ways. Costs are integers, or torch 2.4
would compile anew for each number of edges.
"""

from dataclasses import dataclass

import torch
from torch import nn

from sgc_dgl.graph import Route
from sgc_dgl.graph.route import hop_cost
from sgc_dgl.propagation.call import Call
from sgc_dgl.torch_internals import is_traced

BACKWARD_START = 6 * 10**8  # A GPU moves this many numbers while the hops start from autograd's thread.
MULTIPLICATIONS = 4  # In the time of one unit.
COPY_COST, FINGERPRINT_COST = 4, 3  # Of each number.
CROWDING_COST = 2  # Of each kept number that is read: it and the features push each other out of the processor's cache.
WEIGHTING_COST = 50  # Of normalising one edge's weight.


@dataclass
class Costs:
    """The costs of one call. Where a method is given no route, it is that of all nodes."""

    call: Call
    fc: nn.Linear
    k: int
    flows_back: bool  # Whether the hops have a backward pass on either side of W.

    def projects_first(self, route: Route) -> bool:
        """Whether to apply W before the hops."""
        wide, narrow = self.fc.in_features, self.fc.out_features
        if self.call.feat.example.layout != torch.strided and narrow <= wide:
            return True  # The features stay sparse.
        if wide <= narrow and not route.chain:
            return False
        first, last = self.projecting_first(route), self.projecting_last(route)
        return first < last or (first == last and narrow < wide)

    def projecting_first(self, route: Route | None = None) -> int:
        """The hops at the output's width, and the product of the rows that only they read."""
        trains = self.flows_back or (torch.is_grad_enabled() and self.fc.weight.requires_grad)
        cost = self._entries(route) * hop_cost(self.fc.out_features)
        cost += (self._inputs(route) - self._outputs(route)) * self.fc.in_features * self._product_cost
        # Where only W needs a gradient, the hops run backwards too if they come after it, and not at all otherwise.
        starts_backward = self.call.feat.example.is_cuda and trains and not self.flows_back
        return cost * (2 if trains else 1) + (BACKWARD_START if starts_backward else 0)

    def projecting_last(self, route: Route | None = None) -> int:
        """The hops at the input's width. Those of a chain must copy their rows first."""
        cost = self._entries(route) * hop_cost(self.fc.in_features) * (2 if self.flows_back else 1)
        copied = self._inputs(route) if route is not None and route.chain else 0
        return cost + copied * self.fc.in_features * COPY_COST

    def lookup(self) -> int:
        """The fingerprint, reading a second array, and multiplying zeros that sparse or typed features leave out."""
        parts = self.call.feat.parts.values()
        stored = sum(part.shape[0] * part.shape[-1] for part in parts if part.layout == torch.strided)
        zeros = max(0, self.call.operator.num_nodes * self.fc.in_features - stored)
        read = self._outputs(None) * self.fc.in_features
        return stored * FINGERPRINT_COST + read * CROWDING_COST + zeros * self._product_cost

    def weighting(self) -> int:
        """Normalising the weights that came with the call."""
        return self.call.operator.num_edges * WEIGHTING_COST

    @property
    def _product_cost(self) -> int:
        """Of one input number. With few outputs, that is the time to read it."""
        return max(self.fc.out_features, 8) // MULTIPLICATIONS

    def _entries(self, route: Route | None) -> int:
        chain, operator = () if route is None else route.chain, self.call.operator
        whole_hops = (self.k - len(chain)) * (operator.num_edges + operator.num_nodes)
        return whole_hops + sum(matrix.pattern.nnz for matrix in chain)

    def _inputs(self, route: Route | None) -> int:
        if route is not None and route.chain and route.whole is None:
            return route.chain[0].pattern.shape[1]
        return self.call.operator.num_nodes

    def _outputs(self, route: Route | None) -> int:
        if route is not None and route.chain:
            return route.chain[-1].pattern.size
        if self.call.nodes is None or is_traced():  # A tracer may not know how many nodes a mask holds.
            return self.call.operator.num_nodes
        return len(self.call.nodes)
