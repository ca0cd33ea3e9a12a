"""Binning and counting rows that are in memory."""
