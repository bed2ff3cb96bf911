"""Training a model's head, linear or MLP, on rows that were propagated beforehand.

The rows may be a tensor, an array or the path of a `.npy` file. A file is memory-mapped and read one batch at a time.
Several results in shape (R, N, F) are concatenated, as rows of R * F features.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from typing import TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sgc_dgl.graph import Nodes, node_ids
from sgc_dgl.learning.checks import check_integer
from sgc_dgl.nn import SGC, SSGC
from sgc_dgl.progress import progress_bar
from sgc_dgl.tasks.out_of_core.sources import Source, check_dense, open_array

ClassNumbers: TypeAlias = Tensor | NDArray | Sequence[int]
Batch: TypeAlias = tuple[Tensor, Tensor]  # Features and their classes.
BATCH_SIZE = 4096


def fit_head(
    model: SGC | SSGC,
    rows: Source,
    labels: ClassNumbers,
    train: Nodes | None = None,
    val: Nodes | None = None,
    *,
    epochs: int = 100,
    batch_size: int = BATCH_SIZE,
    lr: float = 0.01,
    weight_decay: float = 0.0,
    progress: bool = True,
) -> float:
    """Train `model.head` with Adam, in mini-batches of features that were propagated beforehand.

    It runs on the model's device, and `torch.manual_seed` fixes the order of the batches.

    Args:
        model: An `SGC` or `SSGC`. It is left in eval mode.
        rows: Propagated features of shape (N, F), as a tensor, an array or the path of a `.npy` file, which is read one
            batch at a time. R results in shape (R, N, F) are concatenated, for a model with R * F inputs. A NaN or
            infinite value is an error that names its row.
        labels: The class number of each of the N rows. Only those of `train` and `val` are read.
        train: A mask or the ids of the rows to learn from. By default, all.
        val: Rows to score each epoch on. The model ends with the weights of the best epoch, or else of the last.
        epochs: The passes over `train`.
        batch_size: The rows in a batch.
        lr: The learning rate.
        weight_decay: Adam's penalty on the parameters.
        progress: Whether long work shows a progress bar in a terminal.

    Returns:
        The best validation accuracy, or NaN without `val`.

    Examples:
        >>> import torch
        >>> from sgc_dgl import SGC, fit_head
        >>> rows, labels = torch.eye(2).repeat(5, 1), [0, 1] * 5
        >>> fit_head(SGC(2, 2), rows, labels, train=range(8), val=[8, 9], lr=0.1)
        1.0
    """
    check_integer("epochs", epochs, least=1)
    check_integer("batch_size", batch_size, least=1)
    table = _RowReader(rows, model)
    if len(labels) != len(table):
        raise ValueError(f"labels must have an entry for each of the {len(table):,} rows, but has {len(labels):,}.")
    train_ids = table.ids(train, "train")
    train_labels = _classes_at(labels, train_ids, "train", model)
    if val is not None:
        val_ids = table.ids(val, "val")
        val_labels = _classes_at(labels, val_ids, "val", model)

    optimizer = torch.optim.Adam(model.parameters(), lr=lr, weight_decay=weight_decay)
    best_accuracy, best_state = math.nan, None
    all_epochs = _epochs(table, train_ids, train_labels, batch_size)
    for _ in progress_bar("Training", range(epochs), unit=" epochs", show=progress):
        _train_epoch(model, optimizer, next(all_epochs))
        if val is not None:
            predictions = _predict(model, table, val_ids, batch_size)
            accuracy = (predictions == val_labels).double().mean().item()
            if best_state is None or accuracy > best_accuracy:
                best_accuracy, best_state = accuracy, deepcopy(model.state_dict())
    optimizer.zero_grad()
    if best_state is not None:
        model.load_state_dict(best_state)
    model.eval()
    return best_accuracy


def predict_head(
    model: SGC | SSGC, rows: Source, nodes: Nodes | None = None, *, batch_size: int = BATCH_SIZE
) -> Tensor:
    """Classify features that were propagated beforehand, in mini-batches.

    Args:
        model: An `SGC` or `SSGC`. It is left in eval mode.
        rows: Propagated features of shape (N, F), as a tensor, an array or the path of a `.npy` file, which is read one
            batch at a time. R results in shape (R, N, F) are concatenated, for a model with R * F inputs. A NaN or
            infinite value is an error that names its row.
        nodes: A mask or the ids of the rows to classify. By default, all.
        batch_size: The rows in a batch.

    Returns:
        The class number of each of those rows, on the CPU.

    Examples:
        >>> import torch
        >>> from sgc_dgl import SGC, predict_head
        >>> predict_head(SGC(8, 2), torch.randn(100, 8), nodes=[3, 14, 15]).shape
        torch.Size([3])
    """
    check_integer("batch_size", batch_size, least=1)
    table = _RowReader(rows, model)
    return _predict(model, table, table.ids(nodes, "nodes"), batch_size)


class _RowReader:
    """Reads chosen rows on to the model's device, in its dtype."""

    def __init__(self, rows: Source, model: SGC | SSGC) -> None:
        check_dense(rows, "rows")
        self.rows = rows.detach() if isinstance(rows, Tensor) else np.asarray(open_array(rows, "rows"))
        self.like = model.layer.fc.weight
        width, shape = model.layer.fc.in_features, tuple(self.rows.shape)
        if len(shape) not in (2, 3) or math.prod(shape[:-2]) * shape[-1] != width:
            advice = ""
            if len(shape) == 3:
                advice = (
                    f" To concatenate all results, make the model with in_feats={shape[0] * shape[2]}. "
                    "For one of them, pass numpy.load(path, mmap_mode='r')[number]."
                )
            raise ValueError(f"rows must have the model's shape (N, {width}), but has shape {shape}.{advice}")
        self.rows = self.rows if len(shape) == 3 else self.rows[None]

    def __len__(self) -> int:
        return self.rows.shape[1]

    def ids(self, nodes: Nodes | None, name: str) -> Tensor:
        return torch.arange(len(self)) if nodes is None else node_ids(nodes, len(self), name).cpu()

    def read(self, ids: Tensor) -> Tensor:
        if isinstance(self.rows, Tensor):
            batch = self.rows.transpose(0, 1).index_select(0, ids.to(self.rows.device))
        else:
            batch = torch.from_numpy(self.rows.swapaxes(0, 1)[ids.numpy()])
        batch = batch.flatten(1).to(self.like)
        if not batch.sum().isfinite():  # The sum is the quick test, but it can also overflow.
            bad_ids = ids[~batch.isfinite().all(dim=1).cpu()]
            if len(bad_ids):
                raise ValueError(f"Row {int(bad_ids[0])} of rows holds a NaN or an infinite value.")
        return batch


