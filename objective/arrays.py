"""The array types that the packages share, and colours packed into integers."""

from typing import Annotated, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Pixels: TypeAlias = NDArray[np.uint8]  # H×W×C, or N×C when flat. C is 3 for RGB and 4 for RGBA.
Colors: TypeAlias = NDArray[np.uint8]  # K×C: a palette, or any list of colours.
Labels: TypeAlias = NDArray[np.uint16]  # Each pixel's index into a palette.
AnyLabels: TypeAlias = Labels | NDArray[np.intp]  # As a kernel or as NumPy's argmin gives them.
Centers: TypeAlias = NDArray[np.float64]  # K×D real-valued cluster centres, or a batch of such palettes.
Points: TypeAlias = NDArray[np.uint8] | NDArray[np.uint16]  # N×D whole coordinates in a colour space.
Coordinates: TypeAlias = NDArray[np.number]  # Points along the last axis, whole or real-valued.
Sums: TypeAlias = NDArray[np.int64]  # A row for each cluster: its summed coordinates, then its pixel count.
Mask: TypeAlias = NDArray[np.float32]  # Each pixel's weight, from 0 to 1.
Packed: TypeAlias = NDArray[np.uint32]  # A colour in each integer; see `pack_colors`.

Bytes: TypeAlias = NDArray[np.uint8]
Flags: TypeAlias = NDArray[np.bool_]
Indices: TypeAlias = NDArray[np.intp]
Integers: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]

# A kernel's signature states each array's shape, as in ``Annotated[Floats, "rows, 3"]``. It needs a writable
# array, unless that is wrapped in ``ReadOnly[...]``.
_Array = TypeVar("_Array")
READ_ONLY = object()
ReadOnly: TypeAlias = Annotated[_Array, READ_ONLY]


def pack_colors(colors: Colors) -> Packed:
    """Pack the last axis, of up to four channels, into one integer. The first channel is the lowest byte."""
    packed = colors[..., -1].astype(np.uint32)
    for channel in reversed(range(colors.shape[-1] - 1)):
        packed <<= 8
        packed |= colors[..., channel]
    return packed


def unpack_colors(packed: Packed, channels: int) -> Colors:
    """Undo `pack_colors`."""
    return np.ascontiguousarray(packed.astype("<u4")[..., None].view(np.uint8)[..., :channels])
