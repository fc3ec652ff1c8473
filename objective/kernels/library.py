"""Declaring kernels, and calling the shared libraries that they are compiled into.

Each module of kernels has one library for each kind of processor. A library's name holds a checksum of the
source, so an edited kernel finds none and is compiled again. A wheel has them all.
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

Function = TypeVar("Function", bound=Callable[..., Any])

PACKAGE = "vividq.objective.kernels"
FOLDER = Path(__file__).parent
COMPILED = FOLDER / "compiled"
SUFFIX = {"win32": ".dll", "darwin": ".dylib"}.get(sys.platform, ".so")
# LLVM's names for the levels of x86-64, best first, and NumPy's names for the features that mark them.
X86_LEVELS = {"x86-64-v4": ("AVX512_SKX",), "x86-64-v3": ("AVX2", "FMA3"), "x86-64": ()}
ON_COMPILE: ContextVar[list[Callable[[], object]]] = ContextVar("on_compile")  # Emptied when it is called.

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
    paths = [library_path(module, processor()) for module in modules]
    if stale := [module for module, path in zip(modules, paths, strict=True) if not path.exists()]:
        _compile(stale)
    try:
        return [ctypes.PyDLL(str(path)) for path in paths]
    except OSError as error:
        raise BackendError(f"A compiled kernel cannot be loaded: {error}.") from error


def _compile(modules: Iterable[str]) -> None:
    import subprocess
    from importlib.util import find_spec

    if not (find_spec("numba") and find_spec("ziglang")):
        raise BackendError(
            "The kernels have changed, and compiling them needs `pip install -e '.[kernels]'`."
        )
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
    core = sys.modules.get("numpy._core._multiarray_umath") or sys.modules["numpy.core._multiarray_umath"]
    has = core.__cpu_features__
    usable = [level for level, needs in X86_LEVELS.items() if has["SSE2"] and all(map(has.get, needs))]
    usable = usable or ["generic"]
    chosen = os.environ.get("VIVIDQ_CPU") or usable[0]
    if chosen not in usable:
        raise BackendError(f"VIVIDQ_CPU must be {' or '.join(usable)} on this processor, not {chosen}.")
    return chosen


def library_path(module: str, cpu: str) -> Path:
    """Return where the library of a module's present source belongs."""
    checksum = 0
    for path in sources(module):
        checksum = zlib.crc32(read_source(path)[0], checksum)
    return COMPILED / f"{module}.{cpu}.{checksum:08x}{SUFFIX}"


def sources(module: str) -> list[str]:
    """Return the files that decide a module's machine code: all that it imports, and the compiler's own."""
    found = [f"objective/kernels/{module.replace('.', '/')}.py"]
    for path in found:
        if not path.endswith("kernels/library.py"):  # No kernel runs what this file imports.
            found += [other for other in read_source(path)[1] if other not in found]
    compiler = "__main__.py", "build.py", "intrinsics.py", "signatures.py", "runtime.c"
    return found + [f"objective/kernels/compiler/{name}" for name in compiler]


@cache
def read_source(path: str) -> tuple[bytes, list[str]]:
    """Return a file of vividq, and the paths of the modules of vividq that it imports."""
    root = FOLDER.parents[1]
    source, imported = (root / path).read_bytes(), []
    for module, names in _IMPORT.findall(source):
        stem = module.decode().replace(".", "/")
        if (root / stem).is_dir():
            members = (f"{stem}/{name}.py" for name in re.findall(r"\w+", names.decode()))
            imported += [member for member in members if (root / member).exists()]
        else:
            imported.append(f"{stem}.py")
    return source, list(dict.fromkeys(imported))
