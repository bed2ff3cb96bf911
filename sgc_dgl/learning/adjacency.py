"""Any form of graph as a SciPy matrix, for the tasks that rework its edges before they propagate."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from sgc_dgl.graph import Graph, prepare


def adjacency(
    graph: Graph, edge_weight: Tensor | None = None, num_nodes: int | None = None, *, loops: bool = False
) -> sp.csr_array:
    """`A[source, destination]` in float32. Parallel edges add up, and edges of weight 0 are left out.

    Self-loops are left out too, unless `loops` is set. The arguments are otherwise those of `prepare`.
    """
    choices = {} if hasattr(graph, "self_loops") else {"self_loops": "none"}
    with torch.no_grad():
        operator = prepare(graph, edge_weight, num_nodes=num_nodes, **choices)
        matrix = operator.matrix(torch.device("cpu"), torch.float32)
    sources, targets = matrix.pattern.indices.numpy(), matrix.pattern.rows().numpy()
    weights = np.ones(len(sources), np.float32) if matrix.values is None else matrix.values.numpy()
    kept = (weights > 0) & (loops | (sources != targets))
    return sp.csr_array((weights[kept], (sources[kept], targets[kept])), shape=(operator.num_nodes,) * 2)
