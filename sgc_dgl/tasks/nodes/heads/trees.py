"""Boosted trees on concatenated hops. They are LightGBM's, since those can be saved as text, with no pickle."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sgc_dgl.learning.folds import Labels
from sgc_dgl.learning.objective import Objective
from sgc_dgl.tasks.nodes.data import Inputs, Problem
from sgc_dgl.tasks.nodes.heads.base import UNFITTED
from sgc_dgl.tasks.nodes.heads.table import Examples, TableHead

if TYPE_CHECKING:
    from lightgbm import Booster

MAX_ROUNDS = 500
PATIENCE = 12  # rounds without a better validation loss
LEAST_GAIN = 5e-4  # the share by which it must be better
USUAL_COLUMN_SHARE, LEAST_COLUMN_SHARE = 0.3, 0.03  # that one tree may look at
LEAST_COLUMNS, LEAST_ROWS = 12, 10
MANY_TREES, MAX_ROWS_OF_MANY_TREES = 20, 200_000  # Each tree of a round has a cost for every row, whatever the columns.
MANY_ROWS = 100_000  # Past this, counted once for each tree of a round, steps are longer and fewer.


@dataclass(eq=False)
class Trees(TableHead):
    """One booster for all classes, or one for each label or number."""

    key: ClassVar[str] = "trees"
    objective: Objective = UNFITTED
    boosters: list[bytes] = UNFITTED

    def applies(self, problem: Problem) -> bool:
        return super().applies(problem) and _column_share(problem) >= LEAST_COLUMN_SHARE

    def tune(self, problem: Problem, trains: Sequence[Examples], vals: Sequence[Examples]) -> Tensor:
        """Add trees for as long as the loss on the held-out nodes falls."""
        self.objective, options = problem.train.objective, _options(problem, trains[0])
        by_fold = [_start(train, options, val) for train, val in zip(trains, vals, strict=True)]
        for same_output in zip(*by_fold, strict=True):
            _boost_while_it_helps(same_output)
        self.boosters = [booster.model_to_string().encode() for booster in by_fold[0]]
        return torch.cat([self._logits(boosters, val.rows) for boosters, val in zip(by_fold, vals, strict=True)], 1)

    def learn(self, problem: Problem, train: Examples) -> None:
        boosters = _start(train, _options(problem, train))
        for booster, tuned in zip(boosters, self._loaded(), strict=True):
            for _ in range(tuned.current_iteration()):
                booster.update()
        self.boosters = [booster.model_to_string().encode() for booster in boosters]

    def logits(self, rows: Tensor) -> Tensor:
        return self._logits(self._loaded(), rows)

    def _loaded(self) -> list["Booster"]:
        return [_lightgbm().Booster(model_str=text.decode()) for text in self.boosters]

    def _logits(self, boosters: Sequence["Booster"], rows: Tensor) -> Tensor:
        table = _host(rows)
        raw = np.column_stack([booster.predict(table, raw_score=True, num_threads=_threads()) for booster in boosters])
        logits = torch.as_tensor(raw.T, dtype=torch.float32, device=rows.device).contiguous()
        has_two_classes = self.objective is Objective.MULTICLASS and len(logits) == 1
        return torch.cat([-logits, logits]) / 2 if has_two_classes else logits


def _column_share(problem: Problem) -> float:
    """The share of columns at which a round keeps to the budget. Boosting grows a tree for each class."""
    train, budget = problem.folds[0].train, problem.budget
    n_rows, n_trees = min(train.size, budget.max_train), 1 if len(train.targets) == 2 else len(train.targets)
    if n_rows < LEAST_ROWS or (n_trees > MANY_TREES and n_rows * n_trees > MAX_ROWS_OF_MANY_TREES):
        return 0.0
    n_columns = problem.data.table(Inputs.HOPS, None)[0].shape[1]
    return min(budget.tree_cells / len(problem.folds) / (n_rows * n_columns * n_trees), USUAL_COLUMN_SHARE)


def _options(problem: Problem, train: Examples) -> dict[str, Any]:
    (n_rows, n_columns), n_outputs, objective = train.rows.shape, len(train.labels.targets), train.labels.objective
    is_multiclass = objective is Objective.MULTICLASS and n_outputs > 2
    return {
        "objective": "multiclass" if is_multiclass else "l2" if objective is Objective.REGRESSION else "binary",
        "num_class": n_outputs if is_multiclass else 1,
        "learning_rate": 0.1 if n_rows * n_outputs <= MANY_ROWS else 0.2,
        "num_leaves": int(np.clip(n_rows**0.5 / 4, 8, 63)),
        "min_data_in_leaf": int(np.clip(n_rows / 20, 2, 10)),
        "lambda_l2": 5 if n_rows > 100 else 1,
        "feature_fraction": max(_column_share(problem), min(1, LEAST_COLUMNS / n_columns)),
        "bagging_fraction": 0.8 if n_rows > 20 else 1,
        "bagging_freq": 1,
        "max_bin": 255 if n_columns <= 128 else 63,
        "seed": problem.seed % 2**31,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": _threads(),
        "verbose": -1,
    }


def _start(train: Examples, options: dict[str, Any], val: Examples | None = None) -> list["Booster"]:
    """Boosters with no trees yet."""
    lightgbm, boosters = _lightgbm(), []
    for output in range(1 if train.labels.objective is Objective.MULTICLASS else len(train.labels.targets)):
        data = lightgbm.Dataset(_host(train.rows), params=options, **_labels(train.labels, output))
        boosters.append(lightgbm.Booster(options, data))
        if val is not None:
            val_data = data.create_valid(_host(val.rows), params=options, **_labels(val.labels, output))
            boosters[-1].add_valid(val_data, "val")
    return boosters


def _labels(labels: Labels, output: int) -> dict[str, NDArray]:
    targets, weights = labels.targets, labels.weights
    if labels.objective is Objective.MULTICLASS:  # A class that train lacks has no target, and so no weight.
        return {"label": _host(targets.argmax(0)), "weight": _host(weights[0] * targets.sum(0))}
    return {"label": _host(targets[output]), "weight": _host(weights.expand_as(targets)[output])}


def _boost_while_it_helps(boosters: Sequence["Booster"]) -> None:
    """Grow the boosters of all folds in step, and mark the best number of rounds."""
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
