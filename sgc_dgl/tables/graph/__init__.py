"""Step 3: from the columns with a role to a graph.

nodes       the order of the nodes            index      from ids to node numbers
edges       the sparse matrix                 labels     classes or targets, and the split
features    columns of numbers and vectors    numbers    the decimal mark of a file
assembly    all of these as a `GraphData`
"""
