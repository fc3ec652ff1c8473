"""About the bits that a literal and a match cost in deflate (RFC 1951) or in GIF's LZW.

Only the costs of literals follow the picture. Were those of matches learnt too, runs and matches just above
would get cheaper with every pass, until the picture was all streaks.
"""

from typing import NamedTuple

import numpy as np

from vividq.objective.arrays import Floats
from vividq.objective.kernels.perception.beam import LONGEST, SHORTEST, WINDOW, Tokens
from vividq.objective.kernels.perception.match_finder import END

UNSEEN = 2.0  # Added to each count, so that what was never used has a cost.
LITERAL_COUNT_EXPONENT = 0.7  # Under 1, or rare colours would get rarer with every pass.
ENTRY_BITS = 28.0  # Of a palette's entry, in its table and in the Huffman code's.
# A literal pays this over the pixels that have its label, so entries that serve few pixels go out of use.
RARE_ENTRY_BITS, RARE_ENTRY_PIXELS = 450.0, 8
LITERAL_BITS, MATCH_BITS = 0.8, 4.3  # Besides those of the label, or of the length and the distance.
LENGTH_BITS = 1.6  # For each doubling.
# Extra bits for runs, and for matches just above. They draw lines, and leave later rows less to choose from.
RUN_PENALTY, MATCH_ABOVE_PENALTY = 4.0, 4.0
CODE_BITS = 11.3  # The mean width of a code in a GIF.
LZW_RARITY = 1.5  # A rare label also wastes strings of the table: this many times its own bits.
LZW_HOLD_BITS, LZW_RUN_BITS = 25.0, 17.0  # Each breaks strings, and a long one takes several codes.


def no_tokens() -> Tokens:
    """Return counts of zero."""
    return Tokens(*(np.zeros(size, np.float32) for size in (END, LONGEST + 1, WINDOW + 1)))


def _deflate_bits(literal_counts: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the bits of each literal, length and distance. A distance of 0 stands for held pixels."""
    counts = literal_counts + UNSEEN
    lengths, distances = (np.log2(np.arange(most + 1).clip(1)) for most in (LONGEST, WINDOW))
    return LITERAL_BITS + np.log2(counts.sum() / counts), LENGTH_BITS * lengths, MATCH_BITS + distances


def estimated_size(counts: Tokens, lzw: bool) -> float:
    """Return about the bytes that these tokens pack into."""
    if lzw:
        return 1 + float(counts.literals.sum() + counts.lengths.sum()) * CODE_BITS / 8
    bits = sum(map(np.dot, counts, _deflate_bits(counts.literals.astype(float))))
    return 1 + float(bits + ENTRY_BITS * np.count_nonzero(counts.literals)) / 8


class BitCosts(NamedTuple):
    """What a parse pays for its tokens, as distortion."""

    tokens: Tokens
    above: float  # More, for a match just above.
    lzw: bool

    @classmethod
    def of(cls, usage: Floats, multiplier: float, lzw: bool) -> "BitCosts":
        """Cost tokens at this Lagrange multiplier, given the literals and the pixels of each label.

        In LZW each token is one code, whatever it stands for.
        """
        counts, pixels = np.pad(usage, [(0, 0), (0, END - usage.shape[1])])
        evened = counts**LITERAL_COUNT_EXPONENT
        literals, lengths, distances = _deflate_bits(evened * counts.sum() / max(evened.sum(), 1))
        if lzw:
            literals = CODE_BITS + LZW_RARITY * (literals - literals.min())
            lengths[:], distances[:], distances[:2] = 0, CODE_BITS, (LZW_HOLD_BITS, LZW_RUN_BITS)
        else:
            distances[1] += RUN_PENALTY
        lengths[: 2 if lzw else SHORTEST] = np.inf
        parts = literals + RARE_ENTRY_BITS / (pixels + RARE_ENTRY_PIXELS), lengths, distances
        tokens = Tokens(*((multiplier * bits).astype(np.float32) for bits in parts))
        return cls(tokens, multiplier * MATCH_ABOVE_PENALTY, lzw)

    def in_rows(self, width: int) -> Tokens:
        """Return the costs in rows of this width."""
        distances = self.tokens.distances.copy()
        distances[max(width - 1, 2) : width + 4] += self.above
        return self.tokens._replace(distances=distances)
