"""Generated graphs for the benchmarks."""

import torch


def power_law(nodes, edges, *, device="cpu", seed=0):
    """Return a (2, E) undirected graph with power-law degrees, communities and shuffled ids, without self-loops.

    Expected degrees follow a power law of exponent 2.5. There are 50 communities, and 70% of the edges are drawn
    inside one. Repeated pairs are dropped and redrawn, until E is within 1% of `edges`.
    """
    generator = torch.Generator(device).manual_seed(seed)
    options = {"generator": generator, "device": device}
    rank = torch.randperm(nodes, **options).double()
    cumulative = torch.cat([rank.new_zeros(1), ((rank + 5) ** (-2 / 3)).cumsum(0)])
    size = -(-nodes // 50)

    def draw(low, high, count):
        at = low + (high - low) * torch.rand(count, dtype=torch.float64, **options)
        return (torch.searchsorted(cumulative, at) - 1).clamp(0, nodes - 1)

    pairs = torch.empty(0, dtype=torch.int64, device=device)
    while (missing := edges // 2 - len(pairs)) > edges // 200:
        one = draw(0, cumulative[-1], missing)
        inside = torch.rand(missing, **options) < 0.7
        first = one // size * size
        low, high = cumulative[first * inside], cumulative[torch.where(inside, first + size, nodes).clamp(max=nodes)]
        other = draw(low, high, missing)
        drawn = (torch.minimum(one, other) * nodes + torch.maximum(one, other))[one != other]
        pairs = torch.cat([pairs, drawn]).unique()
    half = shuffled(torch.stack([pairs // nodes, pairs % nodes]), nodes, generator)
    return torch.cat([half, half.flip(0)], dim=1)


def shuffled(edges, nodes, generator=None):
    """Renumber the nodes at random, and list the edges in a random order."""
    options = {"generator": generator, "device": edges.device}
    return torch.randperm(nodes, **options)[edges[:, torch.randperm(edges.shape[1], **options)]]


def with_loops(edges, nodes):
    """Give each node one self-loop, as the peers need."""
    return torch.cat([edges[:, edges[0] != edges[1]], torch.arange(nodes, device=edges.device).expand(2, -1)], dim=1)
