"""Compiled moves that keep detailed balance."""
