"""From counts to a tree: searching for splits, growing, pruning and editing."""
