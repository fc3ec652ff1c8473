"""An indexed picture or animation, as the encoders take it, and the listing of a picture's colours."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vividq.io_utils.pictures.frames import Timing, stored
from vividq.io_utils.pictures.metadata import Metadata
from vividq.objective.arrays import Colors, Labels, Pixels, pack_colors, unpack_colors

MAX_INDEXED_COLORS = 256
BACKGROUND_SHARE = 0.3  # A colour that has this share of a picture's sides is taken for its background.


def distinct_colors(frames: Iterable[Pixels], limit: int = MAX_INDEXED_COLORS) -> Colors | None:
    """Return the sorted RGBA colours of some frames, or None if they are more than `limit`."""
    seen: set[tuple[int, ...]] = set()
    for frame in frames:
        found: Any = Image.fromarray(frame).getcolors(limit)
        seen.update((*color, 255)[:4] for _, color in found or ())
        if found is None or len(seen) > limit:
            return None
    return np.array(sorted(seen), np.uint8)


@dataclass(frozen=True)
class Indexed:
    """A K×3 or K×4 palette, and H×W indices into it for each frame. A still picture has no timing."""

    palette: Colors
    frames: Sequence[Labels]
    timing: Timing | None = None
    metadata: Metadata = field(default_factory=Metadata)
    quick: bool = False  # Whether to compress it in a fraction of the time, and less tightly.
    local_tables: bool = False  # Whether no frame changes to more than 255 entries, so that a GIF holds it.
    threads: int = 1  # For compressing a GIF's frames.

    @classmethod
    def of_pixels(cls, frames: Sequence[Pixels], colors: Colors | None = None) -> "Indexed":
        """Index frames that have as many channels each. `colors` lists theirs, if that is known."""
        channels = frames[0].shape[2]
        codes = np.zeros(0, np.uint32) if colors is None else np.sort(pack_colors(colors[:, :channels]))
        for frame in frames if colors is None else ():
            codes = np.sort(np.append(codes, pack_colors(frame)))
            codes = codes[np.append(True, codes[1:] != codes[:-1])]
        dtype = np.promote_types(np.uint16, np.min_scalar_type(len(codes)))
        labels = stored(codes.searchsorted(pack_colors(frame)).astype(dtype) for frame in frames)
        return cls(unpack_colors(codes, channels), labels)

    @classmethod
    def of_image(cls, image: Image.Image) -> "Indexed | None":
        """Return the RGBA table and the indices that a still picture's file holds, if it is indexed."""
        image = getattr(image, "indexed", None) or image
        if image.mode != "P" or not (size := len(image.getpalette() or ()) // 3):
            return None
        table = image.crop((0, 0, size, 1))
        table.frombytes(bytes(range(size)))
        labels = np.asarray(image).astype(np.uint16)
        return cls(np.array(table.convert("RGBA"))[0], [labels]) if labels.max() < size else None

    def compacted(self) -> "Indexed":
        """Return the picture without the entries that are unused or that repeat an earlier one."""
        used = np.zeros(len(self.palette), bool)
        for frame in self.frames:
            used[frame] = True
            if used.all():
                break
        entries = np.flatnonzero(used)
        _, firsts, groups = np.unique(
            pack_colors(self.palette[entries]), return_index=True, return_inverse=True
        )
        indices = np.zeros(len(used), np.intp)
        indices[entries] = firsts.argsort().argsort()[groups]
        return self._relabeled(self.palette[entries[np.sort(firsts)]], indices)

    def sorted_for_compression(self) -> "Indexed":
        """Return the picture with its palette in the order that compresses best.

        Entries go by alpha, which shortens a PNG's table, and by brightness, which suits its filters. A
        background colour comes first, so that its runs go on through each row's leading zero. So do the
        colours of an animation's small changes, which a GIF then writes in fewer bits.
        """
        if len(self.palette) > MAX_INDEXED_COLORS:
            return self
        brightness, demand = self.palette[:, :3] @ (299, 587, 114), np.zeros(len(self.palette))
        sides = np.bincount(self.frames[0][:, [0, -1]].ravel(), minlength=len(brightness))
        brightness[sides > BACKGROUND_SHARE * sides.sum()] += 10**6
        for before, frame in itertools.pairwise(self.frames):
            drawn = np.flatnonzero(np.bincount(frame.compress((frame != before).ravel())))
            demand[drawn] += 1 / max(len(drawn), 1)
        return self.reordered(np.lexsort([-brightness, -demand, *self.palette.T[3:]]))

    def reordered(self, order: NDArray[np.intp]) -> "Indexed":
        """Return the picture with its entries in this order."""
        return self._relabeled(self.palette[order], order.argsort())

    def _relabeled(self, palette: Colors, indices: NDArray[np.intp]) -> "Indexed":
        table = indices.astype(np.uint16)
        if np.array_equal(table, np.arange(len(table))) and self.frames[0].dtype == table.dtype:
            return replace(self, palette=palette)
        return replace(self, palette=palette, frames=stored(table.take(frame) for frame in self.frames))

    def in_srgb(self) -> "Indexed":
        """Return the picture with its colour tags applied, for a format that cannot hold them."""
        metadata = self.metadata
        return replace(self, palette=metadata.to_srgb(self.palette), metadata=metadata.without_color_tags())

    @property
    def alphas(self) -> bytes:
        """Each entry's alpha, up to the last that is not opaque."""
        return self.palette[:, 3:].tobytes().rstrip(b"\xff")

    @property
    def transparent_index(self) -> int | None:
        """The first entry that is wholly transparent, if there is one."""
        return self.alphas.index(0) if 0 in self.alphas else None

    def with_transparent_entry(self) -> "Indexed":
        """Return the picture with a wholly transparent entry, which is added at the end if need be."""
        if self.transparent_index is not None:
            return self
        palette = np.zeros((len(self.palette) + 1, 4), np.uint8)
        palette[:-1], palette[:-1, : self.palette.shape[1]] = 255, self.palette
        return replace(self, palette=palette)

    def true_color(self, labels: Labels) -> Image.Image:
        """Return `labels` as an RGB image, or an RGBA one if the palette has transparency."""
        return Image.fromarray(self.palette[:, : 4 if self.alphas else 3][labels])

    def paletted(self, labels: Labels) -> Image.Image:
        """Return `labels` as an image of mode P, with the palette's colours but not its alpha."""
        image = Image.fromarray(labels.astype(np.uint8))
        image.putpalette(self.palette[:, :3].tobytes())
        return image
