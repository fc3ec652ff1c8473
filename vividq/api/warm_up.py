"""`warm_up`: the wait for kernels, at a moment of the caller's choosing."""

from collections.abc import Callable

from vividq.heuristics.labeling.frames import DitherMethod
from vividq.heuristics.palette.efforts import Effort
from vividq.objective.kernels import library
from vividq.settings import BackendName, Settings, SpaceName


def warm_up(
    backend: BackendName = "auto",
    on_compile: Callable[[], object] | None = None,
    effort: Effort = "best",
    *,
    transparent: bool = False,
    space: SpaceName = "rgb",
    dither: DitherMethod | None = None,
) -> str:
    """Load the kernels for a kind of job, and return the name of the back end that it will get.

    `on_compile` is called first if any must be compiled, which happens only in a checkout whose kernels are
    new or edited. Every `effort` uses the same ones.
    """
    settings = Settings(backend=backend, effort=effort, space=space, dither=dither)
    with library.announcing(on_compile):
        if dither:
            library.load("dither")
        return settings.engine(None, 3 + transparent).backend.name
