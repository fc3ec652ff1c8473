"""The size and the rate at which a clip looks best within a limit on bytes.

Enlarged again, a clip looks best at about the largest size that still scores 80 in those bytes: a larger one
smears, and a smaller one is needlessly blurred. That size is found by trials on a few runs of frames. Their
bytes are scaled up by how much changes in all the frames, since a screen recording changes in bursts.
"""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Self

import numpy as np

from vividq.api.shrinking.candidates import new_search
from vividq.api.shrinking.original import Original
from vividq.api.shrinking.packer import Packer
from vividq.heuristics.budget import Budget
from vividq.heuristics.request import Engine
from vividq.heuristics.shrinking.goal import Attempt, QualityFloor, gap_of
from vividq.io_utils.formats.catalog import FORMATS
from vividq.io_utils.pictures.clips import Clip
from vividq.io_utils.pictures.frames import Timing, stored
from vividq.io_utils.pictures.indexed import Indexed
from vividq.io_utils.pictures.masks import as_weights
from vividq.io_utils.pictures.shaping import Shaping
from vividq.objective.arrays import Floats, Pixels
from vividq.objective.perception import tuning

TINY_SIDE = 180  # Rather than make the longer side shorter than this, or than half, frames are dropped.
_LEAST_SIDE, _LEAST_FPS = 32, 4  # Under these there is no picture, and no motion.
_FRAME_BYTES = 22  # No format has a smaller frame.
_LEAST_BITS = 0.02  # For each pixel that moves. With fewer, nothing of a clip can be made out.
_RUN, _MAX_RUNS = 4, 24  # A run's first frame is not counted, since it follows a jump.
_FIRST_BITS = 4  # For each pixel that changes and is not flat. It only places the first trial.
_POWER = 2  # Bytes go with about this power of the width. It only says how far one trial leads.
_GAP_POWER = 0.3  # At the full size, the bytes for quality 80 are a trial's times its gap to this power.


def fitted(packer: Packer, limit: int, engine: Engine) -> Packer:
    """Return the packer of the clip at the size and the rate that suit its limit, if it may be resized.

    A limit that is far out of reach raises `ValueError` at once.
    """
    original = packer.original
    if not original.clip.metadata.is_size_free:
        if original.clip.timing:
            _check_limit(original.frames, limit)
        return packer
    trials = _Trials.of(packer, original.clip, engine)
    scale, side = trials.best_scale(), max(original.frames[0].shape[:2])
    shortfall, fps = min(TINY_SIDE / side, 1 / 2) / scale, _rate(original.clip)
    step = min(math.ceil(shortfall**_POWER), int(fps / _LEAST_FPS + 0.05))
    if step > 1 and original.clip.metadata.is_rate_free:
        trials = _Trials.of(packer, original.clip.shaped(Shaping(fps=fps / step)), engine)
        scale = trials.best_scale()
    if scale == 1 and trials.clip is original.clip:
        return packer
    if scale < trials.least_scale / 2:
        raise ValueError(
            f"nothing fits in {limit:,} bytes, however small; allow more, or give an earlier --end"
        )
    scale = max(scale, trials.least_scale)
    packer = trials.packer_for(trials.clip, scale)
    height, width = packer.original.frames[0].shape[:2]
    rate = f", at up to {_rate(trials.clip):.3g} a second," if trials.clip.timing else ""
    logging.getLogger(__name__).info(
        f"Chose {width}×{height}{rate} to fit {limit:,} bytes. --width and --fps override that."
    )
    return packer


def _check_limit(frames: Sequence[Pixels], limit: int) -> None:
    """Refuse a limit that leaves no room for the frames' headers, or next to none for what moves."""
    least = _FRAME_BYTES * len(frames)
    if least <= limit < len(frames) * frames[0][..., 0].size * _LEAST_BITS / 8:
        greens = (frame[::4, :, 1].astype(np.int16) for frame in frames)
        moved = sum(4 * np.count_nonzero(abs(a - b) > tuning.MOVED_LEVELS) for a, b in pairwise(greens))
        least += int(moved * _LEAST_BITS / 8)
    if limit < least:
        raise ValueError(
            f"nothing fits in {limit:,} bytes at this size; allow more, or lower --width or --fps"
        )


def _rate(clip: Clip) -> float:
    """Return the frames a second while a clip moves."""
    return 1000 / max(float(np.median(clip.timing.durations)), 1) if clip.timing else 0


