"""A narrow residual GNN, in which each layer can build on what the last one worked out.

One training run gives two heads. Some steps show the network no label, and the others show it most of the training
labels and score it on the rest (Shi et al., IJCAI 2021). So it learns to use labels where there are some, and never
sees the one that it is asked for.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor

from sgc_dgl.learning.folds import Labels
from sgc_dgl.learning.network import Dropout, Hop, Network
from sgc_dgl.learning.scaling import Standardization
from sgc_dgl.learning.selection import calibrated_error
from sgc_dgl.learning.training import Trainer
from sgc_dgl.tasks.nodes.data import Inputs, NodeData, Problem
from sgc_dgl.tasks.nodes.features.hops import NARROW, structure_columns
from sgc_dgl.tasks.nodes.heads.base import UNFITTED, Head

SHOWN_SHARES = {Inputs.HOPS: (0.0, 0.0), Inputs.LABELS: (0.6, 0.7, 0.8)}  # of the labels, in one step after another
EARLY_STEPS, TRIAL_STEPS, USUAL_STEPS = 30, 50, 120
CHECKPOINT_EVERY = 10
PATIENCE = 0.4  # the share of the steps that may pass without a better checkpoint
TREND = 1.5  # The error is expected to fall by this many times what it did from the early steps to the trial's end.
PROMISING, HOPELESS = (
    0.92,
    1.08,
)  # The error to expect, over the other heads' least, that earns many more steps or none.
REFIT_STEPS, REFIT_PACE = 30, 0.25
MANY_OUTPUTS = 32  # More than this need half as many hidden units again, and so get fewer steps.


class Architecture(NamedTuple):
    hidden: int
    layers: int
    input_dropout: float
    dropout: float
    most_steps: int


FOR_FEW_FEATURES = Architecture(hidden=32, layers=8, input_dropout=0.0, dropout=0.25, most_steps=400)
FOR_MANY_FEATURES = Architecture(hidden=64, layers=7, input_dropout=0.15, dropout=0.3, most_steps=260)


class Checkpoint(NamedTuple):
    error: float
    step: int
    network: Network
    logits: Tensor


@dataclass(eq=False)
class GNN(Head):
    key: ClassVar[str] = "network"
    inputs: Inputs
    standardization: Standardization = UNFITTED  # of the columns on the graph's structure
    network: Network = UNFITTED

    @property
    def title(self) -> str:
        return f"{self.key} on {self.inputs.value}"

    def applies(self, problem: Problem) -> bool:
        return problem.budget.trains_gnn

    def work(self, problem: Problem) -> int:
        return problem.data.graph.num_nodes * _architecture(problem).hidden

    def fit(self, problem: Problem) -> Tensor:
        self.standardization = Standardization.fit(_structure(problem.data))
        if self.key not in problem.shared:
            problem.shared[self.key] = self._best_checkpoints(problem)
        _, _, self.network, logits = problem.shared[self.key][self.inputs]
        return logits

    def refit(self, problem: Problem) -> None:
        """If some of train was held out, go on gently with all of it."""
        if problem.folds[0].train.size < problem.train.size:
            trainer = Trainer(self.network, problem.data.graph.device, REFIT_STEPS, REFIT_PACE)
            rows, generator = self._rows(problem.data), torch.Generator().manual_seed(problem.seed)
            *_, self.network = _train(problem, trainer, rows, problem.train, SHOWN_SHARES[self.inputs], generator)

    def decision_function(self, data: NodeData, known: Labels | None) -> Tensor:
        network, rows, labels = self.network.copy(data.graph.device), self._rows(data), data.features.labels
        if self.inputs is not Inputs.LABELS or known is None:
            return network.forward(rows, _hops(data), nodes=data.nodes)

        def rows_from(shown: Labels, nodes: Tensor) -> Tensor:
            return network.forward(rows, _hops(data), labels=labels.signal(shown, len(rows)), nodes=nodes).T

        return labels.without_own_label(known, data.nodes, rows_from).T

    def _rows(self, data: NodeData) -> Tensor:
        return torch.cat([data.projected(), self.standardization.apply(_structure(data))], 1)

    def _best_checkpoints(self, problem: Problem) -> dict[Inputs, Checkpoint]:
        """Train on the one fold. Return the best checkpoint without labels, and the best with them."""
        ((train, val),), data, architecture = problem.folds, problem.data, _architecture(problem)
        rows, hops, generator = self._rows(data), _hops(data), torch.Generator().manual_seed(problem.seed)
        start = Network.random(
            generator,
            inputs=rows.shape[1],
            labels=data.features.labels.width,
            hidden=architecture.hidden,
            layers=min(architecture.layers, problem.budget.max_hops),
            hops=len(hops),
            outputs=len(train.targets),
        )
        trainer = Trainer(start, rows.device, USUAL_STEPS)
        signals = {Inputs.HOPS: None, Inputs.LABELS: data.features.labels.signal(train, len(rows))}
        shares = [*SHOWN_SHARES[Inputs.HOPS], *SHOWN_SHARES[Inputs.LABELS]]

        best: dict[Inputs, Checkpoint] = {}
        for network in _train(problem, trainer, rows, train, shares, generator):
            step = trainer.steps_taken
            for inputs, signal in signals.items():
                logits = network.forward(rows, hops, labels=signal, nodes=val.nodes)
                error = calibrated_error(logits, val)
                if inputs not in best or error < best[inputs].error:
                    best[inputs] = Checkpoint(error, step, network, logits)
            if step == EARLY_STEPS:
                early = {inputs: kept.error for inputs, kept in best.items()}
            if step == TRIAL_STEPS:
                expected = {inputs: kept.error - TREND * (early[inputs] - kept.error) for inputs, kept in best.items()}
                trainer.n_steps = _steps_worth_taking(problem, expected)
            if all(step - kept.step > PATIENCE * trainer.n_steps for kept in best.values()):
                break
        return best


def _train(
    problem: Problem, trainer: Trainer, rows: Tensor, train: Labels, shares: Sequence[float], generator: torch.Generator
) -> Iterator[Network]:
    """Each step shows the next of `shares` of the labels, and asks for the others."""
    architecture, data, shown_shares = _architecture(problem), problem.data, cycle(shares)
    drop_inputs, dropout = Dropout(architecture.input_dropout, generator), Dropout(architecture.dropout, generator)

    def forward(network: Network) -> tuple[Tensor, Labels]:
        problem.tick()
        share = next(shown_shares)
        is_shown = torch.rand(train.size, generator=generator) < share
        signal = data.features.labels.signal(train.take(is_shown), len(rows)) if share else None
        asked = train.take(~is_shown)
        return network.forward(drop_inputs(rows), _hops(data), labels=signal, nodes=asked.nodes, dropout=dropout), asked

    return trainer.run(forward, CHECKPOINT_EVERY)


def _steps_worth_taking(problem: Problem, expected: dict[Inputs, float]) -> int:
    if all(error > HOPELESS * problem.least_errors[inputs] for inputs, error in expected.items()):
        return TRIAL_STEPS
    if all(error > PROMISING * problem.least_errors[inputs] for inputs, error in expected.items()):
        return USUAL_STEPS
    return max(USUAL_STEPS, int(round(min(_architecture(problem).most_steps, problem.budget.gnn_steps), -1)))


def _architecture(problem: Problem) -> Architecture:
    usual = FOR_FEW_FEATURES if problem.data.features.hops.projection.width <= NARROW else FOR_MANY_FEATURES
    if len(problem.train.targets) <= MANY_OUTPUTS:
        return usual
    return usual._replace(hidden=usual.hidden * 3 // 2, most_steps=usual.most_steps * 2 // 3)


def _structure(data: NodeData) -> Tensor:
    return data.graph.memo(structure_columns, data.features.hops.directed)


def _hops(data: NodeData) -> list[Hop]:
    graph = data.graph
    return [direction.mean for direction in graph.directions] if data.features.hops.directed else [graph.neighbours.hop]
