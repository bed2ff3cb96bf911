"""The authors' fixed recipes: propagate once, then train a linear model on the training rows."""

from typing import NamedTuple

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from sgc_dgl.graph import Graph, Nodes, node_ids
from sgc_dgl.nn import SGC, SSGC
from sgc_dgl.progress import progress_bar
from sgc_dgl.propagation import propagate
from sgc_dgl.tasks.minibatch import fit_head


class Recipe(NamedTuple):
    """The settings of Adam at a rate of 0.2, for row-normalised features and each model's default filter."""

    weight_decay: float
    epochs: int = 100


MODELS: dict[str, type[SGC] | type[SSGC]] = {"sgc": SGC, "ssgc": SSGC}
RECIPES = {
    "cora": {"sgc": Recipe(1.3e-5), "ssgc": Recipe(1e-5)},
    "citeseer": {"sgc": Recipe(2.35e-5, epochs=150), "ssgc": Recipe(1e-4, epochs=150)},
    "pubmed": {"sgc": Recipe(5.87e-5), "ssgc": Recipe(2e-5)},
}


def row_normalize(feat: Tensor) -> Tensor:
    """Scale each row to add up to 1. A row of zeros stays as it is."""
    return feat / feat.abs().sum(1, keepdim=True).clamp_min(1e-12)


def standardize(feat: Tensor, train: Nodes) -> Tensor:
    """Give each column mean 0 and deviation 1 over the training nodes, so that no other node is seen."""
    deviation, mean = torch.std_mean(feat[node_ids(train, len(feat), "train").to(feat.device)], 0)
    return (feat - mean).div_(torch.where(deviation > 0, deviation, 1))


def fit_adam(model: SGC | SSGC, graph: Graph, feat: Tensor, labels: Tensor, train: Nodes, recipe: Recipe) -> None:
    """The recipe for the citation graphs: full-batch Adam."""
    ids = node_ids(train, len(feat), "train").to(labels.device)
    rows = propagate(graph, feat, model.hop_weights, nodes=ids)
    fit_head(model, rows, labels[ids], batch_size=len(ids), lr=0.2, **recipe._asdict())


def fit_lbfgs(model: SGC | SSGC, graph: Graph, feat: Tensor, labels: Tensor, iterations: int = 40) -> None:
    """The recipe for Reddit: L-BFGS on every node of `graph`, with no weight decay.

    The authors take two steps of torch's optimiser, of 20 iterations each. SciPy's has a line search, so it cannot
    overshoot, and does not import torch's compiler.
    """
    from scipy.optimize import minimize
    from threadpoolctl import threadpool_limits

    rows, parameters = propagate(graph, feat, model.hop_weights), list(model.parameters())

    def loss_and_gradient(vector: NDArray) -> tuple[float, NDArray]:
        vector_to_parameters(torch.tensor(vector).to(rows), parameters)
        loss = torch.nn.functional.nll_loss(model.head(rows), labels)
        gradient = torch.cat([part.flatten() for part in torch.autograd.grad(loss, parameters)])
        bar.update()
        return loss.item(), gradient.double().cpu().numpy()

    start = parameters_to_vector(parameters).detach().double().cpu().numpy()
    # SciPy's idle threads would spin on the cores that torch needs.
    with progress_bar("Training", total=iterations) as bar, threadpool_limits(1, "blas"):
        best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"maxiter": iterations})
    vector_to_parameters(torch.tensor(best.x).to(rows), parameters)
    model.eval()


def induced_subgraph(edges: Tensor, keep: Tensor) -> Tensor:
    """The (2, E) edges between the nodes of the mask `keep`, with those nodes numbered from 0 in their order."""
    new_ids = keep.cumsum(0) - 1
    inside = (keep[edges[0]] & keep[edges[1]]).nonzero()[:, 0]
    return torch.stack([new_ids[ends[inside]] for ends in edges])


@torch.no_grad()
def accuracy(model: SGC | SSGC, graph: Graph, feat: Tensor, labels: Tensor, nodes: Tensor) -> float:
    """The share of `nodes` that `model` gets right. With one class a node, this is also the micro-F1."""
    return float((model(graph, feat, nodes=nodes).argmax(1).cpu() == labels[nodes].cpu()).double().mean())
