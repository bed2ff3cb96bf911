"""What a sampler drew at each node, and how many of the parent's edges each drawn edge stands for."""

import math
from typing import NamedTuple

import numpy as np


class Draw(NamedTuple):
    """Counts of in-edges for each output node of a block. A sampler draws first, then removes the excluded edges."""

    degrees: np.ndarray  # In the parent.
    excluded: np.ndarray  # Of those.
    drawn: np.ndarray  # In the block.
    has_repeats: bool  # Whether an edge is known to be there twice.

    @property
    def fanout(self) -> int:
        return int(self.drawn.max(initial=0))

    def is_uniform(self) -> bool:
        """Whether each node drew min(degree, fan-out) edges, or with replacement the fan-out."""
        without_replacement, with_replacement = np.minimum(self.degrees, self.fanout), (self.degrees > 0) * self.fanout
        return np.array_equal(self.drawn, without_replacement) or np.array_equal(self.drawn, with_replacement)

    def multipliers(self) -> np.ndarray:
        """For each node, the factor that makes the sum over its drawn edges an unbiased estimate of the whole sum."""
        remaining, fanout = self.degrees - self.excluded, self.fanout
        multipliers = remaining / np.maximum(self.drawn, 1)
        if not self.excluded.any() or np.array_equal(self.drawn, remaining):
            return multipliers
        # A node that draws only excluded edges receives nothing. Its other draws must make up for that.
        if self.has_repeats or (self.drawn > remaining).any():
            only_excluded = (self.excluded / np.maximum(self.degrees, 1)) ** fanout
        else:
            only_excluded = np.zeros(len(remaining))
            for node in np.flatnonzero((self.excluded >= fanout) & (self.drawn > 0)):
                only_excluded[node] = math.comb(self.excluded[node], fanout) / math.comb(self.degrees[node], fanout)
        return multipliers / np.where(self.drawn > 0, 1 - only_excluded, 1)