def _classes_at(labels: ClassNumbers, ids: Tensor, name: str, model: SGC | SSGC) -> Tensor:
    """The labels of the rows `ids`, checked, as int64 on the CPU."""
    if not len(ids):
        raise ValueError(f"{name} holds no rows. Give a mask or the ids of some labelled rows.")
    linear_maps = [part for part in (model.layer.fc, *model.mlp) if isinstance(part, torch.nn.Linear)]
    n_classes = linear_maps[-1].out_features
    found = labels.cpu()[ids].double().numpy() if isinstance(labels, Tensor) else np.asarray(labels)[ids.numpy()]
    one_number_a_row = found.size == len(ids) and found.dtype.kind in "biuf"
    if not one_number_a_row or not np.isin(found, np.arange(n_classes)).all():
        raise ValueError(
            f"labels must give each row of {name} one class number from 0 to {n_classes - 1}. "
            "Leave unlabelled rows out."
        )
    return torch.from_numpy(found.ravel().astype(np.int64))


def _epochs(table: _RowReader, ids: Tensor, labels: Tensor, batch_size: int) -> Iterator[Iterable[Batch]]:
    """Yield each epoch's batches without end. Rows that make one batch are read only once."""

    def read(positions: Tensor) -> Batch:
        positions.numpy().sort()  # In the order of the file, which is much faster from a disk.
        features = table.read(ids[positions])
        return features, labels[positions].to(features.device)

    if len(ids) <= batch_size:
        yield from itertools.repeat([read(torch.arange(len(ids)))])
    while True:
        yield map(read, torch.randperm(len(ids)).split(batch_size))


def _train_epoch(model: SGC | SSGC, optimizer: torch.optim.Optimizer, batches: Iterable[Batch]) -> None:
    model.train()
    for features, targets in batches:
        optimizer.zero_grad()
        loss = torch.nn.functional.nll_loss(model.head(features), targets)
        loss.backward()
        optimizer.step()
    if not math.isfinite(loss.item()):
        raise ValueError("The loss is not finite. Lower lr, or scale the rows down.")


@torch.no_grad()
def _predict(model: SGC | SSGC, table: _RowReader, ids: Tensor, batch_size: int) -> Tensor:
    model.eval()
    classes = [model.head(table.read(batch)).max(dim=1).indices.cpu() for batch in ids.split(batch_size)]
    return torch.cat(classes)
