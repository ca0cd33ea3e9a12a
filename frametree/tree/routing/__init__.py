"""Sending rows to their rules, in arrays or by a Polars expression."""
