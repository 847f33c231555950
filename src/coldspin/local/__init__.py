"""Local search under constraints and over other variables, with a package for each structure."""
