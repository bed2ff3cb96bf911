"""A narrow network with a hop between its layers, so that each round can build on what the last one worked out.

One fit gives two heads. Some steps show the network no label, and the others show it most of the training labels and
score it on the rest (Shi et al., IJCAI 2021). So it learns to use labels where there are some, and never sees the one
that it is asked for.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from sgc_dgl.learning.calibration import calibrate
from sgc_dgl.learning.descent import Descent
from sgc_dgl.learning.devices import threads_for
from sgc_dgl.learning.folds import Labelled
from sgc_dgl.learning.linear import Standardization
from sgc_dgl.learning.network import Dropout, Network
from sgc_dgl.tasks.nodes.heads.candidates import Candidate, Reads, Study, as_shares
from sgc_dgl.tasks.nodes.heads.evidence import Plan
from sgc_dgl.tasks.nodes.heads.network_head import NetworkHead, hops_for, input_rows
from sgc_dgl.tasks.nodes.heads.table import NARROW, shape_columns

SHOWN_SHARES = {Reads.HOPS: (0.0, 0.0), Reads.LABELS: (0.6, 0.7, 0.8)}  # of the labels, in one step after another
EARLY_STEPS, TRIAL_STEPS, USUAL_STEPS = 30, 50, 120
STEPS_BETWEEN_CHECKS = 10
PATIENCE = 0.4  # the share of the steps that may pass without a better checkpoint
TREND = 1.5  # The error is expected to fall by this many times what it did from the early steps to the trial's end.
# The error to expect, as a multiple of the other heads' least, earns many more steps or none.
PROMISING, HOPELESS = 0.92, 1.08
MAX_NODE_STEPS = 1.5e7  # So a large graph gets fewer steps,
MAX_STEPS_PER_NODE = 0.15  # and so does a small one, where a step's fixed cost would show.
FINISHING_STEPS, FINISHING_PACE = 30, 0.25


class Shape(NamedTuple):
    hidden: int
    rounds: int
    input_dropout: float
    dropout: float
    most_steps: int

    def widened(self) -> "Shape":
        """Half as many hidden units again, for fewer steps."""
        return self._replace(hidden=self.hidden * 3 // 2, most_steps=self.most_steps * 2 // 3)


FOR_FEW_FEATURES = Shape(hidden=32, rounds=8, input_dropout=0.0, dropout=0.25, most_steps=400)
FOR_MANY_FEATURES = Shape(hidden=64, rounds=7, input_dropout=0.15, dropout=0.3, most_steps=260)
MANY_OUTPUTS = 32  # More than this need a wider network.


class Checkpoint(NamedTuple):
    error: float
    step: int
    network: Network
    val_scores: Tensor


class Rounds:
    """Trains the network on the one fold of `study`."""

    def __init__(self, study: Study, plan: Plan) -> None:
        self.study, self.plan = study, plan
        self.generator = torch.Generator().manual_seed(study.seed)
        self.standardization = Standardization.fit(shape_columns(study.inputs.links, plan.table.directed))
        self.rows, self.hops = input_rows(study.inputs, plan, self.standardization), hops_for(study.inputs, plan)
        self.shape = FOR_FEW_FEATURES if plan.table.projection.width <= NARROW else FOR_MANY_FEATURES
        if len(study.train.targets) > MANY_OUTPUTS:
            self.shape = self.shape.widened()

    def candidates(self, errors_to_beat: dict[Reads, float]) -> dict[str, Candidate]:
        """The best checkpoint without labels, and the best with them."""
        with threads_for(len(self.rows) * self.shape.hidden):
            best = self._train(errors_to_beat)
        candidates = {}
        for reads, (_, _, network, val_scores) in best.items():
            sensitivity = as_shares(network.sensitivity(self.rows, self.hops, self.generator))
            projection = self.plan.table.projection
            importances = projection.trace_back(sensitivity[: projection.width])
            finish = partial(self._finish, reads, network)
            candidates[f"network on {reads.value}"] = self.study.candidate(reads, val_scores, importances, finish)
        return candidates

    def _train(self, errors_to_beat: dict[Reads, float]) -> dict[Reads, Checkpoint]:
        ((train, val),) = self.study.folds
        start = Network.random(
            self.generator,
            inputs=self.rows.shape[1],
            labels=self.plan.label_hops.width,
            hidden=self.shape.hidden,
            rounds=min(self.shape.rounds, self.study.reach),
            hops=len(self.hops),
            outputs=len(train.targets),
        )
        descent = Descent(start, self.rows.device, USUAL_STEPS)
        shares = [share for reads in SHOWN_SHARES for share in SHOWN_SHARES[reads]]
        signals = {Reads.HOPS: None, Reads.LABELS: self.plan.label_hops.signal(train, len(self.rows))}

        best: dict[Reads, Checkpoint] = {}
        for network in self._descend(descent, train, shares):
            step = descent.steps_taken
            for reads, signal in signals.items():
                val_scores = network.forward(self.rows, self.hops, labels=signal, nodes=val.nodes)
                error = calibrate(val_scores, val, self.study.judge.objective).error
                if error < (best[reads].error if reads in best else math.inf):
                    best[reads] = Checkpoint(error, step, network, val_scores)
            if step == EARLY_STEPS:
                early = {reads: kept.error for reads, kept in best.items()}
            if step == TRIAL_STEPS:
                expected = {reads: kept.error - TREND * (early[reads] - kept.error) for reads, kept in best.items()}
                descent.n_steps = self._steps_worth_taking(expected, errors_to_beat)
            if all(step - kept.step > PATIENCE * descent.n_steps for kept in best.values()):
                break
        return best

    def _steps_worth_taking(self, expected: dict[Reads, float], errors_to_beat: dict[Reads, float]) -> int:
        if all(error > HOPELESS * errors_to_beat[reads] for reads, error in expected.items()):
            return TRIAL_STEPS
        if all(error > PROMISING * errors_to_beat[reads] for reads, error in expected.items()):
            return USUAL_STEPS
        n_nodes = len(self.rows)
        affordable = min(self.shape.most_steps, MAX_NODE_STEPS / n_nodes, MAX_STEPS_PER_NODE * n_nodes)
        return max(USUAL_STEPS, int(round(affordable, -1)))

    def _finish(self, reads: Reads, network: Network) -> NetworkHead:
        """If some of train was held out, go on gently with all of it."""
        if self.study.folds[0].train.size < self.study.train.size:
            descent = Descent(network, self.rows.device, FINISHING_STEPS, FINISHING_PACE)
            with threads_for(len(self.rows) * self.shape.hidden):
                *_, network = self._descend(descent, self.study.train, SHOWN_SHARES[reads])
        return NetworkHead(reads, self.standardization, network)

    def _descend(self, descent: Descent, train: Labelled, shown_shares: Sequence[float]) -> Iterator[Network]:
        """Take the steps of `descent`, and give a copy of the network whenever it is time for a check."""
        drop_inputs = Dropout(self.shape.input_dropout, self.generator)
        dropout = Dropout(self.shape.dropout, self.generator)
        while descent.steps_taken < descent.n_steps:
            share = shown_shares[descent.steps_taken % len(shown_shares)]
            is_shown = torch.rand(train.size, generator=self.generator) < share
            signal = self.plan.label_hops.signal(train.take(is_shown), len(self.rows)) if share else None
            asked = train.take(~is_shown)
            forward = partial(
                Network.forward,
                rows=drop_inputs(self.rows),
                hops=self.hops,
                labels=signal,
                nodes=asked.nodes,
                dropout=dropout,
            )
            descent.step(forward, self.study.judge.objective.loss(asked.targets, asked.weights))
            self.study.tick()
            if descent.steps_taken % STEPS_BETWEEN_CHECKS == 0:
                yield descent.network.copy(self.rows.device)
