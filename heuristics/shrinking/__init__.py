"""The search of `shrink`, over every pixel's label and the palette together."""
