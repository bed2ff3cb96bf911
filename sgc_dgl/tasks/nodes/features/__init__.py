"""The columns that the heads on hops read.

projection   features of any kind and width as a few hundred dense columns
hops         concatenated hops of those columns, and what the graph's structure says of each node
labels       hops of the known labels, in which no node sees its own
"""
