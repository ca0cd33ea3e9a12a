"""What changes with new rows, or with a new tree."""
