"""Reading a graph from an edge list and a table of nodes, as people save them. Nothing here needs torch.

reader       `read_graph`, which joins the parts below
nodes        ids, labels and the split       columns    which column is for what      numeric    cells as numbers
edges        the sparse matrix               index      ids as node numbers
delimited    text files, cut up by `lines`   files      Parquet, .npy and .npz        saved_graph    DGL's files
table        the form that all of these files are given
"""

from sgc_dgl.tables.reader import GraphData, Layout, read_graph

__all__ = ["GraphData", "Layout", "read_graph"]
