"""An MLP on rows of features. It learns in mini-batches, so its cost follows the labels and not the graph."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from sgc_dgl.learning.calibration import calibrate
from sgc_dgl.learning.descent import Descent
from sgc_dgl.learning.folds import Examples, Split, Tuned
from sgc_dgl.learning.linear import Standardization
from sgc_dgl.learning.network import Dropout, Network
from sgc_dgl.learning.objective import Objective

HIDDEN, ROUNDS = 128, 2
BATCH = 1024
MAX_EPOCHS, MAX_ROWS = 20, 1_500_000  # The rows that a fit may read, counting each epoch's anew.
PATIENCE = 5  # epochs
PACE = 0.4
INPUT_DROPOUT, DROPOUT = 0.1, 0.3


class MLP(NamedTuple):
    standardization: Standardization
    network: Network

    def scores(self, rows: Tensor) -> Tensor:
        return self.network.copy(rows.device).forward(self.standardization.apply(rows))


def tune_mlp(splits: Sequence[Split], objective: Objective, seed: int) -> Tuned:
    """Keep the epoch that does best on the one split. If there are more labels at the end, go on from it with those."""
    ((train, val),) = splits
    generator = torch.Generator().manual_seed(seed)
    n_rows, width = train.rows.shape
    n_outputs = len(train.labelled.targets)
    network = Network.random(generator, inputs=width, labels=0, hidden=HIDDEN, rounds=ROUNDS, hops=0, outputs=n_outputs)
    best = start = MLP(Standardization.fit(train.rows), network)

    n_epochs = min(MAX_EPOCHS, math.ceil(MAX_ROWS / n_rows))
    least_error, best_epoch = math.inf, 0
    for epoch, mlp in enumerate(_epochs(start, train, objective, n_epochs, PACE, generator)):
        error = calibrate(mlp.scores(val.rows), val.labelled, objective).error
        if error < least_error:
            least_error, best_epoch, best = error, epoch, mlp
        elif epoch - best_epoch >= PATIENCE:
            break

    def finish(examples: Examples) -> MLP:
        if len(examples.rows) == n_rows:
            return best
        *_, last = _epochs(best, examples, objective, 1 + best_epoch // 4, PACE / 4, generator)
        return last

    importances = best.network.copy(val.rows.device).sensitivity(best.standardization.apply(val.rows), (), generator)
    return Tuned(best.scores(val.rows), importances, finish)


def _epochs(
    start: MLP, examples: Examples, objective: Objective, n_epochs: int, pace: float, generator: torch.Generator
) -> Iterator[MLP]:
    """The MLP after each epoch."""
    n_rows, device = len(examples.rows), examples.rows.device
    n_batches = max(8, n_rows // BATCH)
    descent = Descent(start.network, device, n_epochs * n_batches, pace)
    drop_inputs, dropout = Dropout(INPUT_DROPOUT, generator), Dropout(DROPOUT, generator)

    def learn_from(batch: Tensor) -> None:
        rows = drop_inputs(start.standardization.apply(examples.rows[batch]))
        _, targets, weights = examples.labelled.take(batch)
        descent.step(lambda network: network.forward(rows, dropout=dropout), objective.loss(targets, weights))

    for _ in range(n_epochs):
        for batch in torch.randperm(n_rows, generator=generator).to(device).chunk(n_batches):
            learn_from(batch)
        yield start._replace(network=descent.network.copy(device))
