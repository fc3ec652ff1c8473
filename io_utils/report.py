"""report.json: what a run was asked to do, and what came of each picture."""

import json
import math
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, Self, TypedDict

# Raised when a field is removed or changes its meaning, not when one is added.
FORMAT_VERSION = 1
KEPT = "skipped"  # The stop reason of an earlier run's picture.


class Entry(TypedDict, total=False):
    """One picture's result. docs/commands.md describes the fields, and says which commands give them."""

    input: str
    output: str | None  # None if nothing was written.
    seconds: float
    stop_reason: str

    score: float
    mse: float
    max_color_cost: float
    mean_color_cost: float
    palette: list[list[int]]
    backend: str
    statistics: dict[str, dict[str, dict[str, int]]]

    lower_bound: float
    bound_stop_reason: str
    bound_seconds: float

    frames: int
    input_bytes: int
    output_bytes: int

    tiles: int
    changed_tiles: list[tuple[int, int]] | None

    quality: float
    colors: int | None
    reason: str | None
    note: str


class Failure(TypedDict):
    """One picture that could not be done, and why."""

    input: str
    error: str


@dataclass
class Report:
    """A run's settings and its results so far."""

    vividq_version: str
    settings: dict[str, Any]
    interrupted: bool = False
    images: list[Entry] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    earlier: list[Entry] = field(default_factory=list)  # Other runs' pictures that are still in the folder.

    def to_json(self) -> str:
        """Return the report as JSON, in ASCII."""
        scores = [entry["score"] for entry in self.images if "score" in entry]
        mean_score = math.fsum(scores) / len(scores) if scores else None
        fields = {"format_version": FORMAT_VERSION, "mean_score": mean_score, **vars(self)}
        return json.dumps(fields | {"checksum": digest(json.dumps(fields).encode())}, indent=2) + "\n"

    @classmethod
    def of(cls, content: bytes) -> Self | None:
        """Return the report in a file, if it is one."""
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            fields = json.loads(content)
            report = cls(**{name: fields[name] for name in cls.__dataclass_fields__ if name in fields})
            if all({"output", "score", "mse"} <= {*entry} for entry in [*report.images, *report.earlier]):
                report.to_json()  # It fails on scores that are no numbers.
                return report
        return None


def digest(content: bytes) -> str:
    """Return a checksum that tells contents apart."""
    return blake2b(content, digest_size=12).hexdigest()
