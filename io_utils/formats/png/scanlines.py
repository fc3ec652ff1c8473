"""A PNG's pixel data: rows of samples, filtered in the way that compresses best, and deflated.

libdeflate does the compressing, but for rows that are mostly runs. oxipng would choose the filters too, but
its threads hang a forked process.
"""

import deflate
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vividq.io_utils.formats.png.chunks import CHANNELS, Header
from vividq.objective.arrays import Bytes
from vividq.objective.kernels import library
from vividq.objective.kernels.png_filters import BY_ENTROPY, BY_PAIRS, NONE, PAETH, SUB, filter_rows

Samples = NDArray[np.uint8 | np.uint16]  # H×W×channels, as the file has them. 16 bits are big-endian.

# The first column and row of each pass of an interlaced file, and its steps across and down.
_ADAM7 = ((0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2))
TIGHT, QUICK = 11, 7  # Of libdeflate's levels. The first is several times slower, and a tenth smaller.
MAX_TIGHT_BYTES = 2**26  # More are compressed quickly, or that would take a minute.
# From so many bytes on, and with runs of this mean length, `deflated_runs` is quicker and up to 10% smaller.
MIN_RUN_BYTES, MIN_MEAN_RUN = 2**16, 5
# Strategies are tried on bands of rows: on a small sample, and if that is not conclusive on a larger one.
SMALL_TRIAL_BYTES, LARGE_TRIAL_PIXELS, TRIAL_ROWS = 2**16, 2**18, 32
UNFILTERED_MARGIN = 1.05  # A trial undervalues unfiltered rows, by up to this much.
STRATEGIES = (NONE, SUB, BY_ENTROPY, BY_PAIRS)


def filtered_size(header: Header) -> int:
    """Return the number of bytes that a picture's stream inflates to."""
    bits, size = header.depth * CHANNELS[header.color_type], 0
    for left, top, across, down in _ADAM7 if header.interlaced else [(0, 0, 1, 1)]:
        if columns := len(range(left, header.width, across)):
            size += len(range(top, header.height, down)) * (1 + (columns * bits + 7) // 8)
    return size


def decode_samples(stream: bytes, header: Header) -> Samples:
    """Return the samples in a zlib stream, unscaled. Pillow undoes the filters and the interlacing."""

    def decoded(mode: str, layout: str) -> Bytes:
        image = Image.frombytes(mode, header[:2], stream, "zip", layout, header.interlaced)
        return np.asarray(image).reshape(header.height, header.width, -1)

    channels = CHANNELS[header.color_type]
    if header.depth < 8:
        return decoded("P", f"P;{header.depth}")
    if (size := channels * header.depth // 8) <= 4:  # Any mode with as many bytes a pixel will do.
        samples = decoded(mode := ("L", "LA", "RGB", "RGBA")[size - 1], mode)
    else:  # Pillow keeps one byte of each sample: the first, or in little-endian order the second.
        mode = "RGBA"[:channels]
        samples = np.stack([decoded(mode, f"{mode};16{end}") for end in "BL"], axis=3)
    return samples.reshape(header.height, header.width, -1).view(">u2" if header.depth == 16 else np.uint8)


def encode_samples(samples: Samples, depth: int, quick: bool = False, plain: bool = False) -> bytes:
    """Return the zlib stream of samples. The options are those of `deflated`."""
    if depth < 8:
        image = Image.frombytes("P", samples.shape[1::-1], samples.tobytes())
        rows = np.frombuffer(image.tobytes("raw", f"P;{depth}"), np.uint8)
    else:
        rows = np.ascontiguousarray(samples, ">u2" if depth == 16 else np.uint8).view(np.uint8)
    step = max(samples[0, 0].size * depth // 8, 1)
    return deflated(rows.reshape(len(samples), -1), step, quick, plain)


def deflated(rows: Bytes, step: int, quick: bool = False, plain: bool = False) -> bytes:
    """Return the zlib stream of `rows`, in which a pixel lies `step` bytes after the one to its left.

    `plain` rows are known to pack best unfiltered, so no filter is tried.
    """
    if not library.can_load("png_filters", "run_parse"):  # A clone that differs from the installed vividq.
        return bytes(deflate.zlib_compress(np.pad(rows, [(0, 0), (1, 0)]).tobytes(), QUICK))
    sizes = {NONE: 1} if plain else _trial(rows, step, SMALL_TRIAL_BYTES)
    is_conclusive = all(size > UNFILTERED_MARGIN * sizes[NONE] for way, size in sizes.items() if way != NONE)
    if not (quick or is_conclusive) and rows.size > SMALL_TRIAL_BYTES:
        sizes = _trial(rows, step, LARGE_TRIAL_PIXELS * step)
    best = min(sizes, key=sizes.__getitem__)
    if quick or rows.size > MAX_TIGHT_BYTES:
        return _compressed(rows, step, best, QUICK)
    finalists = sorted({best, NONE if sizes[NONE] < UNFILTERED_MARGIN * sizes[best] else best})
    return min((_compressed(rows, step, strategy, TIGHT) for strategy in finalists), key=len)


def estimated_size(pixels: Bytes, sample_bytes: int) -> float:
    """Return about the bytes that H×W×C pixels take under quick compression, from a sample of their rows."""
    sample = _sample(pixels.reshape(len(pixels), -1), sample_bytes)
    sizes = (len(_compressed(sample, pixels.shape[2], strategy, QUICK)) for strategy in (NONE, PAETH))
    return min(sizes) * len(pixels) / len(sample)


def _sample(rows: Bytes, size: int) -> Bytes:
    return rows.compress(np.arange(len(rows)) // TRIAL_ROWS % -(-rows.size // size) == 0, axis=0)


def _trial(rows: Bytes, step: int, size: int) -> dict[int, int]:
    sample = _sample(rows, size)
    return {strategy: len(_compressed(sample, step, strategy, QUICK)) for strategy in STRATEGIES}


def _compressed(rows: Bytes, step: int, strategy: int, level: int) -> bytes:
    data = filter_rows(rows, step, strategy).ravel()
    is_worth_parsing = level == TIGHT and len(data) >= MIN_RUN_BYTES
    if is_worth_parsing and len(data) >= MIN_MEAN_RUN * np.count_nonzero(np.diff(data)):
        from vividq.io_utils.formats.png.run_deflate import deflated_runs

        return deflated_runs(data)
    return bytes(deflate.zlib_compress(data, level))
