"""File formats, each read and written in one place. `catalog` lists those that are written."""
