"""Pictures and animations in memory, and the one loader that makes them. Start at `clips`."""
