"""The bits that a literal and a copy cost in deflate (RFC 1951) or in LZW, given how often each was used."""

from typing import NamedTuple

import numpy as np

from vividq.objective.terms import Array

WINDOW, SHORTEST, LONGEST = 32_768, 3, 258
HOLD = 0  # Stands for a distance where a frame keeps the pixels of the one before.
UNSEEN = 2.0  # Added to each count, so that what was never used has a price.
EVENING = 0.7  # Literals' counts are raised to this power, or rare colours would price themselves out.
# Surcharges on runs, and on copies from just above. They draw lines, and leave later rows less choice.
STREAK_BITS, WORM_BITS = 4.0, 4.5
ENTRY_BITS = 28.0  # Of a palette's entry, shared among its literals.
CODE_BITS = 11.3  # The mean width of a code in a GIF.
LZW_RARITY = 1.5  # A rare label also wastes strings of the table: this many times its own bits.
LZW_HOLD_BITS, LZW_RUN_BITS = 25.0, 17.0  # Each breaks strings, and a long one takes several codes.


def _codes(values: Array, kept_bits: int) -> tuple[Array, Array]:
    """Return the code of each value, which tells its leading bits, and the number of bits that follow."""
    extra = np.maximum(np.frexp(values)[1] - kept_bits - 1, 0)
    return (extra << kept_bits) + (values >> extra), extra


_LENGTH_CODES, _LENGTH_BITS = _codes(np.maximum(np.arange(LONGEST + 1) - SHORTEST, 0), 2)
_LENGTH_CODES[LONGEST], _LENGTH_BITS[LONGEST] = 28, 0
_DISTANCE_CODES, _DISTANCE_BITS = _codes(np.maximum(np.arange(WINDOW + 1) - 1, 0), 1)
_DISTANCE_CODES[HOLD] = 30


class Tokens(NamedTuple):
    """A number for each label, each length of a copy and each distance: a count, or a price."""

    literals: Array
    lengths: Array
    distances: Array

    @classmethod
    def none(cls) -> "Tokens":
        """Return counts of zero."""
        return cls(np.zeros(256), np.zeros(LONGEST + 1), np.zeros(WINDOW + 1))

    @classmethod
    def typical(cls, label_counts: Array) -> "Tokens":
        """Guess the counts before any sweep: short and near copies are the most common."""
        counts, pixels = cls.none(), label_counts.sum()
        counts.literals[: len(label_counts)] = label_counts / 8
        counts.lengths[SHORTEST:] = pixels / 4 / np.arange(SHORTEST, LONGEST + 1) ** 2
        counts.distances[:] = pixels / 100 / np.arange(1, WINDOW + 2)
        return counts

    def plus(self, other: "Tokens") -> "Tokens":
        """Add counts."""
        return Tokens(*map(np.add, self, other))

    def bits(self) -> "Tokens":
        """Return what each token costs under the best codes for these counts."""
        literals = self.literals + UNSEEN
        lengths = np.bincount(_LENGTH_CODES, self.lengths) + UNSEEN
        distances = np.bincount(_DISTANCE_CODES, self.distances) + UNSEEN
        symbols = literals.sum() + lengths.sum()
        return Tokens(
            np.log2(symbols / literals),
            np.log2(symbols / lengths)[_LENGTH_CODES] + _LENGTH_BITS,
            np.log2(distances.sum() / distances)[_DISTANCE_CODES] + _DISTANCE_BITS,
        )

    def size(self) -> float:
        """Return about the bytes that these counts pack into."""
        spelling = sum(counts @ bits for counts, bits in zip(self, self.bits(), strict=True))
        return float(spelling + ENTRY_BITS * np.count_nonzero(self.literals)) / 8


class Tariff(NamedTuple):
    """What a sweep pays for its tokens, in units of error."""

    bits: Tokens
    bit_price: float

    @classmethod
    def of(cls, counts: Tokens, bit_price: float, lzw: bool) -> "Tariff":
        """Price tokens by the counts of an earlier sweep. In LZW each costs one code, whatever it spells."""
        literals = counts.literals**EVENING
        bits = counts._replace(literals=literals * counts.literals.sum() / max(literals.sum(), 1)).bits()
        if lzw:
            rarity = bits.literals - bits.literals.min()
            bits = Tokens(CODE_BITS + LZW_RARITY * rarity, 0 * bits.lengths, np.full(WINDOW + 1, CODE_BITS))
            bits.distances[[HOLD, 1]] = LZW_HOLD_BITS, LZW_RUN_BITS
        else:
            bits.distances[1] += STREAK_BITS
        bits.literals[:] += ENTRY_BITS / (counts.literals + 1)
        bits.lengths[: 2 if lzw else SHORTEST] = np.inf
        return cls(bits, bit_price)

    def prices(self, width: int) -> Tokens:
        """Return the prices in rows of this width."""
        distances = self.bits.distances.copy()
        distances[max(width - 1, 2) : width + 4] += WORM_BITS
        return Tokens(*((self.bit_price * bits).astype(np.float32) for bits in (*self.bits[:2], distances)))
