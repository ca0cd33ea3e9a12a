"""Reading users' tables: the kinds of column, and their values as plain arrays."""
