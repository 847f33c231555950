"""Search of any graph of expressions."""
