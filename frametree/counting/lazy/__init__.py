"""Counting the rows of a Polars LazyFrame, one batch at a time."""
