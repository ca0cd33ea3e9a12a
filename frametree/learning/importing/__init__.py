"""Restating a fitted scikit-learn tree, or a pipeline that ends in one, on the raw columns."""
