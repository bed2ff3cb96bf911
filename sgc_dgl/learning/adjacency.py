"""Any form of graph as a SciPy matrix, for the tasks that rework its edges before they propagate."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from sgc_dgl.graph import Graph, Operator, prepare


def adjacency(
    graph: Graph, edge_weight: Tensor | None = None, num_nodes: int | None = None, *, loops: bool = False
) -> sp.csr_array:
    """`A[source, destination]` in float32. Parallel edges add up, and edges of weight 0 are left out.

    Self-loops are left out too, unless `loops` is set. An `Operator` then gives those that `prepare` added as well.
    The other arguments are those of `prepare`.
    """
    self_loops = graph.self_loops if isinstance(graph, Operator) else "none"
    with torch.no_grad():
        operator = prepare(graph, edge_weight, num_nodes=num_nodes, self_loops=self_loops)
        matrix = operator.matrix(torch.device("cpu"), torch.float32)
    sources, starts = matrix.pattern.indices.numpy(), matrix.pattern.indptr.numpy()
    weights = np.ones(len(sources), np.float32) if matrix.values is None else matrix.values.detach().numpy()
    starts = starts.astype(np.int32) if len(sources) < 2**31 else starts  # Or SciPy would widen the sources too.

    links = sp.csc_array((weights, sources, starts), shape=(operator.num_nodes, operator.num_nodes)).tocsr()
    links.sum_duplicates()
    if not loops:
        rows = np.repeat(np.arange(operator.num_nodes, dtype=np.int32), np.diff(links.indptr))
        links.data[rows == links.indices] = 0
    links.eliminate_zeros()
    return links
