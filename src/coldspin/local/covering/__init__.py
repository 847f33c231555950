"""Search for set covers."""
