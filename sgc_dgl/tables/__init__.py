"""Reading a graph from edge lists and tables of nodes, as people save them. `read_graph` takes three steps:

files    from bytes to a `Table` of cells
roles    from a table's columns to their roles, decided from their names and values
graph    from the columns with a role to the edges, features and labels of a `GraphData`

Where two readings fit and would differ, a step raises a `Question`, with the keywords that answer it.
"""

from sgc_dgl.questions import Question
from sgc_dgl.tables.data import GraphData
from sgc_dgl.tables.layout import Layout
from sgc_dgl.tables.reader import read_graph

__all__ = ["GraphData", "Layout", "Question", "read_graph"]
