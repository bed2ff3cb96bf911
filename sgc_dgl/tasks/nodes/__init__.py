"""Estimators of nodes that tune themselves.

classifier, regressor   the public classes
estimator               what they share: arguments in, predictions out
features, links         what users bring, as a matrix and as operators
coding, labels          labels of any kind as targets, and the folds to validate on
copies                  the nodes that must stay on one side of a hold-out
search, worth           how heads are tried and blended, and which can pay
linear/                 the linear SSGC model, and the search for its settings
heads/                  the other heads: hops side by side, the network, label propagation
ensemble                the heads that were kept, with their blends
report                  what `fit` tells about the model,
fitted_attributes       and where users read it
memory                  the labels that a model with no features keeps
files                   saving and loading
"""

from sgc_dgl.tasks.nodes.classifier import NodeClassifier
from sgc_dgl.tasks.nodes.linear.model import Settings
from sgc_dgl.tasks.nodes.regressor import NodeRegressor

__all__ = ["NodeClassifier", "NodeRegressor", "Settings"]
