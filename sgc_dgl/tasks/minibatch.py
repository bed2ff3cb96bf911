"""Training a model's head, linear or MLP, on rows that were propagated beforehand.

The rows may be a tensor, an array or the path of a `.npy` file. A file is memory-mapped and read one batch at a time.
"""

import math
import os
from collections.abc import Callable
from copy import deepcopy
from numbers import Integral
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.optim.adam import adam

from sgc_dgl.graph import Nodes, node_ids
from sgc_dgl.nn import SGC, SSGC
from sgc_dgl.progress import progress_bar
from sgc_dgl.tasks.out_of_core.sources import open_array

Rows = Tensor | NDArray | str | os.PathLike[str]
BATCH_SIZE = 4096


def fit_head(
    model: SGC | SSGC,
    rows: Rows,
    labels: Any,
    train: Nodes | None = None,
    val: Nodes | None = None,
    *,
    epochs: int = 100,
    batch_size: int = BATCH_SIZE,
    lr: float = 0.01,
    weight_decay: float = 0.0,
    progress: bool = True,
) -> float:
    """Train `model.head` with Adam, on the model's device. `torch.manual_seed` fixes the order of the batches.

    Args:
        model: Left in eval mode.
        rows: (N, F) propagated features, of any floating type.
        labels: The class number of each row. Only those of `train` and `val` are read.
        train: A mask or ids of the rows to learn from. By default, all.
        val: Rows to score each epoch on. The model ends with the weights of the best epoch, or else of the last.

    Returns:
        The best validation accuracy, or NaN without `val`.
    """
    source, weight = _open(rows, model), model.layer.fc.weight
    _check_count("epochs", epochs)
    _check_count("batch_size", batch_size)
    if len(labels) != len(source):
        raise ValueError(f"labels must have an entry for each of the {len(source):,} rows, but has {len(labels):,}.")
    train = _ids(train, source, "train")
    train_labels = _labels(labels, train, "train", model)
    if val is not None:
        val = _ids(val, source, "val")
        val_labels = _labels(labels, val, "val", model)

    def read(batch: Tensor) -> tuple[Tensor, Tensor]:
        batch.numpy().sort()  # In the order of the file, which is much faster from a disk.
        return _read(source, train[batch], weight), train_labels[batch].to(weight.device)

    whole = [read(torch.arange(len(train)))] if len(train) <= batch_size else None
    step = _adam(model, lr, weight_decay)
    best_accuracy, best_state = math.nan, None
    for _ in progress_bar("Training", range(epochs), unit=" epochs", show=progress):
        model.train()
        batches = whole or map(read, torch.randperm(len(train)).split(batch_size))
        for features, targets in batches:
            step(loss := torch.nn.functional.nll_loss(model.head(features), targets))
        if not math.isfinite(loss.item()):
            raise ValueError("The loss is not finite. Check rows for NaN and infinite values, or lower lr.")
        if val is not None:
            accuracy = float((predict_head(model, source, val, batch_size=batch_size) == val_labels).double().mean())
            if best_state is None or accuracy > best_accuracy:
                best_accuracy, best_state = accuracy, deepcopy(model.state_dict())
    if best_state is not None:
        model.load_state_dict(best_state)
    model.eval()
    return best_accuracy


@torch.no_grad()
def predict_head(model: SGC | SSGC, rows: Rows, nodes: Nodes | None = None, *, batch_size: int = BATCH_SIZE) -> Tensor:
    """Return the class of each row in `nodes`, or of every row, on the CPU. The model is left in eval mode."""
    source, weight = _open(rows, model), model.layer.fc.weight
    _check_count("batch_size", batch_size)
    model.eval()
    batches = _ids(nodes, source, "nodes").split(batch_size)
    return torch.cat([model.head(_read(source, batch, weight)).max(1).indices.cpu() for batch in batches])


def _adam(model: SGC | SSGC, lr: float, weight_decay: float) -> Callable[[Tensor], None]:
    """A step of `torch.optim.Adam` for a loss. The class would import torch's compiler, which takes a second."""
    parameters = [weight for weight in model.parameters() if weight.requires_grad and weight is not model.hop_weights]
    means, squares = ([torch.zeros_like(weight) for weight in parameters] for _ in range(2))
    counts = [torch.zeros(()) for _ in parameters]
    options: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False, "maximize": False}

    def step(loss: Tensor) -> None:
        gradients = list(torch.autograd.grad(loss, parameters))
        with torch.no_grad():
            adam([*parameters], gradients, means, squares, [], counts, lr=lr, weight_decay=weight_decay, **options)

    return step


def _open(rows: Rows, model: SGC | SSGC) -> Tensor | NDArray:
    source = rows if isinstance(rows, Tensor) else open_array(rows, "rows")
    width = model.layer.fc.in_features
    if source.ndim != 2 or source.shape[1] != width:
        raise ValueError(f"rows must have the model's shape (N, {width}), but has shape {tuple(source.shape)}.")
    return source


def _read(source: Tensor | NDArray, ids: Tensor, like: Tensor) -> Tensor:
    if isinstance(source, Tensor):
        return source.detach().index_select(0, ids.to(source.device)).to(like)
    return torch.from_numpy(np.asarray(source)[ids.numpy()]).to(like)


def _ids(nodes: Nodes | None, source: Tensor | NDArray, name: str) -> Tensor:
    return torch.arange(len(source)) if nodes is None else node_ids(nodes, len(source), name).cpu()


def _labels(labels: Any, ids: Tensor, name: str, model: SGC | SSGC) -> Tensor:
    if not len(ids):
        raise ValueError(f"{name} holds no rows. Give a mask or the ids of some labelled rows.")
    found = labels.cpu()[ids] if isinstance(labels, Tensor) else torch.from_numpy(np.asarray(labels)[ids.numpy()])
    classes = [part for part in (model.layer.fc, *model.mlp) if isinstance(part, torch.nn.Linear)][-1].out_features
    if found.numel() != len(ids) or not bool(((found >= 0) & (found < classes) & (found == found.long())).all()):
        raise ValueError(
            f"labels must give each row of {name} one class number from 0 to {classes - 1}. Leave unlabelled rows out."
        )
    return found.flatten().long()


def _check_count(name: str, value: int) -> None:
    if not (isinstance(value, Integral) and value > 0):
        raise ValueError(f"{name} must be a positive integer, but is {value!r}.")
