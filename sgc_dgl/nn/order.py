"""`S (X W) = (S X) W`, so a layer takes the order that costs less."""

import torch
from torch import nn

from sgc_dgl.graph import Route
from sgc_dgl.graph.route import hop_cost
from sgc_dgl.propagation.call import Call
from sgc_dgl.torch_internals import has_hooks

BACKWARD_START = 6e8  # A GPU moves this many numbers in the time it takes to start the hops from autograd's thread.
MULTIPLY_COST, COPY_COST = 0.25, 4  # Of one multiplication and of copying one number, against gathering one.


def is_plain(fc: nn.Module) -> bool:
    """Hooks, pruning and adapters act when `fc` is called, so only a plain one may be taken apart."""
    return type(fc) is nn.Linear and not (has_hooks(fc) or "forward" in fc.__dict__)


def projects_first(fc: nn.Linear, call: Call, route: Route, k: int, flows_back: bool) -> bool:
    """Whether to apply W before the hops. `flows_back` says that they have a backward pass in either order."""
    feat, wide, narrow = call.feat.example, fc.in_features, fc.out_features
    if feat.layout != torch.strided and narrow <= wide:
        return True  # The features stay sparse.
    if wide == narrow and not route.chain:
        return False
    trains = flows_back or (torch.is_grad_enabled() and fc.weight.requires_grad)
    nodes, edges = call.operator.num_nodes, call.operator.num_edges
    entries = (k - len(route.chain)) * (edges + nodes) + sum(matrix.pattern.nnz for matrix in route.chain)
    # Where only W needs a gradient, the hops run backwards too if they come after it, and not at all otherwise.
    first: float = entries * hop_cost(narrow) * (2 if trains else 1)
    last = entries * hop_cost(wide) * (2 if flows_back else 1)
    if feat.is_cuda and trains and not flows_back:
        first += BACKWARD_START
    if route.chain:  # It has fewer outputs than inputs, and hops at full width must copy those first.
        inputs, outputs = nodes if route.whole else route.chain[0].pattern.shape[1], route.chain[-1].pattern.size
        first += (inputs - outputs) * wide * max(narrow, 8) * MULTIPLY_COST * (2 if trains else 1)
        last += inputs * wide * COPY_COST
    return first < last or (first == last and narrow < wide)
