"""Counting rows inside a SQL engine, with queries that only read."""
