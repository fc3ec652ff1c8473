"""The sheets that the commands draw."""
