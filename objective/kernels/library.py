"""Declaring kernels, and calling the shared libraries that they are compiled into.

Each module of kernels has one library for each platform and kind of processor. A library's name holds a
checksum of the source, so an edited kernel finds none and is compiled again. A wheel has them all.
"""

import ctypes
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numpy as np

from vividq.objective.backends.protocol import BackendError
from vividq.objective.kernels.compiler.platforms import PLATFORMS, host, obstacle

Function = TypeVar("Function", bound=Callable[..., Any])

PACKAGE = "vividq.objective.kernels"
FOLDER = Path(__file__).parent
COMPILED = FOLDER / "compiled"
CHECKS_BOUNDS = os.environ.get("VIVIDQ_BOUNDS_CHECK", "0") not in ("", "0")  # Then every index is checked.
STALE = 'The kernels have changed; to compile them, run pip install -e ".[kernels]" in a clone.'
ON_COMPILE: ContextVar[list[Callable[[], object]]] = ContextVar("on_compile")  # Emptied when it is called.

# For each level of x86-64, NumPy's names for a feature that marks it: since NumPy 2.4, and before.
_FEATURES = {"x86-64-v4": {"X86_V4", "AVX512_SKX"}, "x86-64-v3": {"X86_V3", "AVX2"}}
_COMPILER = (
    "__main__.py intrinsics.py linking.py optimizing.py platforms.py runtime.c shapes.py signatures.py"
)
_IMPORT = re.compile(rb"from vividq\.(\S+) import (\([^)]*|.*)")


def kernel(function: Function) -> Function:
    """Declare an entry point. Its annotations are its signature; it checks them and releases the GIL."""
    record = getattr(function.__annotations__["return"], "_make", None)

    @cache
    def entry() -> Callable[..., Any]:
        (library,) = load(function.__module__.removeprefix(f"{PACKAGE}."))
        prototype = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.py_object)
        return prototype((f"vividq_{function.__name__}", library))

    @wraps(function)
    def call(*arguments: object) -> object:
        result = entry()(arguments, _as_array)
        return record(result) if record else result

    return cast("Function", call)


def inner(function: Function) -> Function:
    """Declare a part of a kernel. It is inlined, needs no signature and cannot allocate."""
    return function


def _as_array(capsule: object) -> object:
    """Wrap the memory that a kernel returned. The capsule frees it."""
    return np.asarray(SimpleNamespace(__array_struct__=capsule))


@cache
def load(*modules: str) -> list[ctypes.CDLL]:
    """Return the libraries of modules of this package, such as ``"dither"``, compiling any that are stale."""
    found = {module: _found(module) for module in modules}
    if stale := [module for module in modules if not found[module]]:
        _compile(stale)
    try:
        return [ctypes.PyDLL(str(found[module] or _found(module))) for module in modules]
    except OSError as error:
        raise BackendError(f"A compiled kernel cannot be loaded: {error}.") from error


@cache
def can_load(*modules: str) -> bool:
    """Tell whether these modules have libraries, or the compilers are there to make them."""
    return all(map(_found, modules)) or _has_compilers()


def _found(module: str) -> Path | None:
    """Return a module's library. A clone may take it from an installed vividq that has the same source."""
    own = library_path(module, host(), processor())
    installed = (Path(entry, "vividq", own.relative_to(FOLDER.parents[1])) for entry in sys.path)
    return own if own.exists() else next(filter(os.path.isfile, installed), None)


def _has_compilers() -> bool:
    from importlib.util import find_spec

    return all(map(find_spec, ("filelock", "numba", "ziglang")))


def _compile(modules: Iterable[str]) -> None:
    import subprocess

    if not _has_compilers():
        raise BackendError(STALE)
    if waiting := ON_COMPILE.get([]):
        waiting.pop()()
    command = [sys.executable, "-P", str(FOLDER / "compiler"), "--processor", processor(), *modules]
    run = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if run.returncode:
        raise BackendError(f"The kernels could not be compiled:\n{run.stderr}")


@contextmanager
def announcing(on_compile: Callable[[], object] | None) -> Iterator[None]:
    """Call `on_compile` once, before anything in this block has to be compiled."""
    token = ON_COMPILE.set([on_compile] if on_compile else ON_COMPILE.get([]))
    try:
        yield
    finally:
        ON_COMPILE.reset(token)


@cache
def processor() -> str:
    """Return the best kind of processor that this one counts as. ``VIVIDQ_CPU`` can name a lower one."""
    if reason := obstacle():
        raise BackendError(reason)
    simd = np.show_config(mode="dicts").get("SIMD Extensions", {})
    has = {*simd.get("baseline", ()), *simd.get("found", ())}
    usable = [cpu for cpu in PLATFORMS[host()].processors if cpu not in _FEATURES or has & _FEATURES[cpu]]
    chosen = os.environ.get("VIVIDQ_CPU") or usable[0]
    if chosen not in usable:
        raise BackendError(f"VIVIDQ_CPU must be {' or '.join(usable)} on this processor, not {chosen}.")
    return chosen


def folder_for(platform: str) -> Path:
    """Return the folder of a platform's libraries."""
    return COMPILED / (f"{platform}-checked" if CHECKS_BOUNDS else platform)


def library_path(module: str, platform: str, cpu: str) -> Path:
    """Return where the library of a module's present source belongs. Its suffix is an extension module's."""
    checksum = 0
    for path in sources(module):
        checksum = zlib.crc32(read_source(path)[0], checksum)
    suffix = "pyd" if platform.startswith("win32") else "abi3.so"
    return folder_for(platform) / f"{module}.{cpu}.{checksum:08x}.{suffix}"


def sources(module: str) -> list[str]:
    """Return the files that decide a module's machine code: all that it imports, and the compiler's own."""
    found = [f"objective/kernels/{module.replace('.', '/')}.py"]
    for path in found:
        if not path.endswith("kernels/library.py"):  # No kernel runs what this file imports.
            found += [other for other in read_source(path)[1] if other not in found]
    return found + [f"objective/kernels/compiler/{name}" for name in _COMPILER.split()]


@cache
def read_source(path: str) -> tuple[bytes, list[str]]:
    """Return a file of vividq, and the paths of the modules of vividq that it imports."""
    root = FOLDER.parents[1]
    source, imported = (root / path).read_bytes().replace(b"\r\n", b"\n"), []  # Git may have added the \r.
    for module, names in _IMPORT.findall(source):
        stem = module.decode().replace(".", "/")
        if (root / stem).is_dir():
            members = (f"{stem}/{name}.py" for name in re.findall(r"\w+", names.decode()))
            imported += [member for member in members if (root / member).exists()]
        else:
            imported.append(f"{stem}.py")
    return source, list(dict.fromkeys(imported))
