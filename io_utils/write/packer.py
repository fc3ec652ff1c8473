"""The files that a picture may become in one format: with its own pixels, or with a painting of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vividq.io_utils.read.clips import Clip
from vividq.io_utils.read.pictures import Pixels
from vividq.io_utils.write.formats import FORMATS
from vividq.io_utils.write.indexed import MAX_INDEXED_COLORS, Indexed
from vividq.io_utils.write.marks import format_in, mark_of, marked
from vividq.io_utils.write.png import png_of

_PNG_DEPTH_AT = 24


def used_entries(palette: Pixels, labels: Sequence[Pixels]) -> NDArray[np.bool_]:
    """Tell which entries some pixel has."""
    used = np.zeros(len(palette), bool)
    for frame in labels:
        used[frame] = True
    return used


@dataclass(frozen=True)
class Packer:
    """A clip whose frames have as many channels each, and the file that it came from, which may be empty."""

    content: bytes
    clip: Clip
    kind: str
    quick: bool = False

    @property
    def same_format(self) -> bool:
        """Whether the file that it came from would do as a result."""
        return format_in(self.content) == self.kind

    @property
    def can_keep(self) -> bool:
        """Whether the format can hold the pixels as they are."""
        return self.same_format or self.kind != "gif" or self.colors is not None

    @property
    def mark(self) -> int | None:
        """The quality that the file was shrunk to, if it was."""
        return mark_of(self.content)

    @cached_property
    def colors(self) -> int | None:
        """The number of the clip's colours, if a palette holds them."""
        seen = set()
        for frame in self.clip.frames:
            found = Image.fromarray(frame).getcolors(MAX_INDEXED_COLORS)
            seen |= {color for _, color in found or ()}
            if found is None or len(seen) > MAX_INDEXED_COLORS:
                return None
        return len(seen)

    @cached_property
    def unchanged(self) -> bytes:
        """The smallest file with the pixels as they are. Only the input itself holds more than 8 bits."""
        deep = self.kind == "png" and self.content[_PNG_DEPTH_AT : _PNG_DEPTH_AT + 1] == bytes([16])
        if self.same_format and (deep or self.colors is None or self.mark is not None):
            return self.content
        frames = self.clip.frames
        if self.kind == "png" and self.colors is None and not self.clip.timing:
            return png_of(frames[0], self.clip.looks, self.quick)
        channels = frames[0].shape[2]
        places = 256 ** np.arange(channels, dtype=np.uint32)
        codes = np.unique(np.concatenate([np.unique(frame @ places) for frame in frames]))
        labels = [
            codes.searchsorted(frame @ places).astype(np.min_scalar_type(len(codes))) for frame in frames
        ]
        data = self.packed((codes[:, None] // places).astype(np.uint8), labels, self.mark)
        return min(self.content, data, key=len) if self.same_format else data

    def packed(self, palette: Pixels, labels: Sequence[Pixels], mark: int | None = 0) -> bytes:
        """Return the file of a painting, marked with a quality if one is given."""
        used = used_entries(palette, labels)
        places = (np.cumsum(used) - 1).astype(np.promote_types(labels[0].dtype, np.uint16))
        picture = Indexed(
            palette[used], [places[frame] for frame in labels], self.clip.timing, self.clip.looks, self.quick
        )
        data = FORMATS[self.kind].encode(
            picture if len(palette) > MAX_INDEXED_COLORS else picture.rearranged(in_place=True)
        )
        return data if mark is None else marked(data, mark)

    def size_of(self, palette: Pixels, labels: Sequence[Pixels]) -> int:
        """Return the length of a painting's marked file."""
        return len(self.packed(palette, labels))
