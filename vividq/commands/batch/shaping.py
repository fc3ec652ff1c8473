"""What is done to an input before its colours are chosen: joining frames, resizing, and setting its plays."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

import vividq
from vividq.io_utils.read.clips import Clip, decode_clip
from vividq.io_utils.read.masks import Mask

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

    def mask(self, mask: Mask | None, clip: Clip) -> Mask | None:
        """Return a mask that has been resized along with its clip."""
        if mask is None or not (self.width or self.height):
            return mask
        return np.asarray(Image.fromarray(mask).resize(clip.frames[0].shape[1::-1], Image.Resampling.BOX))


class NamedFile(io.BytesIO):
    """A file's content, with the name by which the library's errors are to call it."""

    def __init__(self, name: str, content: bytes) -> None:
        super().__init__(content)
        self.name = name
