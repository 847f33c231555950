"""Compiled moves over any graph of expressions."""
