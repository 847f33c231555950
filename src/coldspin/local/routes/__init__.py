"""Ruin and recreate, for any graph with sequences."""
