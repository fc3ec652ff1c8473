"""The formats that pictures are written in, and what each can hold."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePath

from io_utils.errors import FileError
from io_utils.gif_format import encode_gif
from io_utils.indexed import Indexed, Timing
from io_utils.png_format import encode_png
from io_utils.webp_format import encode_webp


@dataclass(frozen=True)
class Format:
    """An encoder, and the limits that the format's header fields set."""

    name: str
    encoder: Callable[[Indexed], bytes]
    longest_side: int
    longest_frame_seconds: int

    def check(self, shape: tuple[int, ...], timing: Timing | None) -> None:
        """Raise `ValueError` if a picture of this shape and timing does not fit."""
        if max(shape[:2]) > self.longest_side:
            raise ValueError(f"a {self.name} may be at most {self.longest_side:,} pixels wide or high")
        if timing and max(timing.durations) > 1000 * self.longest_frame_seconds:
            raise ValueError(f"a frame of a {self.name} may last at most {self.longest_frame_seconds:,} s")

    def encode(self, picture: Indexed) -> bytes:
        """Return the file's content, or raise `ValueError` if the format cannot hold the picture."""
        self.check(picture.frames[0].shape, picture.timing)
        return self.encoder(picture)


FORMATS = {
    "png": Format("PNG", encode_png, 2**31 - 1, 65_535),
    "gif": Format("GIF", encode_gif, 65_535, 655),
    "webp": Format("WebP", encode_webp, 16_383, 16_777),
}


def format_of(path: PurePath) -> str:
    """Return the key in `FORMATS` that the suffix of `path` names."""
    kind = path.suffix.lower().removeprefix(".").replace("apng", "png")
    if kind not in FORMATS:
        raise FileError(f"Cannot write {path}: the name must end in .png, .gif or .webp.")
    return kind
