"""Step 3: from the columns with a role to a graph.

nodes       the order of the nodes            joining       several tables of nodes as one
edges       the sparse matrix                 index         from ids to node numbers
unknown     ends that are no ids              false_rows    rows that are no nodes
features    feature columns and numbers       labels        classes, lists of them, and targets
split       train, val and test               assembly      all of these as a `GraphData`
"""
