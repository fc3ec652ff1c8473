"""The curator's files: arrays in, and a table of chosen indices out."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vividq.io_utils.errors import FileError, reason

_MAPPED_PAST_THE_END = 8  # Windows reports that as a lack of memory.


def load_array(path: str | os.PathLike[str]) -> NDArray[Any]:
    """Map a ``.npy`` file into memory, read-only. Mapping cannot load a pickle."""
    try:
        return np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except Exception as error:  # The header's parser raises ValueError, TypeError, TokenError and more.
        if isinstance(error, OSError) and getattr(error, "winerror", None) != _MAPPED_PAST_THE_END:
            raise FileError(f"Cannot read {path}: {reason(error)}.") from error
        raise FileError(f"Cannot read {path}: it is not a whole .npy file, or it holds a pickle.") from error


def selection_csv(indices: Sequence[int]) -> bytes:
    """Return the content of the contest's CSV, ``id,target``."""
    rows = [f"{number},{index}\n" for number, index in enumerate(indices)]
    return "".join(["id,target\n", *rows]).encode()
