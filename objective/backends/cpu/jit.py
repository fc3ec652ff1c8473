"""How the kernels are compiled, and kept on disk."""

import pickle
import re
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numba.core import serialize
from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache

from vividq.objective.kernels.library import ON_COMPILE
from vividq.objective.terms import Array

Function = TypeVar("Function", bound=Callable[..., Any])
Axes = tuple[int, int, int] | Array

_FILES: Any = IndexDataCacheFile  # Its methods have no types.


class _Cache(NullCache):
    """One kernel's place in Numba's cache, which only saves time: if it fails, the job still runs."""

    def __init__(self, function: Callable[..., Any]) -> None:
        # Numba renews a kernel only when its own file changes, but kernels inline code from other files.
        self._version = f"_{_fingerprint(function.__module__):08x}"
        self._module = function.__module__.rpartition(".")[2]
        self._disk: Any = NullCache()
        function.__qualname__ += self._version
        with suppress(RuntimeError):
            self._disk = FunctionCache(function)
            self._disk._cache_file.__class__ = _CheckedFiles

    def load_overload(self, signature: object, context: object) -> object:
        """Return the compiled kernel, or else say that it is about to be compiled."""
        with suppress(Exception):  # A damaged pickle can raise anything.
            if found := self._disk.load_overload(signature, context):
                return found
        if waiting := ON_COMPILE.get([]):
            waiting.pop()()
        return None

    def save_overload(self, signature: object, compiled: object) -> None:
        """Keep the compiled kernel, and remove those of other versions of its module."""
        with suppress(OSError):
            for path in (
                Path(self._disk.cache_path).glob(f"{self._module}.*.nb[ci]*") if self._disk.cache_path else ()
            ):
                if self._version not in path.name:
                    path.unlink()
        with suppress(OSError):
            self._disk.save_overload(signature, compiled)


class _CheckedFiles(IndexDataCacheFile):
    """Numba's files, with a checksum and their key: machine code that is damaged or misfiled would crash."""

    def save(self, key: object, data: object) -> None:
        content = serialize.dumps((key, data))
        _FILES.save(self, key, (zlib.crc32(content), content))

    def load(self, key: object) -> object:
        checksum, content = _FILES.load(self, key) or (None, b"")
        filed_as, data = pickle.loads(content) if checksum == zlib.crc32(content) else (None, None)
        return data if filed_as == key else None

    def _load_index(self) -> object:
        with suppress(Exception):
            return _FILES._load_index(self)
        return {}


@cache
def _fingerprint(module: str) -> int:
    """Return a checksum of a module's source and, in whichever folder, of all that it imports from vividq."""
    source = Path(str(sys.modules[module].__file__)).read_text("utf-8")
    imported = map(_fingerprint, re.findall(r"(?m)^from (vividq\.\S+) import", source))
    return zlib.crc32(repr([source, *imported]).encode())


def kernel(function: Function) -> Function:
    """Compile an entry point: it is cached on disk and releases the GIL."""
    compiled: Any = njit(nogil=True, error_model="numpy")(function)
    compiled._cache = _Cache(function)
    return cast("Function", compiled)


def inner(function: Function) -> Function:
    """Compile a part of a kernel: inlined, and without reference counts for threads to fight over."""
    options: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast("Function", njit(forceinline=True, error_model="numpy", **options)(function))


def axes_of(dims: int) -> Axes:
    """Return something of length `dims`. A tuple's length is part of its type, so RGB's loops unroll."""
    return (0, 1, 2) if dims == 3 else np.arange(dims)
