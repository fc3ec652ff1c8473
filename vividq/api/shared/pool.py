"""The pixels of many pictures as one, in bounded memory, so that one palette can be found for them all."""

from collections.abc import Iterable

import numpy as np

from vividq.arguments import MAX_COLORS
from vividq.io_utils.pictures.masks import fitting
from vividq.io_utils.pictures.pixels import as_pixels
from vividq.objective.arrays import Mask, Packed, Pixels, pack_colors, unpack_colors

MAX_PIXELS = 2**23
_BLOCK_PIXELS = 2**20
_OPAQUE = 255 << 24  # The alpha of a packed colour.


class Pool:
    """Every pixel while they are few, and then an even random sample.

    A sample can miss what is rare, so two things are noted on the side: the colours, until they are more
    than any palette holds, and one pixel of each alpha.
    """

    def __init__(
        self, pictures: Iterable[Pixels], mask: Mask | None = None, shown_only: bool = False
    ) -> None:
        """Pool pictures, each under the same `mask`. With `shown_only`, clear pixels are left out."""
        self.size = 0
        self._blocks: list[Packed] = []  # A column of pixels, and under a mask one of their weights' bits.
        self._masked, self._rate = mask is not None, 1.0
        self._random = np.random.default_rng(0)
        self._colors: dict[int, None] = {}
        self._alphas: dict[int, int] = {}
        for picture in pictures:
            flat = picture.reshape(-1, picture.shape[-1])
            weights = None if mask is None else fitting(mask, picture.shape).ravel()
            for part in (slice(start, start + _BLOCK_PIXELS) for start in range(0, len(flat), _BLOCK_PIXELS)):
                self._add(flat[part], None if weights is None else weights[part], shown_only)

    def colors(self) -> Pixels:
        """Return RGBA colours in the order of their first pixels: all, or more than any palette holds."""
        return unpack_colors(np.array(list(self._colors), np.uint32), 4)

    def picture(self) -> Pixels:
        """Return an N×1 picture: the `size` pixels kept, and after them any that a sample may miss."""
        packed = np.concatenate([*(block[:, 0] for block in self._blocks), self._rare()])
        return as_pixels(unpack_colors(packed[:, None], 4))

    def weights(self) -> Mask | None:
        """Return the mask for `picture`, if there was one."""
        if not self._masked:
            return None
        kept = np.concatenate([block[:, 1] for block in self._blocks]).view(np.float32)
        return np.pad(kept, (0, len(self._rare())))[:, None]

    def _rare(self) -> Packed:
        return np.array([*self._colors, *self._alphas.values()] if self._rate < 1 else [], np.uint32)

    def _add(self, pixels: Pixels, weights: Mask | None, shown_only: bool) -> None:
        block = pack_colors(pixels)[:, None] | np.uint32(_OPAQUE if pixels.shape[1] == 3 else 0)
        if weights is not None:
            block = np.column_stack([block, weights.view(np.uint32)])
        if shown_only:
            block = block[block[:, 0] >> 24 > 0]
        self._record_rare(block[:, 0])
        self._blocks.append(self._sampled(block, self._rate))
        self.size += len(self._blocks[-1])
        if self.size > MAX_PIXELS:
            self._rate /= 2
            self._blocks = [self._sampled(block, 0.5) for block in self._blocks]
            self.size = sum(map(len, self._blocks))

    def _record_rare(self, block: Packed) -> None:
        block = np.concatenate([block[:1], block[1:][block[1:] != block[:-1]]])  # Sorting runs is slow.
        alphas, firsts = np.unique((block >> 24).astype(np.uint8), return_index=True)
        self._alphas.update(zip(alphas.tolist(), block[firsts].tolist(), strict=True))
        if len(self._colors) <= MAX_COLORS:
            _, firsts = np.unique(block, return_index=True)
            self._colors.update(dict.fromkeys(block[np.sort(firsts)[: MAX_COLORS + 1]].tolist()))

    def _sampled(self, block: Packed, rate: float) -> Packed:
        if rate == 1:
            return block
        return block.compress(self._random.random(len(block), np.float32) < rate, axis=0)
