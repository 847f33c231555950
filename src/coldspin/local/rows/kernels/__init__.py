"""Compiled searches of bits under linear rows."""
