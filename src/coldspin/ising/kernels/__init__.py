"""Sweeps of free bits and spins."""
