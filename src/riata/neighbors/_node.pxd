# The tree's layout. Points are stored by column in leaf order, with their row numbers as a last column.
#
# A node stands for four levels of a k-d tree. It holds one vector of FAN numbers for each of: the lower
# edges of its children's boxes in each column, their upper edges, their links, and their sizes. A leaf
# links to its first point. An inner child has the size INNER, and links to how many nodes further on it
# is. A place without a child has the size 0.

cdef enum:
    # Larger leaves scan more points in vain, and smaller ones need more boxes tested.
    LEAF = 32
    FAN = 16
    INNER = -1
