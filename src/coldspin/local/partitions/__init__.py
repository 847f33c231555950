"""Search for balanced partitions of a graph."""
