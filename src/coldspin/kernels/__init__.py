"""Compiled code: arrays and scalars in; no labels, no clocks, no policy."""
