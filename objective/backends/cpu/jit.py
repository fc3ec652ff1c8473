"""How the kernels are compiled, and kept on disk."""

import re
import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numba.core.caching import FunctionCache

from vividq.objective.backends.compiling import ON_COMPILE
from vividq.objective.terms import Array

Function = TypeVar("Function", bound=Callable[..., Any])
Axes = tuple[int, int, int] | Array


class _Cache(FunctionCache):
    def load_overload(self, signature: object, context: object) -> object:
        found = super().load_overload(signature, context)  # type: ignore[no-untyped-call]
        if found is None and (waiting := ON_COMPILE.get([])):
            waiting.pop()()
        return found


@cache
def _fingerprint(module: str) -> int:
    """Return a checksum of a module's source and, in whichever folder, of all that it imports from vividq."""
    source = Path(str(sys.modules[module].__file__)).read_text("utf-8")
    imported = map(_fingerprint, re.findall(r"(?m)^from (vividq\.\S+) import", source))
    return zlib.crc32(repr([source, *imported]).encode())


def kernel(function: Function) -> Function:
    """Compile an entry point: it is cached on disk and releases the GIL."""
    # Numba renews a cached kernel only when its own file changes, but kernels inline code from other files.
    function.__qualname__ += f"_{_fingerprint(function.__module__):08x}"
    compiled: Any = njit(nogil=True, error_model="numpy")(function)
    compiled._cache = _Cache(function)  # type: ignore[no-untyped-call]
    return cast("Function", compiled)


def inner(function: Function) -> Function:
    """Compile a part of a kernel: inlined, and without reference counts for threads to fight over."""
    options: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast("Function", njit(forceinline=True, error_model="numpy", **options)(function))


def axes_of(dims: int) -> Axes:
    """Return something of length `dims`. A tuple's length is part of its type, so RGB's loops unroll."""
    return (0, 1, 2) if dims == 3 else np.arange(dims)
