"""A tree as SQL for thirteen dialects, and the check that an engine agrees with `predict`."""
