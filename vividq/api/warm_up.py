"""`warm_up`: the wait for kernels, at a moment of the caller's choosing."""

from collections.abc import Callable

from vividq.objective.kernels.library import announcing
from vividq.settings import Settings


def warm_up(
    backend: str = "auto",
    on_compile: Callable[[], object] | None = None,
    effort: str = "best",
    *,
    transparent: bool = False,
    space: str = "rgb",
    dither: str | None = None,
) -> str:
    """Load the kernels for a kind of job, and return the name of the back end that it will get.

    `on_compile` is called first if any must be compiled, which happens only in a checkout whose kernels are
    new or edited. Every `effort` uses the same ones.
    """
    with announcing(on_compile):
        return Settings.of(locals()).load_kernels(3 + transparent).name
