"""About the bits that a literal and a match cost in deflate (RFC 1951) or in GIF's LZW.

Only the costs of literals follow the picture. Were those of matches learnt too, runs and matches just above
would get cheaper with every pass, until the picture was all streaks.
"""

import numpy as np

from vividq.objective.arrays import Floats
from vividq.objective.kernels.deflate_limits import LONGEST, SHORTEST, WINDOW
from vividq.objective.kernels.perception.beam import Tokens
from vividq.objective.kernels.perception.match_finder import END

UNSEEN = 2.0  # Added to each count, so that what was never used has a cost.
LITERAL_COUNT_EXPONENT = 0.7  # Under 1, or rare colours would get rarer with every pass.
ENTRY_BITS = 28.0  # Of a palette's entry, in its table and in the Huffman code's.
# A literal pays this over the pixels that have its label, so entries that serve few pixels go out of use.
RARE_ENTRY_BITS, RARE_ENTRY_PIXELS = 450.0, 8
LITERAL_BITS, MATCH_BITS = 1.4, 5.5  # Besides those of the label, or of the length and the distance.
LENGTH_BITS = 1.6  # For each doubling.
CODE_BITS = 11.3  # The mean width of a code in a GIF.
LZW_HOLD_BITS = 16.0  # Held pixels break strings.
LZW_RARITY = 2.0  # A rare label also wastes strings of the table: this many times its own bits.
# A long run takes several codes. Under quality 80 it costs more, up to this gap, as runs become smears.
LZW_RUN_BITS, SMEAR_GAP = 15.0, 6.0


def no_tokens() -> Tokens:
    """Return counts of zero."""
    return Tokens(*(np.zeros(size, np.float32) for size in (END, LONGEST + 1, WINDOW + 1)))


def estimated_size(counts: Tokens, lzw: bool) -> float:
    """Return about the bytes that these tokens pack into."""
    if lzw:
        return 1 + float(counts.literals.sum() + counts.lengths.sum()) * CODE_BITS / 8
    octaves = np.bincount(np.frexp(np.arange(WINDOW + 1) // 2)[1], counts.distances)
    bits = ENTRY_BITS * np.count_nonzero(counts.literals) + octaves @ np.arange(len(octaves))
    for alphabet in np.append(counts.literals, counts.lengths), octaves:
        bits += alphabet @ np.log2((alphabet.sum() + 1) / np.maximum(alphabet, 1))
    return 1 + float(bits) / 8


def token_costs(usage: Floats, multiplier: float, lzw: bool, quality_gap: float = 1.0) -> Tokens:
    """Return each token's bits times the Lagrange multiplier, given each label's literals and pixels.

    In LZW each token is one code, whatever it stands for. Held pixels and runs have the first two
    distances of a match. `quality_gap` is that of the `DistortionModel`.
    """
    counts, pixels = np.pad(usage, [(0, 0), (0, END - usage.shape[1])])
    evened = counts**LITERAL_COUNT_EXPONENT
    evened = evened * counts.sum() / max(evened.sum(), 1) + UNSEEN
    if lzw:
        literals = CODE_BITS + LZW_RARITY * np.log2(evened.max() / evened)
        lengths, distances = np.zeros(LONGEST + 1), np.full(WINDOW + 1, CODE_BITS)
        distances[:2] = LZW_HOLD_BITS, LZW_RUN_BITS * min(max(quality_gap, 1), SMEAR_GAP)
    else:
        literals = LITERAL_BITS + np.log2(evened.sum() / evened)
        lengths = LENGTH_BITS * np.log2(np.arange(LONGEST + 1).clip(1))
        distances = MATCH_BITS + np.log2(np.arange(WINDOW + 1).clip(1))
    lengths[: 2 if lzw else SHORTEST] = np.inf
    literals += RARE_ENTRY_BITS / (pixels + RARE_ENTRY_PIXELS)
    return Tokens(*((multiplier * bits).astype(np.float32) for bits in (literals, lengths, distances)))
