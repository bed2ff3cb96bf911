"""clusters.png: what the search tried, and the nodes in the plane where the clusters' centres lie furthest apart."""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from sgc_dgl.cli.figures.drawing import dot_size, draw_search, save, some_nodes
from sgc_dgl.tasks.clustering import Clustering


def draw_clusters(path: Path, found: Clustering) -> None:
    figure = Figure(figsize=(13, 7))
    was_counted = len(found.modularity_by_count) > 1
    margins = {"left": 0.07, "right": 0.98, "bottom": 0.08, "top": 0.94, "wspace": 0.08, "hspace": 0.35}
    axes = figure.subplot_mosaic("KN;CN" if was_counted else "KN", width_ratios=[3, 5], gridspec_kw=margins)

    draw_search(axes["K"], found.curve, found.k)
    axes["K"].set(title="How far to look", xlabel="hops, k", ylabel="modularity")
    if was_counted:
        draw_search(axes["C"], found.modularity_by_count, found.n_clusters)
        axes["C"].set(title="How many groups", xlabel="clusters", ylabel="modularity")
    _draw_nodes(axes["N"], found)
    save(figure, path)


def _draw_nodes(axes: Axes, found: Clustering) -> None:
    shown = some_nodes(len(found.labels))
    labels = np.asarray(found.labels)[shown]
    points = _in_two_dimensions(np.asarray(found.embedding)[shown], labels)
    palette = colormaps["tab20"](np.r_[0:20:2, 1:20:2])  # the strong colours, and then the pale ones
    colours = palette[labels % len(palette)]
    axes.scatter(points[:, 0], points[:, 1], s=dot_size(len(shown)), c=colours, alpha=0.75, linewidths=0)
    for label in np.unique(labels)[: len(palette)]:
        ring = {"boxstyle": "circle", "facecolor": "white", "edgecolor": palette[label % len(palette)], "linewidth": 2}
        x, y = np.median(points[labels == label], axis=0)
        axes.text(x, y, str(label), ha="center", va="center", bbox=ring)
    count = f"{len(shown):,}" + (f" of {len(found.labels):,}" if len(shown) < len(found.labels) else "")
    axes.set(title=f"{count} nodes, by their embedding and their cluster", xticks=[], yticks=[])


def _in_two_dimensions(rows: NDArray, labels: NDArray) -> NDArray:
    rows = np.pad(rows - rows.mean(axis=0), [(0, 0), (0, 1)])  # A single feature needs a second axis.
    centres = np.stack([rows[labels == label].mean(axis=0) for label in np.unique(labels)])
    # Two centres give only one direction, and then the nodes' own spread gives the other.
    _, directions = np.linalg.eigh(centres.T @ centres + 1e-3 * rows.T @ rows / len(rows))
    two_widest = directions[:, [-1, -2]]
    return rows @ two_widest
