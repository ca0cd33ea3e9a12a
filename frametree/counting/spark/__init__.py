"""A Spark frame as a source: binned once, with its blocks in Spark's own cache."""
