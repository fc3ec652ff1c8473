"""An animation's frames, kept in bounded memory, and their timing."""

import itertools
import math
import mmap
import weakref
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from vividq.io_utils.errors import FileError, reason

MEMORY_BYTES = 2**23  # Of one `FrameStore`. A job has several.
DEFAULT_DURATION = 100  # The milliseconds for which browsers show a frame that has no duration.
# Timestamps are often rounded to milliseconds. These are the slack of a frame's length, and of a cut.
_JITTER, _SLIVER = 0.07, 0.0009

Frame = TypeVar("Frame", bound=NDArray[Any])
Item = TypeVar("Item")


class FrameStore(Sequence[Frame]):
    """A list of arrays that keeps the first few in memory, and the rest in a temporary file.

    It is filled by one thread. After that, any threads and forked processes may read it at once.
    """

    def __init__(self, frames: Iterable[Frame] = ()) -> None:
        self._entries: list[Frame | tuple[int, tuple[int, ...], np.dtype[Any]]] = []
        self._bytes = 0
        self._file: IO[bytes] | None = None
        for frame in frames:
            self.append(frame)

    def append(self, frame: Frame) -> None:
        """Add a frame, which must not be changed afterwards."""
        self._bytes += frame.nbytes
        if self._bytes <= MEMORY_BYTES or not (self._entries and frame.size):
            self._entries.append(frame)
            return
        import tempfile

        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the store)
                weakref.finalize(self, self._file.close)
            self._entries.append((self._file.tell(), frame.shape, frame.dtype))
            self._file.write(np.ascontiguousarray(frame).data)
            self._file.flush()
        except OSError as error:
            raise FileError(f"Cannot keep frames in a temporary file: {reason(error)}.") from error

    def simplest(self) -> Sequence[Frame]:
        """Return the frames as a plain list if they are all in memory."""
        return self if self._file else list(self)

    def layouts(self) -> set[tuple[tuple[int, ...], object]]:
        """Return the shapes and types that the frames have, without reading any."""
        return {each[1:] if isinstance(each, tuple) else (each.shape, each.dtype) for each in self._entries}

    def __len__(self) -> int:
        return len(self._entries)

    @overload
    def __getitem__(self, index: int) -> Frame: ...
    @overload
    def __getitem__(self, index: slice) -> list[Frame]: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return [self[number] for number in range(len(self))[index]]
        if not isinstance(entry := self._entries[index], tuple):
            return entry
        file: Any = self._file
        frame = np.empty(*entry[1:])
        # Forked processes share a file's position, so the frame is mapped, and not sought and read.
        before = entry[0] % mmap.ALLOCATIONGRANULARITY
        length, offset = before + frame.nbytes, entry[0] - before
        with mmap.mmap(file.fileno(), length, access=mmap.ACCESS_READ, offset=offset) as mapped:
            frame.ravel()[:] = np.frombuffer(mapped, frame.dtype, offset=before)
        return frame

    def __reduce__(self) -> tuple[type, tuple[list[Frame]]]:
        return FrameStore, (list(self),)


def stored(frames: Iterable[Frame]) -> Sequence[Frame]:
    """Return frames as a plain list if they are few, and else in a `FrameStore`."""
    return FrameStore(frames).simplest()


@dataclass(frozen=True)
class Timing:
    """The milliseconds that each frame stays, and how often the whole is played, where 0 is for ever."""

    durations: Sequence[float]
    plays: int

    def ticks(self, milliseconds: int) -> list[int]:
        """Return the durations in whole ticks of this length, rounded so that errors do not add up."""
        ends = np.floor(np.cumsum([0, *self.durations]) / milliseconds + 0.5)
        return [int(ticks) for ticks in np.diff(ends)]

    def at_least(self, tick: int, shortest: int) -> dict[int, float]:
        """Return the milliseconds of each frame that is kept, if none may stay for under `shortest` ticks.

        A short frame borrows time from the next, and one that is over before it can start is dropped. The
        last is always kept, and so is the whole length, if that is long enough for one frame.
        """
        shown = Timing([duration or DEFAULT_DURATION for duration in self.durations], self.plays)
        if min(shown.durations) >= tick * shortest:
            return dict(enumerate(shown.durations))
        *ends, total = itertools.accumulate(shown.ticks(tick))
        kept, now = {}, 0
        for number, end in enumerate(ends):
            if end > now and now + 2 * shortest <= total:
                kept[number] = min(max(end, now + shortest), total - shortest) - now
                now += kept[number]
        kept[len(ends)] = max(total - now, shortest)
        return {number: ticks * tick for number, ticks in kept.items()}


def resampled(
    timed: Iterable[tuple[float, float, Item]], start: float, end: float, fps: float | None
) -> Iterator[tuple[Item, float]]:
    """Yield the items that show from `start` to `end`, at most `fps` a second, with their milliseconds.

    `timed` gives each item after the seconds at which it appears and disappears. Items that follow each
    other quickly are sampled on an even grid. The others keep their own times. The very last item
    is always shown, if need be in place of the last sample.
    """
    shown: tuple[float, Item] | None = None
    passed_over: tuple[float, Item] | None = None
    stop, was_short, is_sample = 0.0, False, False
    for appears, disappears, item in timed:
        if appears >= end - _SLIVER and shown:
            passed_over = None if was_short else passed_over
            break
        if disappears <= start + _SLIVER:
            continue
        time, stop = max(appears - start, 0), min(disappears, end) - start
        if fps:
            slot, next_slot = (math.ceil(seconds * fps - _JITTER) for seconds in (time, stop))
            is_short = (disappears - appears) * fps < 1 - _JITTER
            time, was_short = slot / fps if is_short or was_short else time, is_short
            if slot == next_slot and shown:
                passed_over = appears - start, item
                continue
        if shown and time > shown[0]:
            yield shown[1], 1000 * (time - shown[0])
        is_sample = was_short and shown is not None and time > 0
        shown, passed_over = ((time if shown else 0.0), item), None
    if shown is None:
        raise ValueError(f"it has no frame from {start:g} s on" if start else "it has no frames")
    if passed_over and not (is_sample and was_short) and shown[0] < passed_over[0] < stop:
        yield shown[1], 1000 * (passed_over[0] - shown[0])
        shown = passed_over
    yield (passed_over or shown)[1], 1000 * (stop - shown[0])
