"""Replicas that follow a path of distributions, for sampling and Z."""
