"""The one checked description of a job, and the running of a search under it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, Self, TypeVar

import numpy as np

from vividq.arguments import (
    MOST_COLORS,
    ArgumentError,
    Colors,
    number,
    one_of,
    rgba_colors,
    three_weights,
    whole_number,
)
from vividq.heuristics.budget import Budget, Progress
from vividq.heuristics.labeling.frames import DITHERS, Dither, paint_frames
from vividq.heuristics.labeling.labeler import Labeler
from vividq.heuristics.palette.efforts import EFFORTS
from vividq.heuristics.request import Engine
from vividq.io_utils.palettes.colors import hex_color
from vividq.objective.backends.choice import BACKENDS, open_backend
from vividq.objective.backends.protocol import Backend
from vividq.objective.spaces import COLOR_SPACES, Space
from vividq.objective.terms import CONTEST_WEIGHTS, MSE_WEIGHTS, Weights

OBJECTIVE_WEIGHTS = {"mse": MSE_WEIGHTS, "vivid": CONTEST_WEIGHTS}
OBJECTIVES = tuple(OBJECTIVE_WEIGHTS)
SPACES = tuple(COLOR_SPACES)
DEFAULT_GAP = 0.0025

Count = int | Literal["auto"]
Watcher = Callable[[Progress], object]
Found = TypeVar("Found")


@dataclass
class Settings:
    """The options of the public functions, which document them. A bad one raises `ArgumentError`."""

    colors: Count = 256
    objective: str = "mse"
    weights: Sequence[float] | None = None  # By default the objective's.
    space: str = "rgb"
    fixed: Colors = ()
    dither: str | None = None
    strength: float = 1.0
    linear: bool = False
    effort: str = "normal"
    time_limit: float | None = None
    seed: int = 0
    backend: str = "auto"
    threads: int | None = None
    gap: float = DEFAULT_GAP

    def __post_init__(self) -> None:
        choices = {"objective": OBJECTIVES, "space": SPACES, "effort": EFFORTS, "backend": BACKENDS}
        for name, allowed in choices.items():
            one_of(name, getattr(self, name), allowed)
        if self.dither is not None:
            one_of("dither", self.dither, DITHERS)
        self.strength = number("strength", self.strength, "a number from 0 to 1", lambda s: 0 <= s <= 1)
        if self.threads is not None:
            self.threads = whole_number("threads", self.threads, 1)
        if self.time_limit is not None:
            self.time_limit = number(
                "time_limit", self.time_limit, "a positive number of seconds", lambda s: s > 0
            )
        self.seed = whole_number("seed", self.seed, 0)
        self.gap = number("gap", self.gap, "a number from 0 to below 1", lambda gap: 0 <= gap < 1)
        self.weights = self.objective_weights
        if self.space != "rgb" and any(self.weights[1:]):
            raise ArgumentError("space", "rgb where colour costs have weight", self.space)
        self.fixed = tuple(dict.fromkeys(map(hex_color, rgba_colors("fixed", self.fixed))))
        if isinstance(self.colors, str):
            if self.colors != "auto":
                raise ArgumentError("colors", 'a whole number or "auto"', self.colors)
        elif len(self.fixed) > self.size:
            raise ArgumentError("colors", f"at least the {len(self.fixed)} fixed ones", self.colors)

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        """Pick the settings out of a function's or a command's arguments."""
        return cls(**{field.name: arguments[field.name] for field in fields(cls) if field.name in arguments})

    @property
    def size(self) -> int:
        """The number of colours, for a job that cannot choose it."""
        return whole_number("colors", self.colors, 1, MOST_COLORS)

    @property
    def objective_weights(self) -> Weights:
        """The weights of MSE, the largest colour cost and the mean colour cost."""
        return OBJECTIVE_WEIGHTS[self.objective] if self.weights is None else three_weights(self.weights)

    @property
    def dithering(self) -> Dither | None:
        """How entries are mixed, if they are."""
        return Dither(self.dither, self.strength, bool(self.linear)) if self.dither else None

    def taken_by(self, function: Callable[..., object], **others: object) -> dict[str, Any]:
        """Return the settings that a public function takes, and `others`, as its keyword arguments."""
        taken = inspect.signature(function).parameters
        return {name: value for name, value in vars(self).items() if name in taken} | others

    def space_for(self, channels: int) -> Space:
        """Return the space in which to measure the error of a picture."""
        return COLOR_SPACES[self.space]._replace(alpha=channels == 4)

    def load_kernels(self, channels: int = 3) -> Backend:
        """Open the back end, and paint one pixel so that no compiling falls within a time limit."""
        backend = open_backend(self.backend, self.threads, channels)
        if self.space != "rgb" or self.dither:
            pixel = np.zeros((1, channels), np.uint8)
            next(
                paint_frames([pixel[None]], Labeler(backend, pixel, self.space_for(channels)), self.dithering)
            )
        return backend

    def budget(self, on_progress: Watcher | None) -> Budget:
        """Start the clock."""
        if not (on_progress is None or callable(on_progress)):
            raise ArgumentError("on_progress", "a function or None", on_progress)
        return Budget(self.time_limit, on_progress)

    def run(
        self, job: Callable[[Engine], Found], channels: int = 3, on_progress: Watcher | None = None
    ) -> Found:
        """Load the kernels, start the clock and do `job`."""
        return job(Engine(self.load_kernels(channels), self.budget(on_progress), self.seed))
