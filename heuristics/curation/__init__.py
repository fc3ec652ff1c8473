"""Which examples to label, on the same loop as the colours. Start at `selection`."""
