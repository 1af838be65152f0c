"""A companion computer for nexus, on a serial line to PX4."""
