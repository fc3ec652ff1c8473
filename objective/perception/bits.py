"""About the bits that a literal and a match cost in deflate (RFC 1951) and in GIF's LZW.

Only the costs of literals follow the picture. Were those of matches learnt too, runs and matches just above
would get cheaper with every pass, until the picture was all streaks.
"""

from typing import Protocol

import numpy as np

from vividq.objective.arrays import Floats
from vividq.objective.kernels.deflate_limits import LONGEST, SHORTEST, WINDOW
from vividq.objective.kernels.perception.beam import Tokens
from vividq.objective.kernels.perception.match_finder import END
from vividq.objective.kernels.perception.parse import MatchDepth
from vividq.objective.perception import tuning

_ENTRY_BITS = 28  # Of a palette's entry: 24 in its table, and about 4 in the Huffman code's.
_LENGTHS, _DISTANCES = np.arange(LONGEST + 1), np.arange(WINDOW + 1)


class BitModel(Protocol):
    """What a search needs to know of a format's compression."""

    name: str  # Its key in the tables of `tuning`.
    has_local_tables: bool  # Whether each scene of an animation may have a palette of its own.

    def depth(self, planned: tuple[int, int, int, int], sparseness: float) -> MatchDepth:
        """Return the matches that are worth trying, given those of a `tuning.Plan`."""

    def bits(self, literals: Floats, quality_gap: float) -> tuple[Floats, Floats, Floats]:
        """Return the bits of each literal, length and distance, given how many literals have each label.

        Held pixels and runs have the first two distances.
        """

    def size(self, counts: Tokens) -> float:
        """Return about the bytes that these tokens pack into."""


class Deflate:
    """The `BitModel` of a PNG. A WebP's is near enough."""

    name, has_local_tables = "deflate", False

    def depth(self, planned: tuple[int, int, int, int], sparseness: float) -> MatchDepth:
        """Try them all, but a photograph seldom repeats itself in a row."""
        pairs, triples, repeats, above = planned
        return MatchDepth((0, pairs, triples, repeats * (sparseness >= 1.5)), above)

    def bits(self, literals: Floats, _quality_gap: float) -> tuple[Floats, Floats, Floats]:
        """Follow the entropy of literals, and the logarithms of a match's length and distance."""
        return (
            tuning.LITERAL_BITS + np.log2(literals.sum() / literals),
            np.where(_LENGTHS < SHORTEST, np.inf, tuning.LENGTH_BITS * np.log2(_LENGTHS.clip(1))),
            tuning.MATCH_BITS + np.log2(_DISTANCES.clip(1)),
        )

    def size(self, counts: Tokens) -> float:
        """Add up the entropy of the two alphabets, the distances' extra bits and the table."""
        octaves = np.bincount(np.frexp(_DISTANCES // 2)[1], counts.distances)
        bits = _ENTRY_BITS * np.count_nonzero(counts.literals) + octaves @ np.arange(len(octaves))
        for alphabet in np.append(counts.literals, counts.lengths), octaves:
            bits += alphabet @ np.log2((alphabet.sum() + 1) / np.maximum(alphabet, 1))
        return 1 + float(bits) / 8


class Lzw:
    """The `BitModel` of a GIF. Each token is one code, whatever it stands for."""

    name, has_local_tables = "lzw", True

    def depth(self, planned: tuple[int, int, int, int], _sparseness: float) -> MatchDepth:
        """Try a few of the table's strings, since the encoder's are never quite those of the parse."""
        ways = planned[1] // 2
        return MatchDepth(hashed=(ways, max(2 * ways, 1), ways, 0), above=0, lzw=True)

    def bits(self, literals: Floats, quality_gap: float) -> tuple[Floats, Floats, Floats]:
        """Charge more than a code for a rare label, a run and held pixels."""
        distances = np.full(WINDOW + 1, tuning.CODE_BITS)
        rarity = np.log2(literals.max() / literals)
        may_smear = np.count_nonzero(literals > literals.min()) > 16  # In fewer colours, runs are flat areas.
        smear = np.clip(quality_gap * may_smear, 1, tuning.SMEAR_GAP) ** 2
        distances[:2] = tuning.LZW_RUN_BITS, tuning.LZW_RUN_BITS * smear
        return tuning.CODE_BITS + tuning.LZW_RARITY * rarity, np.where(_LENGTHS < 2, np.inf, 0), distances

    def size(self, counts: Tokens) -> float:
        """Count the codes."""
        return 1 + float(counts.literals.sum() + counts.lengths.sum()) * tuning.CODE_BITS / 8


def no_tokens() -> Tokens:
    """Return counts of zero."""
    return Tokens(*(np.zeros(size, np.float32) for size in (END, LONGEST + 1, WINDOW + 1)))


def token_costs(model: BitModel, usage: Floats, multiplier: float, quality_gap: float = 1.0) -> Tokens:
    """Return each token's bits times the Lagrange multiplier, given each label's literals and pixels."""
    counts, pixels = np.pad(usage, [(0, 0), (0, END - usage.shape[1])])
    # Counts are evened out, or rare labels would get rarer with every pass.
    literals, lengths, distances = model.bits(counts + 1 + counts.mean() / 4, quality_gap)
    literals = literals + tuning.RARE_ENTRY_BITS / (pixels + 8)
    return Tokens(*((multiplier * bits).astype(np.float32) for bits in (literals, lengths, distances)))
