"""From features of any kind, or none, to scaled ones that no outlier dominates."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch

from sgc_dgl.learning.idf import document_frequency
from sgc_dgl.learning.matrix import FeatureMatrix, Features, check_features, is_frame, values
from sgc_dgl.learning.outliers import FAR_IN_SPARSE
from sgc_dgl.learning.robust import RobustScaling
from sgc_dgl.learning.scaling import Scaled, Scaling, looks_like_counts

if TYPE_CHECKING:
    from sgc_dgl.learning.columns import ColumnEncoder

ROWS_INSPECTED = 500
LOUDEST_COLUMN = 10  # times the median column
LOUDEST_ENTRY = 3  # times its column's typical one. Rows get length 1, so a louder entry would silence its row.


class NodeFeatures(NamedTuple):
    """What users brought, as numbers."""

    matrix: FeatureMatrix | None  # None if there is nothing that tells nodes apart
    num_nodes: int | None
    encoder: "ColumnEncoder | None"


class ScaledFeatures(NamedTuple):
    rows: Scaled
    is_centred: bool


def read_features(feat: Features | None) -> NodeFeatures:
    """Check or encode `feat`, so that no sentinel, far value or heavy tail is left in it."""
    if feat is None:
        return NodeFeatures(None, None, None)
    encoder = None
    if is_frame(feat):
        from sgc_dgl.learning.columns import ColumnEncoder

        encoder = ColumnEncoder()
        matrix = encoder.fit_transform(feat)
    else:
        matrix = _tamed(check_features(feat))
    return NodeFeatures(matrix if _varies(matrix) else None, matrix.shape[0], encoder)


def scale_features(features: NodeFeatures, links: sp.csr_array, device: torch.device) -> ScaledFeatures:
    """Counts get rows of length 1, and are not centred. Measurements are centred, and put in one unit."""
    matrix = features.matrix
    if matrix is None:
        matrix = _neighbour_features(links)
        return ScaledFeatures(Scaled(matrix, _uncentred(Scaling.fit("none", matrix)), device), is_centred=False)
    if matrix.shape[1] > 1 and looks_like_counts(matrix):
        return ScaledFeatures(Scaled(matrix, _count_scaling(matrix), device), is_centred=False)
    is_in_one_unit = features.encoder is not None or isinstance(matrix, np.ndarray)
    scaling = Scaling.fit("none" if is_in_one_unit else "standard", matrix)
    return ScaledFeatures(Scaled(matrix, scaling, device), is_centred=True)


def _tamed(matrix: FeatureMatrix) -> FeatureMatrix:
    """Columns that are mostly zero stay so, since they may be counts."""
    is_mostly_zero = 2 * np.count_nonzero(values(matrix)) < matrix.shape[0] * matrix.shape[1]
    if is_mostly_zero:
        if _has_only_small_counts(matrix):
            return matrix
        sparse = sp.csr_array(matrix)
        capped = sp.csr_array(RobustScaling.fit(sparse, cap=LOUDEST_ENTRY).transform(sparse))
        if sp.issparse(matrix):
            return capped
        if looks_like_counts(capped):
            return capped.toarray()
    return RobustScaling.fit(matrix).transform(matrix)


def _has_only_small_counts(matrix: FeatureMatrix) -> bool:
    """A quick test that spares the usual bag of words the search for outliers."""
    stored = values(matrix)
    largest = stored.max(initial=0)
    is_too_small = (stored < largest / FAR_IN_SPARSE) & (stored != 0)
    return largest <= FAR_IN_SPARSE and not is_too_small.any()


def _varies(matrix: FeatureMatrix) -> bool:
    """Tell whether any two rows differ."""
    if isinstance(matrix, np.ndarray):
        return bool((matrix != matrix[:1]).any())
    row_lengths = np.diff(matrix.indptr)
    return bool((row_lengths != row_lengths[:1]).any()) or (matrix[1:] != matrix[:-1]).nnz > 0


def _neighbour_features(links: sp.csr_array) -> sp.csr_array:
    """Each node's in-neighbours, scaled by degrees that are raised by their mean (Qin and Rohe, 2013).

    With plain degrees, every tiny component would take one of the leading directions.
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
    is_loud = typical_entry > LOUDEST_COLUMN * usual_entry
    damping = np.divide(usual_entry, typical_entry, out=np.ones_like(typical_entry), where=is_loud)
    return _uncentred(scaling._replace(columns=scaling.columns * damping))


def _uncentred(scaling: Scaling) -> Scaling:
    return scaling._replace(mean=np.zeros_like(scaling.mean))


def _is_unweighted(matrix: FeatureMatrix) -> bool:
    """Tell whether most entries are whole multiples of their row's least: counts, perhaps divided by their sum."""
    rows = sp.csr_array(matrix[:: 1 + matrix.shape[0] // ROWS_INSPECTED])
    lengths = np.diff(rows.indptr)
    least = np.minimum.reduceat(rows.data, rows.indptr[:-1][lengths > 0])
    multiples = rows.data / np.repeat(least, lengths[lengths > 0])
    n_whole = np.count_nonzero(abs(multiples - np.rint(multiples)) < 0.01)
    return n_whole >= 0.75 * rows.nnz
