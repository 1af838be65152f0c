"""A position controller for nexus, in NumPy."""
