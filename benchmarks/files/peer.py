"""What a data scientist would try first: scikit-learn's boosting on the columns and two means over neighbours."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import OneHotEncoder, normalize

MOST_WORDS, MOST_LEVELS = 1000, 100  # The trees take only dense columns.


class Task(NamedTuple):
    folder: str
    label: str
    id: str
    text: str | None = None
    ignore: str | None = None
    is_regression: bool = False


def boosting_score(task, edges, nodes, split, seed):
    """The accuracy, or R^2, on the rows whose `split` is test."""
    table = pd.read_csv(nodes, index_col=task.id).drop(columns=task.ignore or [])
    labels = table.pop(task.label).to_numpy()
    ends = pd.read_csv(edges)
    source, target = (table.index.get_indexer(ends.iloc[:, side]) for side in (0, 1))
    listed = sp.csr_array((np.ones(len(ends)), (source, target)), shape=(len(table), len(table)))
    mean = normalize((listed + listed.T > 0).astype(float), "l1")

    own = np.hstack([encode(cells, is_text=name == task.text) for name, cells in table.items()])
    one_hop = mean @ np.where(np.isnan(own), np.nanmedian(own, axis=0), own)
    features = np.hstack([own, one_hop, mean @ one_hop])

    learn, test = np.isin(split, ["train", "val"]), split == "test"
    trees = HistGradientBoostingRegressor if task.is_regression else HistGradientBoostingClassifier
    # Without the penalty, the trees diverge where there are many small classes.
    model = trees(l2_regularization=1.0, max_features=0.3, random_state=seed).fit(features[learn], labels[learn])
    return model.score(features[test], labels[test])


def encode(cells, is_text):
    if is_text:
        return TfidfVectorizer(max_features=MOST_WORDS, sublinear_tf=True).fit_transform(cells.fillna("")).toarray()
    if pd.api.types.is_numeric_dtype(cells):
        return cells.to_numpy(float)[:, None]
    return OneHotEncoder(max_categories=MOST_LEVELS, sparse_output=False).fit_transform(cells.fillna("").to_frame())
