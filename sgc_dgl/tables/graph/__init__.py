"""Step 3: from the columns with a role to a graph.

nodes       the order of the nodes            false_rows    rows that are no nodes
edges       the sparse matrix                 index         from ids to node numbers
features    columns of numbers and vectors    numbers       the decimal mark of a file
labels      classes, targets and the split    assembly      all of these as a `GraphData`
"""
