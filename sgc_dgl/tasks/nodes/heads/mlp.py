"""An MLP on concatenated hops. It learns in mini-batches, so its cost follows the labels and not the graph."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import torch
from torch import Tensor

from sgc_dgl.learning.folds import Labels
from sgc_dgl.learning.network import Dropout, Network
from sgc_dgl.learning.scaling import Standardization
from sgc_dgl.learning.selection import calibrated_error
from sgc_dgl.learning.training import Trainer
from sgc_dgl.tasks.nodes.data import Problem
from sgc_dgl.tasks.nodes.heads.base import UNFITTED
from sgc_dgl.tasks.nodes.heads.table import Examples, TableHead

HIDDEN, LAYERS = 128, 2
BATCH = 1024
MAX_EPOCHS, MAX_ROWS = 20, 1_500_000  # The rows that a fit may read, counting each epoch's anew.
PATIENCE = 5  # epochs
PACE = 0.4
INPUT_DROPOUT, DROPOUT = 0.1, 0.3


@dataclass(eq=False)
class MLP(TableHead):
    key: ClassVar[str] = "MLP"
    standardization: Standardization = UNFITTED
    network: Network = UNFITTED
    epochs: int = 0

    def applies(self, problem: Problem) -> bool:
        return problem.budget.trains_mlp and super().applies(problem)

    def tune(self, problem: Problem, trains: Sequence[Examples], vals: Sequence[Examples]) -> Tensor:
        """Keep the epoch that does best on the one fold."""
        (train,), (val,), generator = trains, vals, torch.Generator().manual_seed(problem.seed)
        (n_rows, width), outputs = train.rows.shape, len(train.labels.targets)
        start = Network.random(generator, inputs=width, labels=0, hidden=HIDDEN, layers=LAYERS, hops=0, outputs=outputs)
        self.standardization, least_error = Standardization.fit(train.rows), math.inf
        n_epochs = min(MAX_EPOCHS, math.ceil(MAX_ROWS / n_rows))
        for epoch, network in enumerate(self._train(start, train, n_epochs, PACE, generator), 1):
            error = calibrated_error(replace(self, network=network).logits(val.rows), val.labels)
            if error < least_error:
                least_error, self.epochs, self.network = error, epoch, network
            elif epoch - self.epochs >= PATIENCE:
                break
        return self.logits(val.rows)

    def learn(self, problem: Problem, train: Examples) -> None:
        """Go on gently from that epoch."""
        generator = torch.Generator().manual_seed(problem.seed)
        *_, self.network = self._train(self.network, train, math.ceil(self.epochs / 4), PACE / 4, generator)

    def logits(self, rows: Tensor) -> Tensor:
        return self.network.copy(rows.device).forward(self.standardization.apply(rows))

    def _train(
        self, start: Network, train: Examples, n_epochs: int, pace: float, generator: torch.Generator
    ) -> Iterator[Network]:
        """The network after each epoch."""
        n_rows, device = len(train.rows), train.rows.device
        n_batches = max(8, n_rows // BATCH)
        orders = (torch.randperm(n_rows, generator=generator).to(device) for _ in range(n_epochs))
        batches = (batch for order in orders for batch in order.tensor_split(n_batches))
        drop_inputs, dropout = Dropout(INPUT_DROPOUT, generator), Dropout(DROPOUT, generator)

        def forward(network: Network) -> tuple[Tensor, Labels]:
            batch = next(batches)
            rows = drop_inputs(self.standardization.apply(train.rows[batch]))
            return network.forward(rows, dropout=dropout), train.labels.take(batch)

        return Trainer(start, device, n_epochs * n_batches, pace).run(forward, checkpoint_every=n_batches)
