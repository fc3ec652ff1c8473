"""The two pages for a browser: the live preview, and the review of a batch."""
