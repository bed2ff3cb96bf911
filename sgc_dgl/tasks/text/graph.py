"""The graph of Yao, Mao and Luo (AAAI 2019), with the words numbered first and the documents after them.

A = | I + max(PMI, 0)   TF-IDF^T |
    | TF-IDF            I        |
"""

import numpy as np
import scipy.sparse as sp

from sgc_dgl.graph import Operator, prepare
from sgc_dgl.learning.idf import inverse_document_frequency
from sgc_dgl.learning.symmetry import symmetrize
from sgc_dgl.learning.tokens import Corpus
from sgc_dgl.tasks.text.pmi import positive_pmi


def text_graph(corpus: Corpus, counts: sp.csr_array, window: int) -> Operator:
    """Build the operator of `corpus`, whose `counts()` the caller has at hand. It is symmetric."""
    idf = inverse_document_frequency(counts, smooth=False).astype(np.float32)
    tfidf = sp.csr_array((counts.data * idf[counts.indices], counts.indices, counts.indptr), shape=counts.shape)
    below_diagonal = sp.vstack([positive_pmi(corpus, window), tfidf], format="csr")
    n_nodes = below_diagonal.shape[0]
    below_diagonal.resize(n_nodes, n_nodes)
    return prepare(symmetrize(below_diagonal), self_loops="always")
