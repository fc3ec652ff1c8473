"""The one loader of pictures, animations and videos: every frame as a viewer shows it, and their timing."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from PIL import Image

from vividq.io_utils.errors import reading
from vividq.io_utils.pictures.appearance import metadata_of
from vividq.io_utils.pictures.decoding import frames_of, is_animation, is_video, open_image, plays_of
from vividq.io_utils.pictures.frames import DEFAULT_DURATION, FrameStore, Timing, stored
from vividq.io_utils.pictures.indexed import Indexed
from vividq.io_utils.pictures.limits import check_size
from vividq.io_utils.pictures.metadata import Metadata
from vividq.io_utils.pictures.pixels import (
    ImageLike,
    file_of,
    harden,
    matted,
    pixels_in_memory,
    shown_pixels,
    with_channels,
)
from vividq.io_utils.pictures.shaping import UNSHAPED, Resize, Shaping
from vividq.objective.arrays import Pixels

NOTABLE_ALPHA_LOSS = 0.1  # Of all the alpha. The soft edge of a sprite is less, and a shadow or a fade more.


@dataclass(frozen=True)
class Clip:
    """A picture, an animation or a video, decoded. Any function that takes an animation's file takes one too.

    Attributes
    ----------
    frames : sequence of numpy.ndarray
        Of one size, each as `load` gives a picture. Those of a long clip are kept in a temporary file.
    timing : Timing or None
        As in a `Result`. A still picture is one frame without timing.
    """

    frames: Sequence[Pixels] = field(repr=False)
    timing: Timing | None = None
    metadata: Metadata = field(default_factory=Metadata)
    indexed: Indexed | None = field(default=None, repr=False)  # A still picture's own table and indices.

    def __post_init__(self) -> None:
        count = len(self.timing.durations) if self.timing else 1
        fit = all(dtype == np.uint8 and shape[2:] in ((3,), (4,)) for shape, dtype in self._kinds)
        if not fit or len(self.frames) != count or len({shape[:2] for shape, _ in self._kinds}) != 1:
            raise ValueError("a Clip needs frames as load_clip gives them; make one with vividq.animation")

    @cached_property
    def _kinds(self) -> set[tuple[tuple[int, ...], object]]:
        if isinstance(self.frames, FrameStore):
            return self.frames.layouts()
        return {(frame.shape, frame.dtype) for frame in map(np.asarray, self.frames)}

    @property
    def channels(self) -> int:
        """4 if any frame has transparency, and else 3."""
        return max(shape[2] for shape, _ in self._kinds)

    @cached_property
    def soft_alpha_share(self) -> float:
        """The alpha that would be added or removed to make it on or off, as a share of all the alpha."""
        if self.channels == 3:
            return 0
        counts = sum(np.bincount(frame[..., 3:].ravel(), minlength=256) for frame in self.frames)
        alphas = np.arange(256)
        return float(np.dot(counts, np.minimum(alphas, 255 - alphas)) / max(np.dot(counts, alphas), 1))

    def uniform(self) -> "Clip":
        """Return the clip with an alpha channel in every frame, if any has one."""
        return self if len(self._kinds) == 1 else self.mapped(lambda frame: with_channels(frame, 4))

    def mapped(self, change: Callable[[Pixels], Pixels]) -> "Clip":
        """Return the clip with each frame changed."""
        return Clip(stored(map(change, self.frames)), self.timing, self.metadata, self.indexed)

    def hardened(self) -> "Clip":
        """Return the clip with alpha on or off, as a GIF needs, and say if that loses much."""
        if self.channels == 3:
            return self
        if self.soft_alpha_share > NOTABLE_ALPHA_LOSS:
            logging.getLogger(__name__).warning(
                "A GIF's alpha is on or off, so much that is partly transparent will vanish or turn solid."
                " --matte blends it with the page's colour; PNG and WebP keep it."
            )
        return self.mapped(harden)

    def resized(
        self, width: int | None = None, height: int | None = None, resize: Resize = "stretch"
    ) -> "Clip":
        """Return the clip at another size. The arguments are those of `load_clip`."""
        return self.shaped(Shaping(width, height, resize))

    def shaped(self, shaping: Shaping) -> "Clip":
        """Return the clip cropped, resized, matted, and cut and changed in time."""
        if shaping == UNSHAPED:
            return self
        durations, plays = (self.timing.durations, self.timing.plays) if self.timing else ([math.inf], 0)
        check_size(*shaping.size_for(*self.frames[0].shape[1::-1]), len(durations))
        return _shaped(zip(self.frames, durations, strict=True), plays, self.metadata, shaping)

    def in_srgb(self) -> "Clip":
        """Return the clip with its colour tags applied, so that it can be matched with other colours."""
        shown = self if self.metadata.is_srgb else self.mapped(self.metadata.to_srgb)
        return (
            shown
            if self.metadata == (plain := self.metadata.without_color_tags())
            else replace(shown, metadata=plain)
        )


def as_clip(image: ImageLike | Clip, shaping: Shaping = UNSHAPED) -> Clip:
    """Return any image as a clip."""
    if file := file_of(image):
        return decode_clip(*file, shaping)
    if not isinstance(image, Clip):
        pixels = pixels_in_memory(image)
        image = Clip([pixels], None, metadata_of(image) if isinstance(image, Image.Image) else Metadata())
    return image.shaped(shaping)


def as_still(image: ImageLike) -> Clip:
    """Return a still picture with its metadata."""
    if file := file_of(image):
        with reading(file[0]):
            open_image(*file)  # It refuses an animation.
        return decode_clip(*file)
    return as_clip(image)


def decode_clip(
    name: str,
    content: bytes,
    shaping: Shaping = UNSHAPED,
    *,
    keep_profile: bool = False,
    keep_hidden: bool = False,
) -> Clip:
    """Decode a picture, an animation or a video. A `FileError` calls it `name`.

    With `keep_profile`, pixels stay in the space of an RGB profile, which the metadata then holds. With
    `keep_hidden`, the colour under alpha 0 stays.
    """
    keep_profile = keep_profile and not shaping.matte  # A matte is a colour in sRGB.
    with reading(name):
        if is_video(content):
            from vividq.io_utils.formats.video import Video

            with Video(name, content, shaping) as video:
                return joined(video.frames(), 0, video.metadata, shaping)
        image = open_image(name, content, animated=True)
        if is_animation(image):
            frames = (
                (shown_pixels(frame, keep_profile, keep_hidden), frame.info["duration"])
                for frame in frames_of(image)
            )
            return _shaped(frames, plays_of(image), metadata_of(image, keep_profile), shaping)
        pixels = shown_pixels(image, keep_profile, keep_hidden)
        return Clip([pixels], None, metadata_of(image, keep_profile), Indexed.of_image(image)).shaped(shaping)


def joined(
    frames: Iterable[tuple[Pixels, float]], plays: int, metadata: Metadata, shaping: Shaping = UNSHAPED
) -> Clip:
    """Return the clip of frames that come with their milliseconds, within the limits on size.

    The frames have been chosen and resized. The rest of `shaping` is applied here.
    """
    store: FrameStore[Pixels] = FrameStore()
    durations, is_retimed = [], shaping.speed != 1 or shaping.hold
    for pixels, duration in frames:
        durations.append((duration or DEFAULT_DURATION) / shaping.speed if is_retimed else duration)
        check_size(pixels.shape[1], pixels.shape[0], len(durations))
        store.append(matted(metadata.to_srgb(pixels), shaping.matte) if shaping.matte else pixels)
    if shaping.matte:
        metadata = replace(metadata.without_color_tags(), matte=shaping.matte)
    durations[-1] += 1000 * shaping.hold
    if shaping.bounce and len(store) > 2:
        check_size(store[0].shape[1], store[0].shape[0], 2 * len(store) - 2)
        for number in range(len(store) - 2, 0, -1):
            store.append(store[number])
            durations.append(durations[number])
    timing = Timing(durations, plays if shaping.loop is None else shaping.loop)
    return Clip(store.simplest(), timing if len(store) > 1 else None, metadata)


def _shaped(frames: Iterable[tuple[Pixels, float]], plays: int, metadata: Metadata, shaping: Shaping) -> Clip:
    if shaping.width or shaping.height:
        metadata = replace(metadata, is_size_free=False)
    if shaping.fps:
        metadata = replace(metadata, is_rate_free=False)
    if shaping.fps or shaping.start or shaping.end:
        frames = shaping.chosen(_timed(frames))
    return joined(
        ((shaping.apply(pixels), duration) for pixels, duration in frames), plays, metadata, shaping
    )


def _timed(frames: Iterable[tuple[Pixels, float]]) -> Iterator[tuple[float, float, Pixels]]:
    now = 0.0
    for pixels, duration in frames:
        yield now, (now := now + min(duration or DEFAULT_DURATION, 1e12) / 1000), pixels
