"""The limits of a match in deflate (RFC 1951)."""

WINDOW, SHORTEST, LONGEST = 32_768, 3, 258  # Its greatest distance, and its lengths.
