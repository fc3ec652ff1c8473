"""The pixels of many pictures as one, in bounded memory, so that one palette can be found for them all."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from vividq.arguments import MOST_COLORS
from vividq.io_utils.read.pictures import Pixels, as_pixels

MOST_PIXELS = 2**23
_BLOCK_PIXELS = 2**20

Packed = NDArray[np.uint32]  # A pixel's four bytes as one number.


class Pool:
    """Every pixel while they are few, and then an even random sample.

    A sample can miss what is rare, so two things are noted on the side: the colours, until they are more
    than any palette holds, and one pixel of each alpha.
    """

    def __init__(self, pictures: Iterable[Pixels]) -> None:
        self.size = 0
        self._blocks: list[Packed] = []
        self._rate = 1.0
        self._random = np.random.default_rng(0)
        self._colors: dict[int, None] = {}
        self._alphas: dict[int, int] = {}
        for picture in pictures:
            flat = picture.reshape(-1, picture.shape[-1])
            for start in range(0, len(flat), _BLOCK_PIXELS):
                self._add(flat[start : start + _BLOCK_PIXELS])

    def colors(self) -> Pixels:
        """Return RGBA colours in the order of their first pixels: all, or more than any palette holds."""
        return np.array(list(self._colors), np.uint32).view(np.uint8).reshape(-1, 4)

    def picture(self) -> Pixels:
        """Return an N×1 picture: the `size` pixels kept, and after them any that a sample may miss."""
        rare = [*self._colors, *self._alphas.values()] if self._rate < 1 else []
        packed = np.concatenate([*self._blocks, np.array(rare, np.uint32)])
        return as_pixels(packed.view(np.uint8).reshape(-1, 1, 4))

    def _add(self, pixels: Pixels) -> None:
        rgba = np.full((len(pixels), 4), 255, np.uint8)
        rgba[:, : pixels.shape[1]] = pixels
        block = rgba.view(np.uint32).ravel()
        self._note(block, rgba[:, 3])
        self._blocks.append(self._thinned(block, self._rate))
        self.size += len(self._blocks[-1])
        if self.size > MOST_PIXELS:
            self._rate /= 2
            self._blocks = [self._thinned(block, 0.5) for block in self._blocks]
            self.size = sum(map(len, self._blocks))

    def _note(self, block: Packed, alpha: Pixels) -> None:
        alphas, firsts = np.unique(alpha, return_index=True)
        self._alphas.update(zip(alphas.tolist(), block[firsts].tolist(), strict=True))
        if len(self._colors) <= MOST_COLORS:
            _, firsts = np.unique(block, return_index=True)
            self._colors.update(dict.fromkeys(block[np.sort(firsts)[: MOST_COLORS + 1]].tolist()))

    def _thinned(self, block: Packed, rate: float) -> Packed:
        return block if rate == 1 else block[self._random.random(len(block), np.float32) < rate]
