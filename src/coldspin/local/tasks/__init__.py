"""Searches that build schedules, for any graph with tasks."""
