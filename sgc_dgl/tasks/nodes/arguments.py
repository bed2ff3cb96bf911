"""Checking the arguments that name nodes, and that pandas objects which are read by position agree."""

import sys
from collections.abc import Sized

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sgc_dgl.graph import Graph, Nodes, node_ids, read_edges
from sgc_dgl.graph.edges import is_edge_list
from sgc_dgl.learning.labels import check_labels
from sgc_dgl.learning.matrix import Features
from sgc_dgl.learning.objective import Objective
from sgc_dgl.tasks.nodes.targets import Encoding


def count_nodes(graph: Graph, feat: Features | None, labels: object, at_least: int = 0) -> int | None:
    """The number of nodes, where the graph may not tell it: the last nodes of a list of edges may have none."""
    if feat is not None:
        return np.shape(feat)[0]
    if not is_edge_list(graph):
        return None
    return len(labels) if isinstance(labels, Sized) else max(at_least, read_edges(graph).num_nodes)


def check_same_order(**arguments: object) -> None:
    """Refuse pandas objects with a row for each node whose indexes hold the same entries in different orders."""
    pandas = sys.modules.get("pandas")
    kinds = () if pandas is None else (pandas.DataFrame, pandas.Series)
    indexes = {name: value.index for name, value in arguments.items() if isinstance(value, kinds)}
    first = next(iter(indexes), "")
    for name, index in indexes.items():
        if len(index) == len(indexes[first]) and not index.equals(indexes[first]) and index.isin(indexes[first]).all():
            raise ValueError(
                f"{first} and {name} have the same index in different orders, and rows are matched by position. Put "
                f"them in the order of the graph's nodes, as with {name}.reindex({first}.index)."
            )


def sorted_ids(nodes: Nodes, size: int, name: str) -> NDArray:
    return np.unique(node_ids(nodes, size, name).cpu().numpy())


def split_nodes(train: Nodes, val: Nodes | None, size: int) -> tuple[NDArray, NDArray]:
    """The checked, sorted ids of `train` and `val`."""
    train_ids = sorted_ids(train, size, "train")
    val_ids = train_ids[:0] if val is None else sorted_ids(val, size, "val")
    if not len(train_ids):
        raise ValueError("train holds no nodes. Give the ids, or a mask, of the nodes whose labels to learn from.")
    shared = np.intersect1d(train_ids, val_ids)
    if len(shared):
        raise ValueError(f"train and val overlap in {len(shared):,} nodes, first node {shared[0]}. Keep each in one.")
    return train_ids, val_ids


def read_known(
    encoding: Encoding, labels: ArrayLike | None, known: Nodes | None, size: int
) -> tuple[NDArray, NDArray] | None:
    """The known nodes and their truth, or None if there are none. A class that the model lacks tells it nothing."""
    if (labels is None) != (known is None):
        raise ValueError("labels and known go together: known is a mask, or the ids, of the labels that may be used.")
    if labels is None or known is None:
        return None
    nodes = sorted_ids(known, size, "known")
    if not len(nodes):
        return None
    truth = encoding.truth(check_labels(labels, size, nodes, advice="Leave nodes with no label out of known."))
    if encoding.objective is not Objective.MULTICLASS:
        return nodes, truth
    if (truth < 0).all():
        raise ValueError("No label at known is among the model's classes_. Spell them as they were in fit.")
    return nodes[truth >= 0], truth[truth >= 0]