@dataclass
class _Trials:
    """Estimates of a clip's bytes at a fraction of its width and height."""

    packer: Packer
    clip: Clip
    engine: Engine
    activity: Floats  # For each frame, about how many pixels have changed and differ from their neighbours.

    @classmethod
    def of(cls, packer: Packer, clip: Clip, engine: Engine) -> Self:
        greens = (frame[::4, :, 1] for frame in clip.frames)
        activity = [
            4 * np.count_nonzero((after[:, 1:] != after[:, :-1]) & (after != before)[:, 1:]) + len(after)
            for before, after in pairwise(chain([~clip.frames[0][::4, :, 1]], greens))
        ]
        return cls(packer, clip, engine, np.array(activity, float))

    @property
    def least_scale(self) -> float:
        """The scale under which there is no picture."""
        return float(min(_LEAST_SIDE / max(self.clip.frames[0].shape[:2]), 1))

    def best_scale(self) -> float:
        """Return the scale whose bytes are just the limit, or 1 if the clip fits as it is."""
        limit, budget = self.packer.original.options.max_bytes or 1, self.engine.budget
        wanted = (8 * limit / (_FIRST_BITS * self.activity.sum())) ** (1 / _POWER)
        many = min(max(len(self.activity) // (5 * _RUN), 3), _MAX_RUNS)  # About a fifth of the frames.
        # Resampling adds colours to a flat screen, so its full size may be cheaper than one well under it.
        busy_share = np.mean(np.diff(self.clip.frames[len(self.activity) // 2][::4, :, 1]) != 0)
        try_full_from = 0.3 + 0.6 * float(busy_share)
        for runs in (2, many, many, many):  # The first trial is only rough.
            scale = 1 if wanted > try_full_from else max(wanted, self.least_scale)
            wanted = scale * (limit / self._bytes(scale, runs)) ** (1 / _POWER)
            if scale == 1:
                is_settled = wanted >= (1 if runs == many else 1.25)
                try_full_from = 1 if runs == many else 0.85
            else:
                is_near = abs(math.log(max(wanted, self.least_scale) / scale)) < 0.2
                is_settled = runs == many and is_near and wanted <= try_full_from
            if is_settled or budget.seconds > (budget.time_limit or math.inf) / 4:
                break
        return min(wanted, 1)

    def _bytes(self, scale: float, count: int) -> float:
        """Estimate the bytes that suit a size, from one pass over so many runs, taken where most changes."""
        frames, ends = self.clip.frames, np.cumsum(self.activity[1:])
        middles = 1 + ends.searchsorted((np.arange(count) + 0.5) / count * ends[-1:].sum())
        starts = (middles - _RUN // 2).clip(0, max(len(frames) - _RUN, 0))
        numbers = sorted({n for start in starts for n in range(len(frames))[start : start + _RUN]} | {0})
        timing = Timing([100] * len(numbers), 0) if len(numbers) > 1 else None
        packer = self.packer_for(Clip(stored(frames[n] for n in numbers), timing, self.clip.metadata), scale)
        search = new_search(packer, QualityFloor(80), self.engine._replace(budget=Budget()))
        found, kind = search.first_candidate(Attempt("fast", packer.free_colors)), packer.original.kind

        def size(first: int, end: int) -> int:
            # A frame may hold pixels of earlier scenes' palettes, and a first frame has only one table.
            least = np.unique(found.labels[first])[-255:][0] * (len(found.palette) > 256)
            labels = [np.maximum(each, least) for each in found.labels[first:end]]
            timing = Timing([100] * len(labels), 0)
            picture = Indexed(found.palette, labels, timing, quick=True, local_tables=kind == "gif")
            return len(FORMATS[kind].encode(picture.compacted().sorted_for_compression()))

        cuts = [0, *(1 + np.flatnonzero(np.diff(numbers) > 1)), len(numbers)]
        followers = [n for n in numbers if n - 1 in numbers]
        added = sum(size(first, end) - size(first, first + 1) for first, end in pairwise(cuts))
        total = size(0, 1) + added * self.activity[1:].sum() / max(self.activity[followers].sum(), 1)
        return float(total * gap_of(found.quality) ** _GAP_POWER if scale == 1 else total)

    def packer_for(self, clip: Clip, scale: float) -> Packer:
        """Return the packer of some of the frames, resized, with the mask to match."""
        original, shape = self.packer.original, clip.frames[0].shape
        clip, options = clip.resized(max(round(scale * shape[1]), 1)), original.options
        if options.mask is not None:
            mask = Shaping().apply_to_mask(as_weights(options.mask, shape), clip.frames[0].shape[1::-1])
            options = replace(options, mask=mask)
        return replace(self.packer, original=Original(options, original.kind, original.names, b"", clip))
