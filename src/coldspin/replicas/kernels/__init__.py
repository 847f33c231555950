"""Compiled code that every kind of replica shares."""
