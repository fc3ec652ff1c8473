"""The settings of an everyday search, as the commands take them."""

from dataclasses import asdict, dataclass, replace
from typing import Literal

import click

import vividq
from io_utils.pictures import Pixels
from objective.terms import MSE_WEIGHTS, Weights
from vividq.commands.jobs import Watcher
from vividq.commands.messages import announce_compilation, say

Colors = int | Literal["auto"]


@dataclass(frozen=True)
class Search:
    """Arguments of `vividq.quantize`, which go into the report too."""

    colors: Colors
    weights: Weights = MSE_WEIGHTS
    space: str = "rgb"
    effort: str = "normal"
    fixed: tuple[str, ...] = ()
    time_limit: float | None = None
    seed: int = 0
    backend: str = "auto"
    threads: int | None = None

    def __post_init__(self) -> None:
        if self.space != "rgb" and any(self.weights[1:]):
            raise click.UsageError(
                f"--space {self.space} goes with plain squared error only, not colour costs."
            )
        if self.colors != "auto" and len(self.fixed) > self.colors:
            raise click.UsageError(f"The {len(self.fixed)} --fixed colours do not fit in -k {self.colors}.")

    def warm_up(self, dither: str | None = None, *, transparent: bool = False) -> None:
        """Load the kernels, and say so if they must be compiled first."""
        vividq.warm_up(
            self.backend,
            announce_compilation,
            self.effort,
            transparent=transparent,
            space=self.space,
            dither=dither,
        )

    def size_for(self, pixels: Pixels) -> int:
        """Return the palette size. With ``auto``, fixed colours and transparency come on top of the elbow."""
        if self.colors != "auto":
            return self.colors
        found = vividq.elbow(pixels, seed=self.seed, backend=self.backend, threads=self.threads)
        say(found.verdict)
        return found.suggestion + len(self.fixed) + int(pixels.shape[2] == 4 and pixels[..., 3].min() < 255)

    def quantize(
        self, pixels: Pixels, dither: str | None = None, watcher: Watcher | None = None
    ) -> vividq.Result:
        """Run the search."""
        settings = asdict(replace(self, colors=self.size_for(pixels)))
        return vividq.quantize(pixels, dither=dither, on_progress=watcher, **settings)
