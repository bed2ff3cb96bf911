"""Step 2: from a table's columns to their roles.

ids      the id is the node column whose values the edges use
edges    an edge's ends are the columns whose values are ids
nodes    the label, the split and the features

adjacency    tables that are no edge lists
"""
