"""The kinds of target. Each family owns its sums, impurity, test, intervals and score."""
