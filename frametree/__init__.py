"""Small decision trees from data frames, as exact SQL and rule tables."""
