"""Connections, and the types and values that come back through them."""
