"""The inner loops of tiled palettes. Start at `relax`."""
