"""Compiling kernels. No other package knows Numba's internals or imports it."""
