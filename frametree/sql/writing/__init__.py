"""A tree as SQL text."""
