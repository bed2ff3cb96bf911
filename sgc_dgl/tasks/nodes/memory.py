"""A model with no features predicts from known labels, so it keeps those of train for calls that give none.

They belong to node ids, which mean nothing in another graph. So they are used only where the graph is the fitted one,
perhaps with new nodes after the old.
"""

import zlib
from typing import NamedTuple

import torch
from numpy.typing import NDArray

from sgc_dgl.learning.folds import Labelled
from sgc_dgl.tasks.nodes.coding import Coding
from sgc_dgl.tasks.nodes.labels import unweighted
from sgc_dgl.tasks.nodes.links import Links


class LabelMemory(NamedTuple):
    nodes: NDArray
    truth: NDArray
    num_nodes: int
    checksum: int

    @classmethod
    def of(cls, links: Links, nodes: NDArray, truth: NDArray) -> "LabelMemory":
        return cls(nodes, truth, links.num_nodes, _checksum(links, links.num_nodes))

    def recall(self, links: Links, coding: Coding) -> Labelled:
        if links.num_nodes < self.num_nodes or _checksum(links, self.num_nodes) != self.checksum:
            raise ValueError(
                "This model has no features, so it predicts from known labels, and graph is not the one whose labels "
                "it was fitted on. Pass labels= and known=."
            )
        return unweighted(self.nodes, coding.targets(self.truth).to(links.device))


def _checksum(links: Links, size: int) -> int:
    """Of the links among the first `size` nodes, in whichever order and direction they are listed."""
    source, target, weight, _ = links.undirected_edges()
    is_inside = (source < size) & (target < size) & (source != target)
    if weight is not None:
        is_inside &= weight > 0
    pairs = (source[is_inside].long() * size + target[is_inside]).unique()
    return zlib.crc32(pairs.to("cpu", torch.int64).numpy())
