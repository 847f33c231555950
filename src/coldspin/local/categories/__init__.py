"""Search of sums of small tables, of which colouring is a case."""
