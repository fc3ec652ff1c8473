"""Every constant of `shrink` that was chosen by measuring, with its formula or its reason.

tests/heuristics/shrinking/test_safeguards.py and tests/benchmarks/test_tuning.py switch each one off, and
check what is lost. Two terms recur:

    gap = (100 - quality) / 20, which is 1 at quality 80
    sparseness = all pixels / those that differ from their left neighbour, which is near 1 in a photograph
"""

from typing import NamedTuple

import numpy as np


class Plan(NamedTuple):
    """The work of a search."""

    palette_rounds: int  # Of k-means.
    rough_passes: int
    # For those passes and for the rest, the matches that are tried at a pixel: from a hash of two labels,
    # of three, and of four nearest labels, and from the rows above.
    rough: tuple[int, int, int, int]
    fine: tuple[int, int, int, int]
    neighbors: int  # The entries that a literal is chosen from.
    passes: int  # About how many there are in all.
    tolerance: float  # A candidate whose margin is under this ends the search.


PLANS = {
    "fast": Plan(1, 0, (0, 1, 1, 3), (0, 1, 1, 3), 8, 1, 0.15),
    "normal": Plan(2, 1, (1, 1, 1, 3), (2, 4, 2, 3), 16, 3, 0.04),
    "best": Plan(3, 5, (2, 2, 1, 3), (8, 8, 4, 12), 32, 9, 0.005),
}
PLANS["careful"] = PLANS["normal"]._replace(palette_rounds=3)  # After a near miss.

# What stays exact.
PIXEL_ART_COLORS = 64  # A picture with no more keeps its pixels: pixel art, codes and plain charts.
# A smaller share of the bytes is not worth changing pixels for, and the plain result may then beat a search.
MIN_GAIN = 0.15
FLAT_SHARE = 0.002  # A colour is exact if flat squares of 8×8 pixels of it cover this share of a picture.
CELL_SHARE = 0.5  # A picture is made of cells if they hold this share of all but its commonest colour,
CELL_CONTRAST = 3  # and a good part of them differ by so many levels. Smaller steps are those of a gradient.
GLOW_SHARE = 0.7  # A picture is a glow if this share of what is not flat is a gradient without noise.
GLOW_QUALITY = 90  # Under this a glow shows rings, so any floor from 80 up is raised to it.
BLEED_SHARE = 1 / 16  # Of a palette, for the colours under alpha 0 around a texture that is replaced.

# The distortion model. For each lane: the weight of an even error, and its decay across and down.
LANES = np.array(
    [
        [7.0, 0.28, 0.00],  # Fine: Y over black,
        [2.4, 0.44, 0.00],  # X,
        [2.6, 0.44, 0.00],  # B,
        [8.0, 0.44, 0.45],  # and Y over white. In smoke or glass it is as over black, or noise is free.
        [4.0, 0.80, 0.80],  # Coarse, likewise.
        [10.0, 0.87, 0.87],
        [20.0, 0.85, 0.85],
        [1.0, 0.91, 0.91],
    ],
    np.float32,
)
SMALL_BLUE_WEIGHT = 49  # With under six scales, the score deals its heaviest weights to fine errors in B.
# Grain hides errors: a weight goes with (local grain + GRAIN_FLOOR)^-power, for fine and for coarse lanes.
GRAIN_POWERS = (0.57, 0.15)
COARSE_POWER = -0.8  # On a gap under 1, for the coarse lanes: a high score is mostly about wide errors.
GRAIN_FLOOR = 8e-6  # The squared difference between neighbours that 8-bit rounding alone makes.
REPEAT_POWER = 0.35  # weight ∝ repeats^this. A pixel that recurs hands its error on to those that copy it.
MIN_WEIGHT = 0.01  # What a mask leaves out is still painted with about the right colours.

# Alpha. From this gap up, nobody sees a little noise in it, but people mind rings more than the score does.
ALPHA_GAP = 0.45
NEARLY_OPAQUE = 252  # Such pixels count as opaque, or they would need twins of all the opaque entries.
# In a shadow, weight = 1 + SHADOW_WEIGHT · gap², or half that rise where the lane over white is stronger.
SHADOW_WEIGHT = 36.0
SHADOW_VARIANCE = (0.01, 2.25)  # A shadow is where alpha's local variance is in this range.
ROUNDING_VARIANCE = 0.15  # A shadow with more noise than this is smoothed. Any other, a blur would only bend.

# The score is a mean, so each pixel's error has a limit too, in Y, X, B and Y over white. In Y it is 10 L*.
#     limit = ERROR_LIMITS · gap^LIMIT_POWERS · max(gap / LIFTED_FROM, 1) · slack
ERROR_LIMITS = np.array([0.071, 0.039, 0.037, 0.071], np.float32)
LIMIT_POWERS = np.array([0.5, 0.2, 0.2, 0.5], np.float32)
LIFTED_FROM = 4.0  # Under quality 20 the limits fade, so that any size can be met.
TRANSLUCENT_TINT = 0.4  # On the limits of X and B, or faint edges would borrow entries of any hue.
# slack = GRAIN_SLACK · √grain / ERROR_LIMITS[0], which is under a faint line's contrast, so that it stays.
GRAIN_SLACK = 2.3
MIN_SLACK = {"deflate": 0.28, "lzw": 0.38}  # Of the slack. A GIF pays more for a low one.

