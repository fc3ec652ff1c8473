"""Tiled palettes: each tile of a picture takes one of several. Start at `reduction`."""
