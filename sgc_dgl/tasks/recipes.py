"""The authors' fixed recipes: propagate once, then train a linear model on the training rows."""

from typing import NamedTuple

import torch
from torch import Tensor

from sgc_dgl.graph import Graph, Nodes, node_ids
from sgc_dgl.nn import SGC, SSGC
from sgc_dgl.progress import progress_bar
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
    ids = node_ids(train, len(feat), "train").to(feat.device)
    deviation, mean = torch.std_mean(feat[ids], dim=0)
    return (feat - mean).div_(torch.where(deviation > 0, deviation, 1))


def fit_adam(model: SGC | SSGC, graph: Graph, feat: Tensor, labels: Tensor, train: Nodes, recipe: Recipe) -> None:
    """The recipe for the citation graphs: full-batch Adam."""
    ids = node_ids(train, len(feat), "train").to(labels.device)
    rows = model.propagate(graph, feat, nodes=ids)
    fit_head(
        model, rows, labels[ids], batch_size=len(ids), lr=0.2, weight_decay=recipe.weight_decay, epochs=recipe.epochs
    )


def fit_lbfgs(model: SGC | SSGC, graph: Graph, feat: Tensor, labels: Tensor, iterations: int = 40) -> None:
    """The recipe for Reddit: L-BFGS on every node of `graph`, with no weight decay.

    The authors take two steps of 20 iterations each. We add a line search, so that a step cannot overshoot.
    """
    rows = model.propagate(graph, feat).detach()
    optimizer = torch.optim.LBFGS(model.parameters(), max_iter=iterations, line_search_fn="strong_wolfe")

    def evaluate() -> Tensor:
        optimizer.zero_grad()
        loss = torch.nn.functional.nll_loss(model.head(rows), labels)
        loss.backward()
        bar.update()
        return loss

    model.eval()  # The line search needs the same loss twice, so there is no dropout.
    with progress_bar("Training", unit=" passes") as bar:
        optimizer.step(evaluate)
    optimizer.zero_grad()


def induced_subgraph(edges: Tensor, keep: Tensor) -> Tensor:
    """The (2, E) edges between the nodes of the mask `keep`, with those nodes numbered from 0 in their order."""
    if keep.dtype not in (torch.bool, torch.uint8):
        raise TypeError(f"keep must be a boolean mask with an entry for each node, but its dtype is {keep.dtype}.")
    sources, targets = edges
    inside = (keep[sources] & keep[targets]).nonzero()[:, 0]
    new_ids = keep.cumsum(0) - 1
    return torch.stack([new_ids[sources[inside]], new_ids[targets[inside]]])


@torch.no_grad()
def accuracy(model: SGC | SSGC, graph: Graph, feat: Tensor, labels: Tensor, nodes: Nodes) -> float:
    """The share of `nodes` that `model` gets right. With one class a node, this is also the micro-F1."""
    ids = node_ids(nodes, len(feat))
    predictions = model(graph, feat, nodes=ids).argmax(1)
    is_right = predictions.cpu() == labels.cpu()[ids.cpu()]
    return is_right.double().mean().item()
