"""Text classification on a graph of words and documents."""

from sgc_dgl.learning.tokens import tokenize
from sgc_dgl.tasks.text.estimator import TextClassifier

__all__ = ["TextClassifier", "tokenize"]
