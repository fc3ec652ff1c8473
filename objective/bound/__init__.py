"""A proven lower bound on the score. Start at `lower_bound`; docs/bound.md has the argument."""
