"""The engine for free bits and spins."""
