"""Boosted trees on rows of features. They are LightGBM's, since those can be saved as text, with no pickle."""

import sys
from collections.abc import Sequence
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sgc_dgl.learning.folds import Examples, Split, Tuned
from sgc_dgl.learning.objective import Objective

if TYPE_CHECKING:
    from lightgbm import Booster

MAX_ROUNDS = 500
PATIENCE = 12  # rounds without a better validation loss
LEAST_GAIN = 5e-4  # the share by which it must be better
USUAL_COLUMN_SHARE, LEAST_COLUMN_SHARE = 0.3, 0.03  # that one tree may look at
LEAST_COLUMNS = 12
MANY_TREES, MAX_ROWS_OF_MANY_TREES = 20, 200_000  # Each tree of a round has a cost for every row, whatever the columns.
MANY_ROWS = 100_000  # Past this, counted once for each tree of a round, steps are longer and fewer.


class Trees(NamedTuple):
    """One booster for all classes, or one for each label or number."""

    objective: Objective
    texts: list[bytes]

    def scores(self, rows: Tensor) -> Tensor:
        boosters = [_lightgbm().Booster(model_str=text.decode()) for text in self.texts]
        return _scores(boosters, rows, self.objective)


def column_share(n_rows: int, n_columns: int, n_outputs: int, budget: float) -> float:
    """The share of columns at which a round reads no more than `budget` cells, or 0 if that is too small."""
    n_trees = 1 if n_outputs == 2 else n_outputs
    if n_trees > MANY_TREES and n_rows * n_trees > MAX_ROWS_OF_MANY_TREES:
        return 0.0
    affordable = budget / (n_rows * n_columns * n_trees)
    return min(affordable, USUAL_COLUMN_SHARE) if affordable >= LEAST_COLUMN_SHARE else 0.0


def tune_trees(splits: Sequence[Split], objective: Objective, seed: int, *, share: float) -> Tuned:
    """Add trees, each on a `share` of the columns, for as long as the loss on the held-out nodes falls."""
    n_rows, n_columns = splits[0].train.rows.shape
    n_outputs = len(splits[0].train.labelled.targets)
    options = {
        "learning_rate": 0.1 if n_rows * n_outputs <= MANY_ROWS else 0.2,
        "num_leaves": int(np.clip(n_rows**0.5 / 4, 8, 63)),
        "min_data_in_leaf": int(np.clip(n_rows / 20, 2, 10)),
        "lambda_l2": 5 if n_rows > 100 else 1,
        "feature_fraction": max(share, min(1, LEAST_COLUMNS / n_columns)),
        "bagging_fraction": 0.8 if n_rows > 20 else 1,
        "bagging_freq": 1,
        "max_bin": 255 if n_columns <= 128 else 63,
        "seed": seed % 2**31,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": _threads(),
        "verbose": -1,
    }
    by_split = [_start(split.train, objective, options, split.val) for split in splits]
    rounds = [_boost_while_it_helps(same_output) for same_output in zip(*by_split, strict=True)]
    pairs = zip(by_split, splits, strict=True)
    val_scores = torch.cat([_scores(boosters, split.val.rows, objective) for boosters, split in pairs], 1)
    gains = np.sum([booster.feature_importance("gain") for booster in by_split[0]], 0)
    first_texts = _texts(by_split[0])

    def finish(examples: Examples) -> Trees:
        if len(examples.rows) == n_rows:
            return Trees(objective, first_texts)
        boosters = _start(examples, objective, options)
        for booster, n_rounds in zip(boosters, rounds, strict=True):
            for _ in range(n_rounds):
                booster.update()
        return Trees(objective, _texts(boosters))

    return Tuned(val_scores, torch.as_tensor(gains, dtype=torch.float32, device=val_scores.device), finish)


def _start(train: Examples, objective: Objective, options: dict, val: Examples | None = None) -> list["Booster"]:
    """Boosters with no trees yet."""
    lightgbm = _lightgbm()
    n_outputs = len(train.labelled.targets)
    if objective is Objective.MULTICLASS and n_outputs > 2:
        options = options | {"objective": "multiclass", "num_class": n_outputs}
    else:
        options = options | {"objective": "l2" if objective is Objective.REGRESSION else "binary"}

    boosters = []
    for output in range(1 if objective is Objective.MULTICLASS else n_outputs):
        data = lightgbm.Dataset(_host(train.rows), params=options, **_labels(train, objective, output))
        boosters.append(lightgbm.Booster(options, data))
        if val is not None:
            val_data = data.create_valid(_host(val.rows), params=options, **_labels(val, objective, output))
            boosters[-1].add_valid(val_data, "val")
    return boosters


def _labels(examples: Examples, objective: Objective, output: int) -> dict[str, NDArray]:
    _, targets, weights = examples.labelled
    if objective is Objective.MULTICLASS:  # A class that train lacks has no target, and so no weight.
        return {"label": _host(targets.argmax(0)), "weight": _host(weights[0] * targets.sum(0))}
    return {"label": _host(targets[output]), "weight": _host(weights.expand_as(targets)[output])}


def _boost_while_it_helps(boosters: Sequence["Booster"]) -> int:
    """Grow the boosters of all splits in step. Mark and return the best number of rounds."""
    least_loss, best_rounds = np.inf, 1
    for rounds in range(1, MAX_ROUNDS + 1):
        for booster in boosters:
            booster.update()
        loss = sum(booster.eval_valid()[0][2] for booster in boosters)
        if loss < least_loss * (1 - LEAST_GAIN) - 1e-5:
            least_loss, best_rounds = loss, rounds
        elif rounds - best_rounds >= PATIENCE:
            break
    for booster in boosters:
        booster.best_iteration = best_rounds
    return best_rounds


def _scores(boosters: Sequence["Booster"], rows: Tensor, objective: Objective) -> Tensor:
    table = _host(rows)
    raw = np.column_stack([booster.predict(table, raw_score=True, num_threads=_threads()) for booster in boosters])
    scores = torch.as_tensor(raw.T, dtype=torch.float32, device=rows.device).contiguous()
    has_two_classes = objective is Objective.MULTICLASS and len(scores) == 1
    return torch.cat([-scores, scores]) / 2 if has_two_classes else scores


def _texts(boosters: Sequence["Booster"]) -> list[bytes]:
    return [booster.model_to_string().encode() for booster in boosters]


def _host(tensor: Tensor) -> NDArray:
    return tensor.float().contiguous().cpu().numpy()


def _threads() -> int:
    """On macOS, LightGBM and torch each bring their own OpenMP, and a second team of threads can crash the process."""
    return 1 if sys.platform == "darwin" else torch.get_num_threads()


def _lightgbm() -> ModuleType:
    try:
        import lightgbm
    except OSError as error:
        raise ImportError(
            "LightGBM cannot load, most likely for lack of OpenMP. Install libomp (macOS) or libgomp1 (Linux), "
            "or fit with head='linear', which needs no trees."
        ) from error
    return lightgbm
