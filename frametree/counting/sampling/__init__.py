"""Drawing a seeded sample of the rows, for `max_samples`."""
