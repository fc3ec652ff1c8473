"""`score`: the contest's score of any quantised picture."""

from collections.abc import Sequence

from vividq.arguments import three_weights
from vividq.io_utils.pictures.pixels import ImageLike, as_pixels, flatten
from vividq.objective.score import Score, pixel_score
from vividq.objective.terms import CONTEST_WEIGHTS


def score(original: ImageLike, quantized: ImageLike, *, weights: Sequence[float] = CONTEST_WEIGHTS) -> Score:
    """Score a quantised picture against its original, as the contest does.

    Both must have the same size. Transparency is flattened over white, and the colours are not counted.

    Examples
    --------
    ``score("photo.jpg", "photo.png").total``
    """
    weights = three_weights(weights)
    before, after = flatten(as_pixels(original)), flatten(as_pixels(quantized))
    if before.shape != after.shape:
        sizes = [f"{pixels.shape[1]}×{pixels.shape[0]}" for pixels in (before, after)]
        raise ValueError(f"the original is {sizes[0]} pixels, but the quantised picture is {sizes[1]}")
    return pixel_score(weights, before.reshape(-1, 3), after.reshape(-1, 3))
