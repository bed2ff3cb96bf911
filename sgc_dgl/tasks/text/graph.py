"""The graph of Yao, Mao and Luo (AAAI 2019), with the words numbered first and the documents after them.

A = | I + max(PMI, 0)   TF-IDF^T |
    | TF-IDF            I        |
"""

import numpy as np
import scipy.sparse as sp
import torch

from sgc_dgl.graph import Operator, prepare
from sgc_dgl.learning.tokens import Corpus
from sgc_dgl.tasks.text.pmi import positive_pmi


def text_graph(corpus: Corpus, counts: sp.csr_array, window: int) -> Operator:
    """Build the operator of `corpus`, whose `counts()` the caller has at hand. It is symmetric."""
    n_documents, n_words = counts.shape
    holding = np.bincount(counts.indices, minlength=n_words)
    idf = np.log(n_documents / np.maximum(holding, 1), dtype=np.float32)
    pmi, uses = positive_pmi(corpus, window).tocoo(copy=False), counts.tocoo(copy=False)
    nodes = np.arange(n_words + n_documents)
    later, earlier = [pmi.row, uses.row + n_words], [pmi.col, uses.col]
    ends = np.concatenate([*later, *earlier, nodes, *earlier, *later, nodes], dtype=np.int32).reshape(2, -1)
    weights = np.concatenate([pmi.data, uses.data * idf[uses.col]] * 2 + [np.ones(len(nodes), np.float32)])
    del pmi, later, earlier  # On a large corpus they are a fifth of the peak.
    return prepare(torch.from_numpy(ends), torch.from_numpy(weights), num_nodes=len(nodes), self_loops="none")
