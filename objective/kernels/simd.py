"""Explicit SIMD for kernels: a value of several float lanes that lives in vector registers.

Numba's automatic vectoriser keeps running minima in memory and guards each short loop with run-time
checks. These few operations become LLVM vector instructions directly, on any processor. Vectors also take
``+``, ``-`` and ``*``, with a vector or a scalar on the right. Widths must be constants.
Lanes are float32, unless they come from a float64 array or from `splat_double`.

These are only declarations. compiler/intrinsics.py defines them.
"""

# mypy: disable-error-code="empty-body"

from typing import Any, TypeAlias

from numpy.typing import NDArray

Vector: TypeAlias = Any


def load(array: NDArray[Any], index: tuple[Any, ...], width: int) -> Vector:
    """Read `width` neighbours from a contiguous float or unsigned array, starting at `index`."""


def load_strided(array: NDArray[Any], index: tuple[Any, ...], width: int, stride: int) -> Vector:
    """Read `width` values of a contiguous unsigned array, a constant `stride` apart, starting at `index`."""


def store(array: NDArray[Any], index: tuple[Any, ...], lanes: Vector) -> None:
    """Write lanes into a contiguous array of their type or of uint16, starting at `index`."""


def splat(value: Any, width: int) -> Vector:  # noqa: ANN401
    """Copy a scalar of any type into `width` lanes."""


def splat_double(value: float, width: int) -> Vector:
    """Copy a scalar into `width` float64 lanes."""


def magnitude(lanes: Vector) -> Vector:
    """Return the absolute value of each float32 lane."""


def least_lane(lanes: Vector) -> Vector:
    """Return the least of float32 lanes."""


def sum_of_lanes(lanes: Vector) -> Vector:
    """Return the sum of the lanes, taken in any order."""


def if_less(a: Vector, b: Vector, then: Vector, otherwise: Vector) -> Vector:
    """Take `then` in the lanes where ``a < b``, and `otherwise` in the rest. All but one may be scalars."""


def less_bits(a: Vector, b: Vector) -> int:
    """Return an integer whose bit `i` is set where ``a < b`` in lane `i`."""


def lowest_bit(bits: int) -> int:
    """Return the position of an int64's lowest set bit."""


def take_ticket(counter: NDArray[Any]) -> int:
    """Atomically add one to an int64 array's first element, and return its old value."""
