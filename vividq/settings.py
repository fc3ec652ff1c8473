"""The options of the public functions, checked, and the engine that runs a search under them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict, get_args

import numpy as np

from vividq.arguments import (
    MAX_COLORS,
    ArgumentError,
    ColorsLike,
    number,
    one_of,
    rgba_colors,
    three_weights,
    whole_number,
)
from vividq.heuristics.annealing import Schedule
from vividq.heuristics.budget import Budget, Progress
from vividq.heuristics.labeling.frames import DITHERS, Dither, DitherMethod
from vividq.heuristics.labeling.tones import Adjustment
from vividq.heuristics.palette.efforts import EFFORTS, Effort
from vividq.heuristics.request import Engine
from vividq.io_utils.palettes.colors import hex_color
from vividq.objective.backends.choice import BACKENDS, default_threads, open_backend
from vividq.objective.bit_depths import FULL_DEPTH, Bits, rounded
from vividq.objective.spaces import COLOR_SPACES, Space
from vividq.objective.terms import CONTEST_WEIGHTS, MSE_WEIGHTS, Weights

Objective = Literal["mse", "vivid"]
SpaceName = Literal["rgb", "oklab", "lab"]
BackendName = Literal["auto", "numpy", "numba", "cupy"]
Count = int | Literal["auto"]
BitsLike = int | Sequence[int]
Watcher = Callable[[Progress], object]

OBJECTIVE_WEIGHTS = {"mse": MSE_WEIGHTS, "vivid": CONTEST_WEIGHTS}
OBJECTIVES: tuple[Objective, ...] = get_args(Objective)
SPACES: tuple[SpaceName, ...] = get_args(SpaceName)
DEFAULT_GAP = 0.0025
MAX_FACTOR = 1000  # Of the temperature, the brightness, the contrast and the scale.


class SearchOptions(TypedDict, total=False):
    """The keywords that say how long a search goes on."""

    effort: Effort
    time_limit: float | None
    seed: int
    threads: int | None


class AnnealingOptions(TypedDict, total=False):
    """The keywords that choose between annealing, tabu search and descent."""

    temperature: float
    tabu: int | None


class PaletteOptions(SearchOptions, AnnealingOptions, total=False):
    """The keywords of `quantize` that shape a palette."""

    objective: Objective
    weights: Sequence[float] | None
    space: SpaceName
    fixed: ColorsLike
    bits: BitsLike | None
    backend: BackendName


class DitherOptions(TypedDict, total=False):
    """The keywords of dithering, and of the steps just before and after it."""

    dither: DitherMethod | None
    strength: float
    linear: bool
    brightness: float
    contrast: float
    scale: int


@dataclass
class Settings:
    """The options of the public functions, which document them. A bad one raises `ArgumentError`."""

    colors: Count = 256
    objective: Objective = "mse"
    weights: Sequence[float] | None = None  # By default the objective's.
    space: SpaceName = "rgb"
    fixed: ColorsLike = ()
    bits: BitsLike | None = None
    dither: DitherMethod | None = None
    strength: float = 1.0
    linear: bool = False
    brightness: float = 1.0
    contrast: float = 1.0
    scale: int = 1
    temperature: float = 1.0
    tabu: int | None = None
    effort: Effort = "normal"
    time_limit: float | None = None
    seed: int = 0
    backend: BackendName = "auto"
    threads: int | None = None
    gap: float = DEFAULT_GAP

    def __post_init__(self) -> None:
        choices = {"objective": OBJECTIVES, "space": SPACES, "effort": EFFORTS, "backend": BACKENDS}
        for name, allowed in choices.items():
            one_of(name, getattr(self, name), allowed)
        if self.dither is not None:
            one_of("dither", self.dither, DITHERS)
        self._check_numbers()
        self._check_palette()

    def _check_numbers(self) -> None:
        self.strength = number("strength", self.strength, "a number from 0 to 1", lambda s: 0 <= s <= 1)
        for name in ("brightness", "contrast", "temperature"):
            rule = f"a number from 0 to {MAX_FACTOR}"
            setattr(self, name, number(name, getattr(self, name), rule, lambda n: 0 <= n <= MAX_FACTOR))
        self.scale = whole_number("scale", self.scale, 1, MAX_FACTOR)
        if self.tabu is not None:
            self.tabu = whole_number("tabu", self.tabu, 0, 10**6)
        if self.threads is not None:
            self.threads = whole_number("threads", self.threads, 1)
        if self.time_limit is not None:
            self.time_limit = number(
                "time_limit", self.time_limit, "a positive number of seconds", lambda s: s > 0
            )
        self.seed = whole_number("seed", self.seed, 0)
        self.gap = number("gap", self.gap, "a number from 0 to below 1", lambda gap: 0 <= gap < 1)

    def _check_palette(self) -> None:
        self.weights = self.objective_weights
        if self.space != "rgb" and any(self.weights[1:]):
            raise ArgumentError("space", "rgb where colour costs have weight", self.space)
        fixed = rgba_colors("fixed", self.fixed)
        if self.depths != FULL_DEPTH:
            if any(self.weights[1:]):
                raise ArgumentError("bits", "8 where colour costs have weight", self.bits)
            fixed = rounded(fixed, self.depths)
        self.fixed = tuple(dict.fromkeys(map(hex_color, fixed)))
        if isinstance(self.colors, str):
            if self.colors != "auto":
                raise ArgumentError("colors", 'a whole number or "auto"', self.colors)
        elif len(self.fixed) > self.size:
            raise ArgumentError("colors", f"at least the {len(self.fixed)} fixed ones", self.colors)

    @property
    def size(self) -> int:
        """The number of colours, for a job that cannot choose it."""
        return whole_number("colors", self.colors, 1, MAX_COLORS)

    @property
    def objective_weights(self) -> Weights:
        """The weights of MSE, the largest colour cost and the mean colour cost."""
        return OBJECTIVE_WEIGHTS[self.objective] if self.weights is None else three_weights(self.weights)

    @property
    def depths(self) -> Bits:
        """The bits of a palette's red, green, blue and alpha."""
        given = (
            self.bits.tolist() if isinstance(self.bits, np.ndarray) else 8 if self.bits is None else self.bits
        )
        each = list(given) if isinstance(given, tuple | list) else [given] * 3
        try:
            red, green, blue, alpha = (whole_number("bits", n, 1, 8) for n in each + [8] * (len(each) == 3))
        except ValueError:
            raise ArgumentError(
                "bits", "from 1 to 8, or one for each channel, as in 5,6,5", self.bits
            ) from None
        return red, green, blue, alpha

    @property
    def adjustment(self) -> Adjustment:
        """What is done to a picture's tones first."""
        return Adjustment(self.brightness, self.contrast)

    def tuned(self, schedule: Schedule) -> Schedule:
        """Apply `temperature` and `tabu`. Descent has no tabu list unless one is asked for."""
        usual = schedule.tenure if self.temperature else 0
        return schedule._replace(heat=self.temperature, tenure=usual if self.tabu is None else self.tabu)

    @property
    def dithering(self) -> Dither | None:
        """How entries are mixed, if they are."""
        return Dither(self.dither, self.strength, bool(self.linear)) if self.dither else None

    @property
    def thread_count(self) -> int:
        """The number of threads to use."""
        return self.threads or default_threads()

    @property
    def search(self) -> SearchOptions:
        """These settings as keywords."""
        return SearchOptions(
            effort=self.effort, time_limit=self.time_limit, seed=self.seed, threads=self.threads
        )

    @property
    def palette_options(self) -> PaletteOptions:
        """These settings as keywords."""
        return {
            **self.search,
            **self.annealing_options,
            "objective": self.objective,
            "weights": self.weights,
            "space": self.space,
            "fixed": self.fixed,
            "bits": self.bits,
            "backend": self.backend,
        }

    @property
    def dither_options(self) -> DitherOptions:
        """These settings as keywords."""
        tones = DitherOptions(brightness=self.brightness, contrast=self.contrast, scale=self.scale)
        return tones | DitherOptions(dither=self.dither, strength=self.strength, linear=self.linear)

    @property
    def annealing_options(self) -> AnnealingOptions:
        """These settings as keywords."""
        return AnnealingOptions(temperature=self.temperature, tabu=self.tabu)

    def space_for(self, channels: int) -> Space:
        """Return the space in which to measure the error of a picture."""
        return COLOR_SPACES[self.space]._replace(alpha=channels == 4, bits=self.depths)

    def budget(self, on_progress: Watcher | None) -> Budget:
        """Start the clock."""
        if not (on_progress is None or callable(on_progress)):
            raise ArgumentError("on_progress", "a function or None", on_progress)
        return Budget(self.time_limit, on_progress)

    def engine(self, on_progress: Watcher | None = None, channels: int = 3) -> Engine:
        """Open the back end, and start the clock."""
        return Engine(open_backend(self.backend, self.threads, channels), self.budget(on_progress), self.seed)
