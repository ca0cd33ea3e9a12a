"""Growing a tree, a level at a time."""
