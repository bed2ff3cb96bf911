"""Text classification on a graph of words and documents."""

from sgc_dgl.tasks.text.estimator import TextClassifier
from sgc_dgl.tasks.text.tokens import tokenize

__all__ = ["TextClassifier", "tokenize"]
