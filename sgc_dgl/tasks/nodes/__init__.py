"""Estimators of nodes that tune themselves. Start with `search`, which holds the whole search.

classifier, regressor   the public classes
estimator, attributes   what they share, and what users read from them
fitting                 the steps of `fit`
arguments, targets      checking the nodes that users name, and turning their labels into targets
reader, graph           what users bring, as a matrix and as operators
data, features/         what the heads read: hops of the features and of the labels
budget                  every threshold on a problem's size
search, heads/          the heads, and how they are tried and blended
views                   ranks or raw values, clipped or raw targets: what validation chooses before the heads run
copies                  the nodes that must stay on one side of a hold-out
report                  validation scores and column importances
model, known            the fitted ensemble, and how far it trusts known labels
files, migration        saving and loading, and opening the files of earlier releases
"""

from sgc_dgl.tasks.nodes.classifier import NodeClassifier
from sgc_dgl.tasks.nodes.copies import copied_nodes
from sgc_dgl.tasks.nodes.heads.ssgc.formula import Settings
from sgc_dgl.tasks.nodes.regressor import NodeRegressor

__all__ = ["NodeClassifier", "NodeRegressor", "Settings", "copied_nodes"]
