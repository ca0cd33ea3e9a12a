"""A tree as SQL for twelve dialects, and the check that an engine agrees with `predict`."""
