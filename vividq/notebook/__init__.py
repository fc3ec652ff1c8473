"""The contest's submission: the solver as one notebook cell."""
