"""What the functions hand back, and the ways to save it."""

import io
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image

from vividq.arguments import ArgumentError, one_of, path_of
from vividq.heuristics.budget import Progress
from vividq.heuristics.statistics import Statistics
from vividq.io_utils.errors import FileError
from vividq.io_utils.files import write_atomically
from vividq.io_utils.formats.catalog import FORMATS, FormatName, format_of
from vividq.io_utils.pictures.frames import Timing
from vividq.io_utils.pictures.indexed import MAX_INDEXED_COLORS, Indexed
from vividq.io_utils.pictures.metadata import Metadata
from vividq.objective.arrays import Colors, Labels, Pixels
from vividq.objective.score import Score


class Output(ABC):
    """A picture or an animation that can be saved. In Jupyter it shows itself."""

    @property
    @abstractmethod
    def indexed(self) -> Indexed:
        """The picture as the encoders take it."""

    def to_pil(self) -> Image.Image:
        """Return a still picture as a Pillow image, which is of mode P up to 256 colours."""
        return _as_image(self.indexed)

    def to_bytes(self, format: FormatName | None = None) -> bytes:  # noqa: A002 (Pillow's name for it)
        """Return the content of a PNG, GIF, lossless WebP or BMP file.

        The default is PNG, or the format that `shrink` was asked for.
        """
        return self._encoded(None if format is None else one_of("format", str(format).lower(), list(FORMATS)))

    def save(self, path: str | os.PathLike[str] | IO[bytes], format: FormatName | None = None) -> None:  # noqa: A002
        """Write the picture to an open file, or atomically to a path.

        By default a name's suffix gives the format.
        """
        if isinstance(path, str | os.PathLike):
            kind = format or format_of(path_of("path", path))
            try:
                content = self.to_bytes(kind)
            except ArgumentError:
                raise
            except ValueError as error:
                raise FileError(f"Cannot write {path}: {error}.") from error
            write_atomically(path_of("path", path), content)
        elif hasattr(path, "write") and not isinstance(path, io.TextIOBase):
            name = Path(str(getattr(path, "name", "")))
            path.write(self.to_bytes(format or (format_of(name) if name.suffix else None)))
        else:
            raise ArgumentError("path", 'a path, or a file that is open with "wb"', path)

    def _encoded(self, kind: FormatName | None) -> bytes:
        return FORMATS[kind or "png"].encode(self.indexed)

    def _repr_png_(self) -> bytes:
        return self.to_bytes("png")


@dataclass(frozen=True, eq=False)
class Result(Output):
    """A picture or an animation in few colours, and how it was found.

    Attributes
    ----------
    palette : numpy.ndarray
        K×3 or K×4 of `uint8`.
    frames : sequence of numpy.ndarray
        The H×W labels of each frame. Those of a long animation are kept in a temporary file.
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
    statistics : Statistics
        The annealing's ``rounds``, and for each of its ``moves`` how often it was tried and accepted.
    """

    palette: Colors = field(repr=False)
    frames: Sequence[Labels] = field(repr=False)
    score: Score
    stop_reason: str
    backend: str
    seconds: float
    trace: list[Progress] = field(repr=False)
    timing: Timing | None = field(default=None, repr=False)
    statistics: Statistics = field(default_factory=Statistics, repr=False)
    _metadata: Metadata = field(default_factory=Metadata, repr=False)
    _ordered: bool = field(default=True, repr=False)  # Whether files must keep the palette's order.
    _pixels: Pixels | None = field(default=None, repr=False)
    _original: Indexed | None = field(default=None, repr=False)  # The input's table, if no pixel has changed.

    @cached_property
    def labels(self) -> Labels:
        """Each pixel's entry, as H×W of `uint16`, or frames×H×W for an animation."""
        return np.stack(list(self.frames)) if self.timing else self.frames[0]

    @property
    def image(self) -> Pixels:
        """The `uint8` pixels, ``palette[labels]``."""
        return self.palette[self.labels] if self._pixels is None else self._pixels

    @cached_property
    def indexed(self) -> Indexed:
        """The picture as the encoders take it."""
        picture = Indexed(self.palette, self.frames, self.timing, self._metadata)
        return picture if self._ordered else picture.sorted_for_compression()

    def to_pil(self) -> Image.Image:
        """Return a still picture as a Pillow image: up to 256 colours, of mode P with these labels."""
        return _as_image(Indexed(self.palette, self.frames, self.timing, self._metadata))

    def _encoded(self, kind: FormatName | None) -> bytes:
        target, original = FORMATS[kind or "png"], self._original
        if original and kind in (None, "png", "gif") and all(map(target.holds_alpha, original.alphas)):
            return target.encode(original)
        return target.encode(self.indexed)


def _as_image(picture: Indexed) -> Image.Image:
    if picture.timing:
        raise ValueError("an animation is no single image; give Pillow the file that to_bytes returns")
    (labels,), alphas, is_indexed = picture.frames, picture.alphas, len(picture.palette) <= MAX_INDEXED_COLORS
    image = picture.paletted(labels) if is_indexed else picture.true_color(labels)
    image.info.update(
        {name: value for name in ("dpi", "gamma") if (value := getattr(picture.metadata, name))}
    )
    if is_indexed and alphas:  # Pillow's GIF writer knows only the index of one transparent entry.
        is_lone = alphas.count(255) == len(alphas) - 1 and alphas[-1] == 0
        image.info["transparency"] = len(alphas) - 1 if is_lone else alphas
    return image
