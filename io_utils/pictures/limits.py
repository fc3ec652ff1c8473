"""The limits on the size of a picture, which are checked before it is decoded."""

import os

from PIL import Image

MAX_PIXELS = 250_000_000
MAX_FRAMES, MAX_ANIMATION_PIXELS = 10_000, 2_000_000_000  # The second counts all frames together.
_PILLOWS_DEFAULT = 2**30 // 12


def check_size(width: int, height: int, frames: int = 1) -> None:
    """Raise `ValueError` for a picture or an animation that is empty or too large."""
    if width * height == 0:
        raise ValueError("it has no pixels")
    if width * height > (limit := _lowered(MAX_PIXELS)):
        raise ValueError(f"at {width}×{height} it is over the limit of {_pixels(limit)}")
    if frames > MAX_FRAMES or frames * width * height > _lowered(MAX_ANIMATION_PIXELS):
        raise ValueError(
            f"with {frames:,} frames of {width}×{height} it is over the limit of {MAX_FRAMES:,} frames"
            f" and {_pixels(_lowered(MAX_ANIMATION_PIXELS))} in all"
        )


def _pixels(count: int) -> str:
    return f"{count:,} pixels" if count % 10**6 else f"{count // 10**6:,} megapixels"


def _lowered(limit: int) -> int:
    """Return the limit, or a lower one that the host program has set for vividq or for Pillow."""
    if Image.MAX_IMAGE_PIXELS and Image.MAX_IMAGE_PIXELS < _PILLOWS_DEFAULT:
        limit = min(limit, Image.MAX_IMAGE_PIXELS)
    setting = os.environ.get("VIVIDQ_MAX_PIXELS", "").strip() or str(limit)
    if not setting.isdecimal():
        raise ValueError(f"VIVIDQ_MAX_PIXELS must be a whole number, not {setting!r}")
    return min(limit, int(setting))
