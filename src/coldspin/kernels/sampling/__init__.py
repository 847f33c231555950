"""Moves that keep detailed balance, for 64 replicas at once."""
