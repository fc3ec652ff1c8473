"""Word that kernels are about to be compiled. Listening for it needs no compiler."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

ON_COMPILE: ContextVar[list[Callable[[], object]]] = ContextVar("on_compile")  # Emptied when it is called.


@contextmanager
def announcing(on_compile: Callable[[], object] | None) -> Iterator[None]:
    """Call `on_compile` once, before anything in this block has to be compiled."""
    token = ON_COMPILE.set([on_compile] if on_compile else ON_COMPILE.get([]))
    try:
        yield
    finally:
        ON_COMPILE.reset(token)
