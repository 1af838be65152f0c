"""The writer: a process of its own that turns a run's feed, or its folder, into a Rerun recording."""
