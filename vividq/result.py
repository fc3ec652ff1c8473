"""What a search hands back."""

import io
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image

from vividq.arguments import ArgumentError, one_of, path_of
from vividq.heuristics.budget import Progress
from vividq.heuristics.labeling.labeler import Labeling
from vividq.heuristics.request import Engine
from vividq.io_utils.looks import Looks
from vividq.io_utils.read.clips import Clip
from vividq.io_utils.read.pictures import flatten
from vividq.io_utils.write.files import write_atomically
from vividq.io_utils.write.formats import FORMATS, format_of, save_picture
from vividq.io_utils.write.indexed import MAX_INDEXED_COLORS, Indexed, Timing
from vividq.objective.score import SCORE_CHUNK, Score, mean_score, palette_score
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

    def to_pil(self) -> Image.Image:
        """Return a still picture as a Pillow image: up to 256 colours, of mode P with these labels."""
        if self.timing:
            raise ValueError("an animation is no single image; give Pillow the file that to_bytes returns")
        picture = Indexed(self.palette, [self.labels])
        indexed = len(self.palette) <= MAX_INDEXED_COLORS
        image = picture.paletted(self.labels) if indexed else picture.true_color(self.labels)
        image.info.update({name: value for name in ("dpi", "gamma") if (value := getattr(self._looks, name))})
        if indexed and picture.alphas:  # Pillow's GIF writer knows only the index of one clear entry.
            lone = picture.alphas.count(255) == len(picture.alphas) - 1 and picture.alphas[-1] == 0
            image.info["transparency"] = len(picture.alphas) - 1 if lone else picture.alphas
        return image

    def to_bytes(self, format: str = "png") -> bytes:  # noqa: A002 (Pillow's name for it)
        """Return the content of a PNG, GIF, lossless WebP or BMP file."""
        return FORMATS[one_of("format", str(format).lower(), list(FORMATS))].encode(self.indexed)

    def save(self, path: str | os.PathLike[str] | IO[bytes], format: str | None = None) -> None:  # noqa: A002
        """Write the picture to an open file, or atomically to a path.

        The format is by default the one that the name's suffix gives, or PNG for a file without a name.
        """
        if isinstance(path, str | os.PathLike):
            file = path_of("path", path)
            if format is None:
                save_picture(file, self.indexed)
            else:
                write_atomically(file, self.to_bytes(format))
        elif hasattr(path, "write") and not isinstance(path, io.TextIOBase):
            name = Path(str(getattr(path, "name", "")))
            path.write(self.to_bytes(format or (format_of(name) if name.suffix else "png")))
        else:
            raise ArgumentError("path", 'a path, or a file that is open with "wb"', path)

    @cached_property
    def indexed(self) -> Indexed:
        """The picture as files hold it."""
        picture = Indexed(
            self.palette, list(self.labels) if self.timing else [self.labels], self.timing, self._looks
        )
        return picture if self._ordered else picture.rearranged()

    def _repr_png_(self) -> bytes:
        return self.to_bytes()


def _score(frame: Array, labeling: Labeling, weights: Weights) -> Score:
    """Score a frame's labeling in RGB, over white where there is transparency."""
    palette, error = labeling.palette, labeling.squared_error
    if palette.shape[1] == 4:
        palette, pixels, error = flatten(palette[None])[0], frame.reshape(1, -1, frame.shape[2]), 0
        for part in (slice(at, at + SCORE_CHUNK) for at in range(0, pixels.shape[1], SCORE_CHUNK)):
            painted = palette.take(labeling.labels[part], axis=0)
            misses = np.subtract(painted, flatten(pixels[:, part])[0], dtype=np.int32).ravel()
            error += int((misses * misses).sum(dtype=np.int64))
    return palette_score(weights, palette, labeling.counts, error)


def make_result(
    clip: Clip, labelings: Iterable[Labeling], weights: Weights, engine: Engine, ordered: bool = False
) -> Result:
    """Score the labeling of each of a clip's frames, and give them its shape."""
    shape, scores = clip.frames[0].shape[:2], []
    labels = np.empty((len(clip.frames) if clip.timing else 0, *shape), np.uint16)
    for number, (frame, labeling) in enumerate(zip(clip.frames, labelings, strict=True)):
        image = labeling.pixels.reshape(*shape, -1)
        if clip.timing:
            labels[number] = labeling.labels.reshape(shape)
        scores.append(_score(frame, labeling, weights))
    palette, budget = labeling.palette, engine.budget
    facts = mean_score(weights, scores), budget.stop_reason, engine.backend.name, budget.seconds, budget.trace
    if not clip.timing:
        return Result(palette, labeling.labels.reshape(shape), *facts, None, clip.looks, ordered, image)
    if not ordered:  # Now, as a copy of an animation's labels would be large.
        palette = Indexed(palette, list(labels)).rearranged(in_place=True).palette
    return Result(palette, labels, *facts, clip.timing, clip.looks)
