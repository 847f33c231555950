"""Compiled code that builds views, and the forms in which kernels read them."""
