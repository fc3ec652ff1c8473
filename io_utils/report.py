"""report.json: what a run was asked to do, and what came of each picture."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from statistics import fmean
from typing import Self

import numpy as np
from numpy.typing import NDArray

from vividq.io_utils.seals import digest

# Raised when a field is removed or changes its meaning, not when one is added.
FORMAT_VERSION = 1
KEPT = "skipped"  # The stop reason of an earlier run's picture.
UNSEALED_VERSION = "0.1.0"  # It wrote no checksums, in reports or in pictures.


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
class Shrunken:
    """One picture's result from ``shrink``."""

    input: str
    output: str | None  # None if the picture was left alone.
    quality: float
    colors: int | None
    note: str
    input_bytes: int
    output_bytes: int
    seconds: float
    stop_reason: str


Entry = Solved | Shrunken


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
    images: list[Entry] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    failures: list[Failed] = field(default_factory=list)
    earlier: list[Solved] = field(default_factory=list)  # Other runs' pictures that are still in the folder.

    @property
    def mean_score(self) -> float | None:
        """The mean over the pictures that were solved, or None if there are none."""
        return fmean(image.score for image in self.solved) if self.solved else None

    @property
    def solved(self) -> list[Solved]:
        """The entries that have a score."""
        return [image for image in self.images if isinstance(image, Solved)]

    def to_json(self) -> str:
        """Return the report as JSON, in ASCII."""
        fields = {"format_version": FORMAT_VERSION, "mean_score": self.mean_score, **asdict(self)}
        if self.vividq_version == UNSEALED_VERSION:
            del fields["earlier"]
        else:
            fields["checksum"] = digest(json.dumps(fields, default=np.ndarray.tolist).encode())
        return json.dumps(fields, indent=2, default=np.ndarray.tolist) + "\n"

    @classmethod
    def if_unchanged(cls, content: bytes) -> Self | None:
        """Return the report in a file, if that is byte for byte what vividq writes for it."""
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            fields = json.loads(content)
            report = cls(*(fields[name] for name in ("vividq_version", "settings", "interrupted")))
            report.skipped, report.failures = fields["skipped"], [Failed(**one) for one in fields["failures"]]
            report.images[:], report.earlier = (
                [(Certified if "lower_bound" in entry else Solved)(**entry) for entry in entries]
                for entries in (fields["images"], fields.get("earlier", []))
            )
            if report.to_json().encode() == content:
                return report
        return None
