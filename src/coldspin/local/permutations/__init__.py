"""Search of tours and quadratic assignments."""
