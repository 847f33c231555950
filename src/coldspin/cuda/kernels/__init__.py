"""Kernels for the card. A block of threads holds a few replicas, and never waits for another."""
