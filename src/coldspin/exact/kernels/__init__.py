"""Compiled enumeration and variable elimination."""
