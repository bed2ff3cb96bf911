"""From a neighbour sampler's blocks to a chain of matrices, each an unbiased estimate of some rows of the parent's S.

    S[v, u] is estimated by  r[v] * weight * c[u] * (how many of v's in-edges each drawn one stands for)

`parent` has the scales r and c and the weights, `reading` checks a block against it, `draws` gives the last factor, and
`chain` builds the matrices. A self-loop that the operator added is no edge of the parent, so it is always there.
"""

from sgc_dgl.graph.sampling.chain import as_blocks, sample_of
from sgc_dgl.graph.sampling.parent import CPU, Parent

__all__ = ["CPU", "Parent", "as_blocks", "sample_of"]
