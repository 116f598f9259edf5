"""Who listens to whom: adjacency, generators, readers, partitioning and rewiring."""
