"""What a tree is: columns, splits, nodes, rules, and the file that holds them."""
