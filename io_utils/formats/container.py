"""What `shrink` needs of a PNG, GIF or WebP file besides its pixels."""

from collections.abc import Sequence
from typing import Literal, Protocol

# Which metadata stays: all of it; what affects display; or that without the colour tags and the profile.
Keep = Literal["all", "display", "resolution"]
SIGNED = "any change would break its signature"
MARK_NAME = b"vqSQ"  # As a PNG chunk it is ancillary, private, and unsafe to copy.


class Container(Protocol):
    """A file taken apart into its chunks or blocks."""

    mark: bytes  # The body of the mark that `shrink` left, or nothing.
    has_metadata: bool  # Whether it holds any, apart from the mark and the resolution.
    is_compiled_nine_patch: bool
    has_background: bool  # Whether it names a background colour, which takes an entry of a palette.
    durations: Sequence[float]  # The milliseconds that it stores, if a decoded clip has other ones.

    def fault(self, keep: Keep) -> str:
        """Say why the file cannot be written again, if so: it is not understood whole, or is signed."""

    def pixel_dependence(self, keep: Keep) -> str:
        """Say what would be lost or made untrue if the pixels were encoded anew, if anything would."""

    def repacked(self, keep: Keep, orientation: int, quick: bool, in_place: bool) -> bytes:
        """Return the smallest file with the same samples and EXIF orientation, without a mark."""

    def with_metadata_in(self, other: bytes) -> bytes:
        """Return another file of this format, which has no metadata, with all of this one's."""

    def with_mark(self, mark: bytes) -> bytes:
        """Return the file with this mark, or with none."""


def orientation_exif(orientation: int) -> bytes:
    """Return EXIF data that holds an orientation and nothing else."""
    return b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0%c\0\0\0\0\0\0" % orientation
