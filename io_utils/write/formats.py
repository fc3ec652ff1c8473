"""The formats that pictures are written in, and what each can hold."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePath

from vividq.io_utils.errors import FileError
from vividq.io_utils.write.files import write_atomically
from vividq.io_utils.write.gif import encode_gif
from vividq.io_utils.write.indexed import Indexed, Timing
from vividq.io_utils.write.png import encode_png
from vividq.io_utils.write.webp import encode_webp


@dataclass(frozen=True)
class Format:
    """An encoder, and the limits that the format's header fields set."""

    name: str
    encoder: Callable[[Indexed], bytes]
    longest_side: int
    longest_frame_seconds: int
    holds_gamma: bool = False

    def check(self, shape: tuple[int, ...], timing: Timing | None) -> None:
        """Raise `ValueError` if a picture of this shape and timing does not fit."""
        if max(shape[:2]) > self.longest_side:
            raise ValueError(f"a {self.name} may be at most {self.longest_side:,} pixels wide or high")
        if timing and max(timing.durations) > 1000 * self.longest_frame_seconds:
            raise ValueError(f"a frame of a {self.name} may last at most {self.longest_frame_seconds:,} s")

    def encode(self, picture: Indexed) -> bytes:
        """Return the file's content, or raise `ValueError` if the format cannot hold the picture."""
        self.check(picture.frames[0].shape, picture.timing)
        return self.encoder(picture if self.holds_gamma else picture.in_srgb())


FORMATS = {
    "png": Format("PNG", encode_png, 2**31 - 1, 65_535, holds_gamma=True),
    "gif": Format("GIF", encode_gif, 65_535, 655),
    "webp": Format("WebP", encode_webp, 16_383, 16_777),
}


def format_of(path: PurePath) -> str:
    """Return the key in `FORMATS` that the suffix of `path` names."""
    kind = path.suffix.lower().removeprefix(".").replace("apng", "png")
    if kind not in FORMATS:
        raise FileError(f"Cannot write {path}: the name must end in .png, .gif or .webp.")
    return kind


def save_picture(path: Path, picture: Indexed) -> None:
    """Write a picture atomically, in the format that the suffix of `path` names."""
    kind = format_of(path)
    try:
        content = FORMATS[kind].encode(picture)
    except ValueError as error:
        raise FileError(f"Cannot write {path}: {error}.") from error
    write_atomically(path, content)
