"""Reports for the analyst who fits the tree."""
