"""Which nodes are copies of each other, and so must stay on one side of a hold-out."""

import numpy as np
import torch
from numpy.typing import NDArray

from sgc_dgl.graph import Graph
from sgc_dgl.learning.columns.cells import Columns, is_number_type
from sgc_dgl.learning.matrix import FeatureMatrix, Features
from sgc_dgl.learning.splits import find_copies
from sgc_dgl.tasks.nodes.graph import GraphViews
from sgc_dgl.tasks.nodes.reader import FeatureReader

TELLING = 10  # Rows with this many entries are not equal by chance.
MOST_COPIES, MOST_SHARE = 10, 0.02  # A larger group, by both measures, is a common kind of node and not a copied one.
_PROBES = 4
_GLANCE = 8  # columns


def copied_nodes(graph: Graph, feat: Features | None, nodes: NDArray) -> NDArray[np.int64]:
    """`find_copied_nodes` for the arguments of `fit`, to hold out test nodes as `fit` holds out its own."""
    if isinstance(feat, Columns):
        numbers = [cells for cells in feat.cells.values() if is_number_type(cells)][:_GLANCE]
        if numbers and len(np.unique(find_copies(np.column_stack(numbers)[nodes]))) == len(nodes):
            return np.arange(len(nodes))  # That spares encoding the table.
    _, matrix = FeatureReader.fit(feat)
    if matrix is None:
        return np.arange(len(nodes))
    return find_copied_nodes(GraphViews(graph, None, matrix.shape[0], torch.device("cpu")), matrix, nodes)


def find_copied_nodes(graph: GraphViews, matrix: FeatureMatrix, nodes: NDArray) -> NDArray[np.int64]:
    """An id for each of `nodes`, equal among copies.

    Copies have equal features. Where those are too few to tell nodes apart, as with one column of categories, their
    neighbours must be alike too.
    """
    rows = matrix[nodes]
    own_ids = np.arange(len(nodes))
    same_features = find_copies(rows)
    if (same_features == own_ids).all():
        return own_ids

    surroundings = _surroundings(graph, matrix)[nodes]
    is_alone = ~surroundings.any(1)
    surroundings[is_alone, 0] = own_ids[is_alone] + 0.5
    is_telling = np.asarray((rows != 0).sum(1)).ravel() >= TELLING
    surroundings[is_telling] = 0
    copies = find_copies(same_features[:, None], surroundings)
    is_common = np.bincount(copies)[copies] > max(MOST_COPIES, MOST_SHARE * len(nodes))
    return np.where(is_common, own_ids, copies)


def _surroundings(graph: GraphViews, matrix: FeatureMatrix) -> NDArray:
    """A few random mixes of the features within two hops, rounded so that the order of a sum does not show."""
    probes = np.random.RandomState(0).randn(matrix.shape[1], _PROBES).astype(np.float32)
    mixes = torch.as_tensor(matrix @ probes, dtype=torch.float32, device=graph.device)
    mixes = (mixes - mixes.mean(0)) / mixes.std(0).clamp_min(1e-30)
    return graph.neighbours.mean(mixes, (0, 0.7, 0.3)).half().double().cpu().numpy()
