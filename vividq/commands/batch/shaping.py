"""What is done to an input before its colours are chosen: joining frames, resizing, and setting its plays."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

import vividq
from vividq.io_utils.read.clips import Clip, decode_clip
from vividq.io_utils.read.masks import Mask, fitting
from vividq.io_utils.read.scaling import scaled

File = tuple[str, bytes]  # A name for messages, and the content.


@dataclass(frozen=True)
class Shaping:
    """The options ``--width``, ``--height``, ``--fps`` and ``--loop``."""

    width: int | None = None
    height: int | None = None
    fps: float | None = None
    loop: int | None = None

    def clip(self, files: Sequence[File]) -> Clip:
        """Return a file's clip, or under ``--fps`` that of all the files."""
        if self.fps:
            frames = (NamedFile(*file) for file in files)
            return vividq.animation(
                frames, self.fps, loop=self.loop or 0, width=self.width, height=self.height
            )
        clip = decode_clip(*files[0]).resized(self.width, self.height)
        if clip.timing and self.loop is not None:
            return replace(clip, timing=replace(clip.timing, plays=self.loop))
        return clip

    def mask(self, mask: Mask | None, file: File) -> Mask | None:
        """Return a mask of a file's size, resized as the file is."""
        if mask is None or not (self.width or self.height):
            return mask
        first = decode_clip(*file).frames[0]
        size = scaled(first, self.width, self.height).shape[1::-1]
        return np.asarray(Image.fromarray(fitting(mask, first.shape)).resize(size, Image.Resampling.BOX))


class NamedFile(io.BytesIO):
    """A file's content, with the name by which the library's errors are to call it."""

    def __init__(self, name: str, content: bytes) -> None:
        super().__init__(content)
        self.name = name
