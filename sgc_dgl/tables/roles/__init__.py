"""Step 2: from a table's columns to their roles.

ids          the id is the node column whose values the edges use
ends         an edge's ends are the columns whose values are ids
edges        those, and the weight, for each file
bipartite    whether the targets are another kind of node
nodes        the label, the split and the features
"""
