"""Search of a function whose terms are unknown."""
