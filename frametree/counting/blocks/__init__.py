"""Rows that come a batch at a time, as in a stream or Spark: binned once, and counted in blocks."""
