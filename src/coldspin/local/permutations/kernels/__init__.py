"""Compiled moves of one permutation."""
