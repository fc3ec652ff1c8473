"""Colours and palettes as text and files."""
