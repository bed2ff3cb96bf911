"""The heads that the search tries beside the linear model.

projection          features of any width as a few hundred dense columns
table               hops of those columns side by side, and what the graph's shape says of each node
label_hops          hops of the known labels, in which no node sees its own
evidence            what heads read, built once for all of them
candidates          a head that was scored on held-out nodes, and the study that it was part of
side_by_side        a linear model, boosted trees or an MLP on the table
rounds              training a narrow network with a hop between its layers,
network_head        and predicting with it
label_propagation   the known labels, smoothed
"""
