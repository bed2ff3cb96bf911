"""Time the layer beside `dgl.nn.SGConv` on graphs and shapes that are drawn from a seed."""

import argparse
import math
import random
from collections import defaultdict
from typing import NamedTuple

import torch

from benchmarks.graphs import REAL, power_law, real, with_loops
from benchmarks.harness import (
    check_agreement,
    parse_arguments,
    peak_memory,
    print_header,
    print_row,
    summary,
    time_together,
)
from benchmarks.layers import peers
from benchmarks.layers.machine import Machine
from sgc_dgl import SGCLayer
from sgc_dgl.compat import import_dgl

dgl = import_dgl("This benchmark")
MOST_WORK = 1.5e9  # Numbers that SGConv's hops read. Larger cases are drawn again, to keep a run short.


class Case(NamedTuple):
    name: str
    edges: torch.Tensor
    nodes: int
    in_feats: int
    out_feats: int
    k: int
    hidden: bool  # Whether the features need a gradient.

    @property
    def kind(self):
        narrows = self.in_feats >= max(64, 4 * self.out_feats)
        return "narrowing" if narrows else "square, narrow or widening"

    def __str__(self):
        shape = f"{self.in_feats} -> {self.out_feats}, k = {self.k}"
        return f"{self.name}, {shape}, hidden" if self.hidden else f"{self.name}, {shape}"


def draw(seed):
    """Half of the graphs are real, and a third of the layers square. Sizes, widths and hops are log-uniform."""
    generator = random.Random(seed)

    def between(low, high):
        return round(math.exp(generator.uniform(math.log(low), math.log(high))))

    if generator.random() < 0.5:
        name = generator.choice(REAL)
        edges, nodes = real(name)
    else:
        nodes = between(2000, 200_000)
        degree = between(4, min(100, 4e6 / nodes))
        name, edges = f"{nodes:,} nodes of degree {degree}", power_law(nodes, nodes * degree, seed=seed)
    edges = with_loops(edges, nodes)
    while True:
        in_feats, k = between(2, 512), between(1, 16)
        out_feats = in_feats if generator.random() < 1 / 3 else between(2, 512)
        if k * edges.shape[1] * in_feats <= MOST_WORK and nodes * in_feats * out_feats <= 5 * MOST_WORK:
            return Case(name, edges, nodes, in_feats, out_feats, k, hidden=generator.random() < 0.5)


def run_case(case, machine, rounds):
    """Print a row, and return the speed-ups."""
    graph, layer = dgl.graph(tuple(case.edges), num_nodes=case.nodes), SGCLayer(case.in_feats, case.out_feats, case.k)
    feat = torch.randn(case.nodes, case.in_feats, requires_grad=case.hidden)
    contenders = {"SGConv": peers.sgconv(layer, graph, feat), "ours": peers.ours(layer, graph, feat)}
    times, speedups, memory = {}, {}, {}
    for measure in peers.MEASURES:
        calls = {who: calls[measure] for who, calls in contenders.items()}
        check_agreement(calls, tolerance=1e-3)
        times[measure] = time_together(calls, rounds=rounds, seconds=0.02)
        speedups[measure] = times[measure]["SGConv"] / times[measure]["ours"]
    for measure in peers.MEASURES:  # After the timing, because measuring gives the freed memory back.
        ours, theirs = (peak_memory(contenders[who][measure]) for who in ("ours", "SGConv"))
        memory[measure] = ours / max(theirs, 1e-3)
    floor = machine.floor("forward", case.nodes, case.edges.shape[1], case.in_feats, case.out_feats, case.k)
    forward = times["forward"]
    print_row(case, *speedups.values(), forward["ours"], floor, forward["SGConv"], max(memory.values()))
    return speedups | {"forward at the floor": forward["SGConv"] / floor}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(1000, 1040), metavar=("FIRST", "STOP"))
    parser.add_argument("--rounds", type=int, default=3)
    args = parse_arguments(parser)
    machine, found = Machine.measure(), defaultdict(lambda: defaultdict(list))
    print(machine)
    print_header("Case", *peers.MEASURES, "Our forward, ms", "Floor, ms", "SGConv, ms", "Memory / SGConv's")
    for seed in range(*args.seeds):
        torch.manual_seed(seed)
        case = draw(seed)
        for measure, speedup in run_case(case, machine, args.rounds).items():
            found[case.kind][measure].append(speedup)
    print_header("Geometric mean (worst)", "Cases", *peers.MEASURES, "forward at the floor")
    for kind, speedups in found.items():
        print_row(kind, len(speedups["forward"]), *map(summary, speedups.values()))


if __name__ == "__main__":
    main()
