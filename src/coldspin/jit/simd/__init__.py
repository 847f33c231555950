"""Explicit vectors for kernels, and the random numbers and tests that are built on them."""
