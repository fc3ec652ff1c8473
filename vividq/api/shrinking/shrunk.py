"""What `shrink` hands back."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO

from vividq.api.shrinking.reasons import Reason
from vividq.io_utils.errors import FileError
from vividq.io_utils.files import InputFile
from vividq.io_utils.formats.catalog import SHRINKABLE, FormatName, container_of, format_in, format_of
from vividq.io_utils.marks import ShrinkMark, marked
from vividq.io_utils.pictures.clips import decode_clip
from vividq.io_utils.pictures.indexed import Indexed
from vividq.result import Output


@dataclass(frozen=True, eq=False)
class Shrunk(Output):
    """A picture or an animation as a small file. Saved in another format, it keeps its pixels and its mark.

    Attributes
    ----------
    data : bytes
        The file's content.
    quality : float
        Its SSIMULACRA 2 score as measured, which is 100 if no pixel changed.
    colors : int or None
        How many it has, or None if they are more than 256 or of 16 bits.
    reason : Reason or None
        Why the pixels or the input's bytes were kept, or why the quality was missed.
    note : str
        That reason in words, or else empty.
    stop_reason : str
        ``"finished"``, ``"time_limit"`` or ``"interrupted"``. Only the first is fixed by the seed.
    seconds : float
        With packing, and without reading.
    """

    data: bytes = field(repr=False)
    quality: float
    colors: int | None
    reason: Reason | None = field(default=None, repr=False)
    note: str = ""
    stop_reason: str = "finished"
    seconds: float = 0.0
    _input: InputFile | None = field(default=None, repr=False)
    _input_format: FormatName | None = field(default=None, repr=False)
    # How to shrink the input's content under the rule on replacing, if this was not made under it.
    _shrink_in_place: Callable[[bytes], "Shrunk"] | None = field(default=None, repr=False)

    @cached_property
    def indexed(self) -> Indexed:
        """The picture as the encoders take it."""
        clip = decode_clip("the result", self.data).uniform()
        picture = Indexed.of_pixels(clip.frames)
        return Indexed(picture.palette, picture.frames, clip.timing, clip.metadata).sorted_for_compression()

    def save(self, path: str | os.PathLike[str] | IO[bytes], format: FormatName | None = None) -> None:  # noqa: A002
        """Write to an open file or a path. The input's own file is replaced under the rule on replacing."""
        if not (self._input and isinstance(path, str | os.PathLike)):
            super().save(path, format)
        elif not self._input.is_at(Path(path)):
            super().save(path, format)
            self._input.give_time_to(Path(path))
        elif not self._input_format and (format or Path(path).suffix.lower() != ".bmp"):
            raise FileError(f"Cannot write {path}: it is the input, and only a PNG, GIF or WebP is replaced.")
        else:
            kind = str(format or self._input_format or format_of(Path(path))).lower()
            self._input.replace(self._replacement if kind == self._input_format else self.to_bytes(kind))  # type: ignore[arg-type]

    @cached_property
    def _replacement(self) -> bytes:
        return (
            self._shrink_in_place(self._input.read()).data
            if self._input and self._shrink_in_place
            else self.data
        )

    def _encoded(self, kind: FormatName | None) -> bytes:
        if kind in (None, format_in(self.data)):
            return self.data
        data, mark = super()._encoded(kind), ShrinkMark.of(container_of(self.data))
        return marked(data, mark.quality)[0] if mark and kind in SHRINKABLE else data
