"""From a palette to each pixel's label. Start at `labeler`."""
