"""Choosing each node's split from its histograms."""
