"""Videos in, through PyAV, with a player's times and colours."""

import re

_LEAST_VERSION = (17, 1)  # As in setup.cfg, which pip heeds only if the extra is asked for.

try:
    import av
except ImportError:
    raise ValueError(
        'it is a video, which needs the video extra: pip install av (or ".[video]" in a clone)'
    ) from None

if tuple(map(int, re.findall(r"\d+", av.__version__)[:2])) < _LEAST_VERSION:
    raise ValueError(
        "it is a video, which needs PyAV {}.{} or later, and this is {}: pip install --upgrade av".format(
            *_LEAST_VERSION, av.__version__
        )
    )

from vividq.io_utils.formats.video.reader import Video  # noqa: E402 (it needs the PyAV that was just checked)

__all__ = ["Video"]
