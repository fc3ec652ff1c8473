"""What a search hands back."""

import os
from dataclasses import dataclass, field

from heuristics.budget import Progress
from heuristics.search import Engine, Painting
from io_utils.pictures import flatten
from io_utils.writing import png_bytes, save_picture
from objective.score import Score, palette_score, pixel_score
from objective.terms import Array, Weights


@dataclass(frozen=True, eq=False)
class Result:
    """A picture in few colours, and how it was found.

    Attributes
    ----------
    image : numpy.ndarray
        H×W×3 of `uint8`, or H×W×4 with transparency; equal to ``palette[labels]``.
    palette : numpy.ndarray
        K×3 or K×4 of `uint8`.
    labels : numpy.ndarray
        H×W of `uint16`.
    score : Score
        Recomputed from the final pixels, in RGB, and over white where they are transparent.
    stop_reason : str
        ``"finished"``, ``"time_limit"`` or ``"interrupted"``. Only the first is fixed by the seed.
    backend : str
        The back end that did the search.
    seconds : float
        From the first pass over the pixels to the last.
    trace : list of Progress
        The start of each annealing run, and each round that improved on it.
    """

    image: Array = field(repr=False)
    palette: Array = field(repr=False)
    labels: Array = field(repr=False)
    score: Score
    stop_reason: str
    backend: str
    seconds: float
    trace: list[Progress] = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture atomically, in the format that the suffix of `path` names."""
        save_picture(path, self.palette, self.labels)

    def _repr_png_(self) -> bytes:
        return png_bytes(self.palette, self.labels)


def make_result(pixels: Array, weights: Weights, painting: Painting, engine: Engine) -> Result:
    """Score the painting of a picture, and give it the picture's shape."""
    image, budget = painting.pixels.reshape(pixels.shape), engine.budget
    if pixels.shape[2] == 4:
        score = pixel_score(weights, flatten(pixels).reshape(-1, 3), flatten(image).reshape(-1, 3))
    else:
        score = palette_score(weights, painting.palette, painting.counts, painting.squared_error)
    labels, name = painting.labels.reshape(pixels.shape[:2]), engine.backend.name
    return Result(
        image, painting.palette, labels, score, budget.stop_reason, name, budget.seconds, budget.trace
    )
