"""Changes that a person makes to a tree."""
