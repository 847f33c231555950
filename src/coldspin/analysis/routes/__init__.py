"""What a search for routes can look up in tables, and what it must leave to the graph."""
