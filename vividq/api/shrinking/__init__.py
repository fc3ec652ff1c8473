"""The steps of `shrink`: read the original, decide what may be done to it, and pack the smallest result."""
