"""Every threshold on the size of a problem: what is worth trying, and how much of it."""

import math
from dataclasses import dataclass

from sgc_dgl.filters import MAX_HOPS
from sgc_dgl.learning.folds import Labels
from sgc_dgl.learning.matrix import FeatureMatrix, values
from sgc_dgl.learning.objective import Objective
from sgc_dgl.tasks.nodes.graph import GraphViews

LARGE = 5e8  # The numbers that one hop or product reads. Past this, the search tries less.
MANY_NODES = 400_000  # Past this, memory sets the widths.
MANY_LABELS = 15_000
FEW_LABELS_PER_CLASS = 25
MIN_LABELS_FOR_NETWORKS = 250  # Without val, three times as many, since one fold must then be enough to judge by.
MAX_NODES_FOR_GNN, MAX_EDGES_FOR_GNN = 60_000, 5_000_000  # Each of its steps passes over the whole graph.
HELD_OUT_PARTS = 5  # Without val, each fold holds out a fifth of train,
ENOUGH_VAL = 500  # and folds are added until this many nodes have been held out.


@dataclass(frozen=True)
class SearchBudget:
    """What one search may spend."""

    max_hops: int  # The furthest that a head may look.
    has_fixed_hops: bool
    is_large: bool
    has_few_labels: bool
    n_folds: int  # If there is no val.
    trains_gnn: bool
    trains_mlp: bool
    spreads_labels: bool  # Whether heads that solve for the known labels on the whole graph are worth their time.
    tries_every_learner: bool  # If not, only the best on hops goes on to the other inputs.
    slack: float  # The share of the error that a further head must remove, since each makes predictions slower.
    ks: tuple[int, ...]  # The linear model's hops.
    max_measurements: int  # More dense columns than this are reduced to their principal components.
    components: int  # How many of those are computed,
    hopped_components: int  # and how many are propagated.
    feature_hops: int
    label_hops: int
    label_folds: int
    tree_cells: float  # What one round of boosting may read.
    gnn_steps: float
    max_compared: int = 20_000  # Settings are compared on at most this many training nodes, and held-out ones.
    max_train: int = 300_000  # A head on hops learns from at most this many rows. All labels are still propagated.
    max_subgraph: int = 50_000  # The nodes on which columns are permuted, or their views compared.
    max_named_columns: int = 64  # More columns than this are not permuted one by one.

    @classmethod
    def for_size(
        cls, graph: GraphViews, matrix: FeatureMatrix, train: Labels, has_val: bool, k: int | None = None
    ) -> "SearchBudget":
        """`k` is the number of hops, if the user fixed it."""
        (n_nodes, width), n_edges = matrix.shape, graph.given.num_edges
        n_stored = len(values(matrix))  # The rows of a dense matrix, or the entries of a sparse one.
        is_large = (n_edges + n_stored) * min(width, 128) > LARGE
        n_classes = len(train.targets) if train.objective is Objective.MULTICLASS else 1
        has_few_labels = train.size <= FEW_LABELS_PER_CLASS * n_classes
        max_hops = MAX_HOPS if k is None else k
        trains_network = not has_few_labels and train.size >= MIN_LABELS_FOR_NETWORKS * (1 if has_val else 3)
        trains_gnn = trains_network and max_hops > 0 and n_nodes <= MAX_NODES_FOR_GNN and n_edges <= MAX_EDGES_FOR_GNN
        return cls(
            max_hops=max_hops,
            has_fixed_hops=k is not None,
            is_large=is_large,
            has_few_labels=has_few_labels,
            n_folds=1 if trains_network else math.ceil(ENOUGH_VAL * HELD_OUT_PARTS / train.size),
            trains_gnn=trains_gnn,
            trains_mlp=trains_network and not trains_gnn,
            spreads_labels=max_hops > 0 and not is_large,
            tries_every_learner=train.size <= MANY_LABELS,
            slack=0.01 if is_large else 0.0,
            ks=(0, 1, 2, 4, 8) if is_large else (0, 1, 2, 4, 8, 16, 32),
            max_measurements=128 if n_nodes > MANY_NODES else 512,
            components=64 if n_nodes > MANY_NODES else 256,
            hopped_components=128 if is_large else 32,  # On a large graph, they are all that the other heads see.
            feature_hops=min(max_hops, 2 if is_large else 8),
            label_hops=min(max_hops, 2 if is_large else 5),
            label_folds=4 if is_large else 10,
            tree_cells=min(max(500 * n_nodes, 1e6), 2e7),
            gnn_steps=min(1.5e7 / n_nodes, 0.15 * n_nodes),  # On a small graph, a step's fixed cost would show.
        )
