"""How the kernels are compiled."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numba.core import event

from objective.terms import Array

Function = TypeVar("Function", bound=Callable[..., Any])
Axes = tuple[int, int, int] | Array

# Numba renews a cached kernel only when its own file changes, but kernels inline code from other files.
_SOURCES_CHANGED = max(int(source.stat().st_mtime) for source in Path(__file__).parent.glob("*.py"))


def kernel(function: Function) -> Function:
    """Compile an entry point: it is cached on disk and releases the GIL."""
    function.__qualname__ += f"_{_SOURCES_CHANGED}"
    return cast("Function", njit(cache=True, nogil=True, error_model="numpy")(function))


def inner(function: Function) -> Function:
    """Compile a part of a kernel: inlined, and without reference counts for threads to fight over."""
    options: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast("Function", njit(forceinline=True, error_model="numpy", **options)(function))


def axes_of(dims: int) -> Axes:
    """Return something of length `dims`. A tuple's length is part of its type, so RGB's loops unroll."""
    return (0, 1, 2) if dims == 3 else np.arange(dims)


@contextmanager
def announcing(on_compile: Callable[[], object]) -> Iterator[None]:
    """Call `on_compile` once if anything in this block has to be compiled."""
    pending = [on_compile]

    class Announcer(event.Listener):
        def on_start(self, _: object) -> None:
            if pending:
                pending.pop()()

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield
