"""Compiled searches of sums of small tables."""