# Bits. A literal costs log₂(1 / its label's share) + RARE_ENTRY_BITS / (its label's pixels + 8), and more:
RARE_ENTRY_BITS = 450.0  # so that entries that serve few pixels go out of use.
LITERAL_BITS = 1.4  # In deflate.
MATCH_BITS = 5.5  # A match costs this + log₂(distance) + LENGTH_BITS · log₂(length).
LENGTH_BITS = 1.6
CODE_BITS = 11.3  # In LZW each token is one code, of this mean width.
LZW_RARITY = 2.0  # A rare label also wastes strings of the table: this many times its own bits.
LZW_RUN_BITS = 15.0  # A run, or a stretch of held pixels, takes several codes or breaks strings.
SMEAR_GAP = 3.0  # Under quality 80 a run costs min(gap, this)² times more, since runs become smears.

# The palette.
SAMPLE_PIXELS = 30_000  # For k-means. They are drawn by their weights.
WEIGHT_POWER = 0.9  # On those weights. It is under 1, so that common colours do not take all the entries.
SOLID = 2.0  # A weight grows by this where a pixel repeats the one beside it, and again for the one above.
CAREFUL_GAP = 0.5  # Under this the palette limits the score, so the search is longer and ends nearer.
OUTLIER = np.array([0.9, 2.1, 2.1, 0.9], np.float32)  # A colour this many limits from any entry gets its own.
REFIT_STEP = 0.55  # Of Jacobi's method. Neighbouring entries move too, so a whole step would overshoot.

# λ is the distortion that one bit is worth, in squared levels. For quality 80 it starts at
#     λ₈₀ = TYPICAL_LAMBDA · sparseness^SPARSENESS_POWER · the frames for which a pixel is shown,
# and for another floor at λ₈₀ · gap^GAP_POWER · clip(gap, 0.3, 1)^(FLAT_STEEPNESS · log sparseness).
TYPICAL_LAMBDA = 15.0
GAP_POWER = 2.2
SPARSENESS_POWER = 1.5
FLAT_STEEPNESS = 0.6
TYPICAL_BITS = 1.7  # For each pixel that is not flat, at λ₈₀. It gives the start under a limit on bytes.
SLOPES = {"quality": -0.28, "bytes": 0.45}  # How the margin to each kind of goal usually follows log λ.
STEPS = (0.3, 2.8)  # In log λ: the shortest over which noisy margins give a slope, and the longest to take.
MIN_LAMBDA = 0.03  # Under this, more bits no longer raise a score.
# The score overlooks smears, and most of all in a small picture or a photograph of quality 60 to 80. So
#     λ ≤ MAX_RISE · λ₈₀ · √min(pixels / SMALL_PIXELS, 1) · g^GAP_POWER / min(g, 2)^(DAMPING / sparseness),
# where g = max(gap, 1). A GIF's runs cost more instead.
MAX_RISE = {"deflate": 1.6, "lzw": 2.0}
SMALL_PIXELS = 512**2
DAMPING = {"deflate": 1.9, "lzw": 0.0}

# When a search ends. A margin is the log of the factor by which a goal is met.
WIDENING = 1.5  # Of the tolerance on the margin, in each pass beyond those planned, so that one soon fits.
FAR_MISS = 0.15  # Two searches differ by no more, so none makes up a margin that is further under zero.
MISS_SIZE_WEIGHT = 0.15  # Under the floor, a tenth more bytes must narrow the gap by 1.5%.
POOR_QUALITY = 50  # A result under this gets advice. Up to 20 over it, fewer colours may beat a greater λ.

# Animations.
LONG_CLIP = 24  # From so many frames, colours are sampled from some, and λ is first sought on an excerpt.
LOOKAHEAD = 4  # A pixel's error counts again for each of so many frames in which it may be held,
HOLD_LEVELS = 6.0  # which is the less likely, the nearer its change is to this · √gap.
MOVED_LEVELS = 12  # A pixel that changes by over this · max(gap, 1) may not be held, or it leaves a ghost.
MIN_HELD_RUN = 5  # Fewer unchanged pixels in a row are so by chance, and holding them would break matches.
NEW_SCENE_SHARE = 0.25  # A scene ends when this share of a frame has left the colours that it began with.

# Packing.
MARK_SHARE = 0.005  # An exact result is marked, so that the next run is quick, if that adds no more.
PACKING_SHARE = 0.1  # Compression is quick if tight compression would take more of a time limit.
# Tight compression of true colour takes longer than a search, so it is skipped if it would have to come in
# under this share of a quick estimate.
MIN_SHARE_OF_ESTIMATE = {"png": 0.65, "webp": 0.35, "gif": 0.0}
