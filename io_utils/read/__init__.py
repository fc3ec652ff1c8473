"""Pictures and animations in. Start at `clips`."""
