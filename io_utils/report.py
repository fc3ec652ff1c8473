"""report.json: what a run was asked to do, and what came of each picture."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from vividq.io_utils.write.files import write_atomically

# Raised when a field is removed or changes its meaning, not when one is added.
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Solved:
    """One picture's result. docs/commands.md describes the fields."""

    input: str
    output: str
    score: float
    mse: float
    max_color_cost: float
    mean_color_cost: float
    palette: NDArray[np.uint8]
    seconds: float
    stop_reason: str
    backend: str


@dataclass(frozen=True)
class Reduced(Solved):
    """One picture's result from ``quantize`` or ``remap``."""

    frames: int
    input_bytes: int
    output_bytes: int


@dataclass(frozen=True)
class Certified(Solved):
    """One picture's result, with a score that no picture of that many colours can beat."""

    lower_bound: float
    bound_stop_reason: str
    bound_seconds: float


@dataclass(frozen=True)
class Failed:
    """One picture that could not be done, and why."""

    input: str
    error: str


@dataclass
class Report:
    """A run's settings and its results so far."""

    vividq_version: str
    settings: dict[str, object]
    interrupted: bool = False
    images: list[Solved] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    failures: list[Failed] = field(default_factory=list)

    @property
    def mean_score(self) -> float | None:
        """The mean over the pictures that were solved, or None if there are none."""
        return fmean(image.score for image in self.images) if self.images else None

    def to_json(self) -> str:
        """Return the report as JSON, in ASCII."""
        fields = {"format_version": FORMAT_VERSION, "mean_score": self.mean_score, **asdict(self)}
        return json.dumps(fields, indent=2, default=np.ndarray.tolist)

    def save(self, path: Path) -> None:
        """Write the report atomically."""
        write_atomically(path, f"{self.to_json()}\n".encode())
