"""Cached views of a problem, each derived from it one way."""
