"""The kernels of the search for routes."""
