"""A node classifier that tunes itself.

estimator   the public class: arguments in, predictions out
search      the order in which settings are tried
trials      fitting one setting, and self-training
scoring     how good a trial is
spaces      the features that a setting gives, with the work shared between settings
labels      labels of any kind as targets, and the folds to validate on
model       the settings, and the fitted formula that they lead to
"""

from sgc_dgl.tasks.node_classifier.estimator import NodeClassifier
from sgc_dgl.tasks.node_classifier.model import Settings

__all__ = ["NodeClassifier", "Settings"]
