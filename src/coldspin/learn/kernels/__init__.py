"""Compiled arithmetic for learning."""
