"""Flights that check their own result. Run one with `python -m nexus_uav.examples NAME`."""
