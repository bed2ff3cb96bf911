"""From features of any kind, or none, to scaled ones that no outlier dominates."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from numpy.typing import NDArray

from sgc_dgl.learning.idf import document_frequency
from sgc_dgl.learning.matrix import FeatureMatrix, Features, check_features, is_mostly_zero, is_table, values
from sgc_dgl.learning.numeric import NumericTransformer
from sgc_dgl.learning.scaling import Scaled, Scaling

if TYPE_CHECKING:
    from sgc_dgl.learning.columns import ColumnEncoder

MOSTLY_ZERO = -1  # The group of the single columns that are.
ROWS_INSPECTED = 500
LARGEST_COLUMN = 10  # times the median column
SIGNED = 0.01  # With a larger share of negative entries, features are no counts.


class NodeFeatures(NamedTuple):
    """What users brought, as numbers."""

    matrix: FeatureMatrix | None  # None if there is nothing that tells nodes apart
    groups: NDArray  # (F,) The outputs of one source, such as a category or a bag of words, share a number.
    num_nodes: int | None
    encoder: "ColumnEncoder | None"


class ScaledFeatures(NamedTuple):
    rows: Scaled
    is_centred: bool


def read_features(feat: Features | None) -> NodeFeatures:
    """Check or encode `feat`. No validation can choose a view here, so whatever has heavy tails becomes its ranks."""
    if feat is None:
        return NodeFeatures(None, np.empty(0, int), None, None)
    encoder = None
    if is_table(feat):
        from sgc_dgl.learning.columns import ColumnEncoder

        encoder = ColumnEncoder()
        matrix = encoder.fit_transform(feat)
        groups = np.repeat(
            np.arange(len(encoder.slices_)), [part.stop - part.start for part in encoder.slices_.values()]
        )
    else:
        matrix = check_features(feat)
        matrix = NumericTransformer.fit(matrix, standardize=True).ranks_only().transform(matrix)
        groups = np.arange(matrix.shape[1])
    # One rare word says too little to be judged, so the single columns that are mostly zero stand together.
    is_rare = (np.bincount(groups)[groups] == 1) & (2 * document_frequency(matrix) < matrix.shape[0])
    return NodeFeatures(
        matrix if _varies(matrix) else None, np.where(is_rare, MOSTLY_ZERO, groups), matrix.shape[0], encoder
    )


def scale_features(matrix: FeatureMatrix | None, links: sp.csr_array, device: torch.device) -> ScaledFeatures:
    """Counts get rows of length 1, and are not centred. Measurements are centred, and put in one unit."""
    if matrix is None:
        matrix = _neighbour_features(links)
        return ScaledFeatures(Scaled(matrix, _uncentred(Scaling.fit("none", matrix)), device), is_centred=False)
    is_signed = np.count_nonzero(values(matrix) < 0) > SIGNED * np.count_nonzero(values(matrix))
    if matrix.shape[1] > 1 and is_mostly_zero(matrix) and not is_signed:
        return ScaledFeatures(Scaled(matrix, _count_scaling(matrix), device), is_centred=False)
    return ScaledFeatures(Scaled(matrix, Scaling.fit("none", matrix), device), is_centred=True)


def _varies(matrix: FeatureMatrix) -> bool:
    """Tell whether any two rows differ."""
    if isinstance(matrix, np.ndarray):
        return bool((matrix != matrix[:1]).any())
    row_lengths = np.diff(matrix.indptr)
    return bool((row_lengths != row_lengths[:1]).any()) or (matrix[1:] != matrix[:-1]).nnz > 0


def _neighbour_features(links: sp.csr_array) -> sp.csr_array:
    """Each node's in-neighbours, scaled by degrees that are raised by their mean (Qin and Rohe, 2013).

    With plain degrees, every tiny component would take one of the principal components.
    """
    neighbours = sp.csr_array(links.T + sp.identity(links.shape[0], np.float32))
    degrees = neighbours.sum(1)
    scale = sp.diags((degrees + degrees.mean()) ** -0.5)
    return sp.csr_array(scale @ neighbours @ scale)


def _count_scaling(matrix: FeatureMatrix) -> Scaling:
    """Rows of length 1, after inverse document frequency unless the columns are weighted already."""
    scaling = Scaling.fit("tfidf" if _is_unweighted(matrix) else "unit", matrix)
    # A year or a price among one-hot columns must not drown them, so such a column is brought down to their size.
    typical_entry = matrix.sum(0) / np.maximum(document_frequency(matrix), 1)
    usual_entry = np.median(typical_entry[typical_entry > 0])
    is_large = typical_entry > LARGEST_COLUMN * usual_entry
    damping = np.divide(usual_entry, typical_entry, out=np.ones_like(typical_entry), where=is_large)
    return _uncentred(replace(scaling, columns=scaling.columns * damping))


def _uncentred(scaling: Scaling) -> Scaling:
    return replace(scaling, mean=np.zeros_like(scaling.mean))


def _is_unweighted(matrix: FeatureMatrix) -> bool:
    """Tell whether most entries are whole multiples of their row's least: counts, perhaps divided by their sum."""
    rows = sp.csr_array(matrix[:: 1 + matrix.shape[0] // ROWS_INSPECTED])
    lengths = np.diff(rows.indptr)
    least = np.minimum.reduceat(rows.data, rows.indptr[:-1][lengths > 0])
    multiples = rows.data / np.repeat(least, lengths[lengths > 0])
    n_whole = np.count_nonzero(abs(multiples - np.rint(multiples)) < 0.01)
    return n_whole >= 0.75 * rows.nnz
