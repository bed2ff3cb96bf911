"""Which heads can pay, with the labels and the graph at hand."""

from torch import Tensor

from sgc_dgl.learning.blending import Judge
from sgc_dgl.learning.objective import Objective
from sgc_dgl.tasks.nodes.labels import Labels
from sgc_dgl.tasks.nodes.links import Links

FEW_LABELS_PER_CLASS = 25
MIN_LABELS_FOR_NETWORKS = 250
MIN_LABELS_FOR_ONE_FOLD = 750  # A network is trained only once, so without val, one fold must be enough to judge by.
MAX_NODES_FOR_ROUNDS, MAX_EDGES_FOR_ROUNDS = 60_000, 5_000_000
MANY_FEATURES = 128
SOLVED = 0.002  # A share of the error of always guessing the mean.
CLEAR_GAIN = 0.85  # Smoothing clearly helps if it leaves less than this share of the error.


def has_labels_for_networks(labels: Labels) -> bool:
    needed = MIN_LABELS_FOR_NETWORKS if labels.val.size else MIN_LABELS_FOR_ONE_FOLD
    return labels.train.size >= needed and not _has_few_labels(labels)


def is_small_enough_for_rounds(links: Links) -> bool:
    """Each step of that network passes over the whole graph. Past these sizes, the MLP stands in."""
    return links.num_nodes <= MAX_NODES_FOR_ROUNDS and links.given.num_edges <= MAX_EDGES_FOR_ROUNDS


def is_linear_enough(labels: Labels, n_features: int, judge: Judge, smoothed: Tensor, own: Tensor | None) -> bool:
    """It is if it leaves no error, or if labels are few, features many, and neighbours clearly agree.

    `smoothed` is the linear model's held-out scores, and `own` those without the graph, if that was tried.
    """
    has_one_class = labels.objective is Objective.MULTICLASS and len(smoothed) == 1
    if has_one_class or not judge.val.size:
        return True
    error, error_of_the_mean = judge.error(smoothed), float(judge.val.targets.var(1, correction=0).sum())
    if error <= SOLVED * error_of_the_mean:
        return True
    neighbours_agree = own is not None and error <= CLEAR_GAIN * judge.error(own)
    return neighbours_agree and _has_few_labels(labels) and n_features > MANY_FEATURES


def _has_few_labels(labels: Labels) -> bool:
    n_classes = len(labels.train.targets) if labels.objective is Objective.MULTICLASS else 1
    return labels.train.size <= FEW_LABELS_PER_CLASS * n_classes
