"""Pictures and animations out. Start at `formats`."""
