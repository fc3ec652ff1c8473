"""Vector quantisation: the same search, with blocks of pixels in place of colours."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from vividq.arguments import path_of, whole_number
from vividq.heuristics.labeling.labeler import Labeling
from vividq.heuristics.palette.efforts import Effort, plan_for
from vividq.heuristics.reduction import reduce_colors
from vividq.heuristics.request import Engine, Request
from vividq.io_utils.errors import FileError
from vividq.io_utils.files import write_atomically
from vividq.io_utils.formats.vq import MAX_BLOCK_SIDE, MAX_CODEWORDS, CodedPicture, pack, read_vq, unpack
from vividq.io_utils.pictures.clips import as_still
from vividq.io_utils.pictures.pixels import FileLike, ImageLike, as_file, flatten
from vividq.objective.arrays import Labels, Pixels
from vividq.objective.blocks import block_histogram
from vividq.objective.histogram import MORTON_DIMS
from vividq.objective.terms import MSE_WEIGHTS
from vividq.settings import BackendName, Settings, Watcher

GREY_STARTS = 8  # Single grey levels have many near-equal optima, and a start on them costs next to nothing.


@dataclass(frozen=True, eq=False)
class Encoded:
    """A compressed picture.

    Attributes
    ----------
    data : bytes
        The content of its ``.vq`` file.
    image : numpy.ndarray
        What that decodes to: H×W if the picture is grey, and H×W×3 otherwise.
    codewords : int
        The number of distinct blocks.
    mse : float
        Over pixels and channels.
    codebook : numpy.ndarray
        The blocks, as codewords×height×width×channels of `uint8`.
    labels : numpy.ndarray
        The codeword of each block of the picture, in rows and columns.
    stop_reason : str
        As in a `Result`.
    """

    data: bytes = field(repr=False)
    image: Pixels = field(repr=False)
    codewords: int
    mse: float
    codebook: Pixels = field(repr=False)
    labels: Labels = field(repr=False)
    stop_reason: str

    @property
    def bits_per_pixel(self) -> float:
        """The whole file's, with its header, codebook and checksum."""
        return 8 * len(self.data) / math.prod(self.image.shape[:2])

    @property
    def psnr(self) -> float:
        """The peak signal-to-noise ratio in decibels, which is infinite for an exact copy."""
        return 10 * math.log10(255**2 / self.mse) if self.mse else math.inf

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the ``.vq`` file atomically."""
        write_atomically(path_of("path", path), self.data)


def vq_encode(
    image: ImageLike,
    codewords: int = 256,
    *,
    block: Sequence[int] = (2, 2),
    effort: Effort = "normal",
    time_limit: float | None = None,
    seed: int = 0,
    backend: BackendName = "auto",
    threads: int | None = None,
    on_progress: Watcher | None = None,
) -> Encoded:
    """Compress a picture by replacing each block of pixels with the nearest of a few.

    Parameters
    ----------
    image : array, Pillow image or file
        Of any size. One that is all grey is stored with one channel. Transparency is flattened over white.
    codewords : int
        The most distinct blocks, from 1 to 4,096.
    block : (width, height)
        Each from 1 to 4.
    effort, time_limit, seed, backend, threads, on_progress
        As for `solve`.

    Examples
    --------
    ``vq_encode("coffee.png", 4, block=(2, 2)).save("coffee.vq")``
    """
    settings = Settings(effort=effort, time_limit=time_limit, seed=seed, backend=backend, threads=threads)
    codewords = whole_number("codewords", codewords, 1, MAX_CODEWORDS)
    if not isinstance(block, Sequence) or len(block) != 2:
        raise ValueError(f"block must be a width and a height, not {block!r}")
    wide, tall = (whole_number("each side of block", side, 1, MAX_BLOCK_SIDE) for side in block)
    pixels = flatten(as_still(image).in_srgb().frames[0])
    if (pixels == pixels[..., :1]).all():
        pixels = pixels[..., :1]
    blocks = _cut(pixels, min(tall, pixels.shape[0]), min(wide, pixels.shape[1]))
    points = blocks.reshape(-1, math.prod(blocks.shape[2:]))
    found = _learn(points, codewords, effort, engine := settings.engine(on_progress, points.shape[1]))
    codebook, labels = found.palette.reshape(-1, *blocks.shape[2:]), found.labels.reshape(blocks.shape[:2])
    coded = CodedPicture(pixels.shape[1], pixels.shape[0], codebook, labels)
    decoded = coded.pixels()
    errors = np.subtract(decoded.ravel(), pixels.ravel(), dtype=np.int16)
    mse = float(np.einsum("n,n", errors, errors, dtype=np.int64) / errors.size)
    return Encoded(pack(coded), decoded, len(codebook), mse, codebook, labels, engine.budget.stop_reason)


def vq_decode(source: FileLike) -> Pixels:
    """Return the pixels of a ``.vq`` file, as a path, bytes or an open file: H×W if grey, else H×W×3.

    Raises
    ------
    ValueError
        If the file is foreign, truncated, altered or over the size limit.
    """
    name, content = (
        (source, read_vq(Path(source)))
        if isinstance(source, str | os.PathLike)
        else as_file("source", source)
    )
    try:
        return unpack(content).pixels()
    except ValueError as error:
        raise FileError(f"Cannot read {name}: {error}.") from error


def _cut(pixels: Pixels, tall: int, wide: int) -> Pixels:
    """Return (rows, columns, tall, wide, channels) blocks, with the edges repeated to fill the last."""
    height, width, channels = pixels.shape
    padded = np.pad(pixels, [(0, -height % tall), (0, -width % wide), (0, 0)], mode="edge")
    return np.ascontiguousarray(
        padded.reshape(-1, tall, padded.shape[1] // wide, wide, channels).swapaxes(1, 2)
    )


def _learn(points: Pixels, codewords: int, effort: Effort, engine: Engine) -> Labeling:
    histogram = (
        engine.backend.histogram(points) if points.shape[1] <= MORTON_DIMS else block_histogram(points)
    )
    plan = plan_for(effort, codewords, plain=True)
    if histogram.dims == 1 and effort == "normal":
        plan = plan._replace(starts=GREY_STARTS)
    return reduce_colors(points, histogram, Request(codewords, MSE_WEIGHTS, plan), engine)
