"""Lazy clause generation: propagation over whole numbers that learns from its conflicts."""
