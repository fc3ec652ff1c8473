"""From a histogram to a palette. Start at `search`."""
