"""What a search hands back."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from vividq.heuristics.budget import Progress
from vividq.heuristics.painting.painter import Painting
from vividq.heuristics.request import Engine
from vividq.io_utils.looks import Looks
from vividq.io_utils.read.clips import Clip
from vividq.io_utils.read.pictures import flatten
from vividq.io_utils.write.formats import FORMATS, save_picture
from vividq.io_utils.write.indexed import Indexed, Timing
from vividq.objective.score import Score, mean_score, palette_score, pixel_score
from vividq.objective.terms import Array, Weights


@dataclass(frozen=True, eq=False)
class Result:
    """A picture or an animation in few colours, and how it was found.

    Attributes
    ----------
    palette : numpy.ndarray
        K×3 or K×4 of `uint8`.
    labels : numpy.ndarray
        H×W of `uint16`, or frames×H×W for an animation.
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
    timing : Timing or None
        An animation's ``durations`` in milliseconds, and its ``plays``, where 0 is for ever.
    """

    palette: Array = field(repr=False)
    labels: Array = field(repr=False)
    score: Score
    stop_reason: str
    backend: str
    seconds: float
    trace: list[Progress] = field(repr=False)
    timing: Timing | None = field(default=None, repr=False)
    _looks: Looks = field(default_factory=Looks, repr=False)
    _ordered: bool = field(default=True, repr=False)  # Whether files must keep the palette's order.
    _painted: Array | None = field(default=None, repr=False)

    @property
    def image(self) -> Array:
        """The `uint8` pixels, ``palette[labels]``."""
        return self.palette[self.labels] if self._painted is None else self._painted

    def to_bytes(self, format: str = "png") -> bytes:  # noqa: A002 (Pillow's name for it)
        """Return the content of a PNG, GIF or WebP file."""
        return FORMATS[format].encode(self.indexed)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture atomically, in the format that the suffix of `path` names."""
        save_picture(Path(path), self.indexed)

    @cached_property
    def indexed(self) -> Indexed:
        """The picture as files hold it."""
        picture = Indexed(
            self.palette, list(self.labels) if self.timing else [self.labels], self.timing, self._looks
        )
        return picture if self._ordered or self.timing else picture.rearranged()

    def _repr_png_(self) -> bytes:
        return self.to_bytes()


def make_result(
    clip: Clip, paintings: Iterable[Painting], weights: Weights, engine: Engine, ordered: bool = False
) -> Result:
    """Score the painting of each of a clip's frames, and give them its shape."""
    labels, scores, budget = [], [], engine.budget
    for frame, painting in zip(clip.frames, paintings, strict=True):
        image = painting.pixels.reshape(*frame.shape[:2], -1)
        labels.append(painting.labels.reshape(frame.shape[:2]))
        if image.shape[2] == 4:
            scores.append(pixel_score(weights, flatten(frame).reshape(-1, 3), flatten(image).reshape(-1, 3)))
        else:
            scores.append(palette_score(weights, painting.palette, painting.counts, painting.squared_error))
    facts = mean_score(weights, scores), budget.stop_reason, engine.backend.name, budget.seconds, budget.trace
    if clip.timing:
        return Result(painting.palette, np.stack(labels), *facts, clip.timing, clip.looks)
    return Result(painting.palette, labels[0], *facts, None, clip.looks, ordered, image)
