"""The work of ``quantize`` and ``remap`` on one picture or animation."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from statistics import fmean
from time import perf_counter

import vividq
from io_utils.clips import Clip, decode_clip
from io_utils.formats import FORMATS
from io_utils.indexed import Indexed
from io_utils.pictures import Pixels, harden
from io_utils.report import Reduced
from vividq.commands.jobs import Done, Task, Watcher
from vividq.commands.pool import Pool
from vividq.commands.search import Search


@dataclass(frozen=True)
class Painting:
    """How pictures are painted and encoded. Without a `palette`, `search` finds one for each."""

    search: Search
    kind: str
    dither: str | None
    palette: Pixels | None = None
    stop_reason: str = "finished"  # Of the search that found the palette.

    def __call__(self, task: Task, watcher: Watcher | None) -> Done:
        """Decode, paint and encode one file."""
        start = perf_counter()
        clip = self.open(task.input, task.content)
        if any(frame.shape[2] == 4 for frame in clip.frames):
            self.search.warm_up(self.dither, transparent=True)
        frames, scores, palette = [], [], None
        for result in self._results(clip, watcher):
            frames.append(result.labels)
            scores.append(result.score)
            if palette is None or result.palette.size > palette.size:  # It grows by a transparent entry.
                palette = result.palette
        assert palette is not None
        content = FORMATS[self.kind].encode(Indexed(palette, frames, clip.timing))
        terms = (
            fmean(score.mse for score in scores),
            max(score.max_color_cost for score in scores),
            fmean(score.mean_color_cost for score in scores),
        )
        entry = Reduced(
            task.input,
            task.output,
            sum(weight * term for weight, term in zip(self.search.weights, terms, strict=True)),
            *terms,
            palette=palette,
            seconds=round(perf_counter() - start, 3),
            stop_reason=result.stop_reason,
            backend=result.backend,
            frames=len(frames),
            input_bytes=len(task.content),
            output_bytes=len(content),
        )
        return Done(entry, [content])

    def open(self, name: str, content: bytes) -> Clip:
        """Decode a file, with only as much transparency as the output's format can hold."""
        clip = decode_clip(name, content)
        FORMATS[self.kind].check(clip.frames[0].shape, clip.timing)
        return Clip(list(map(harden, clip.frames)), clip.timing) if self.kind == "gif" else clip

    def sharing(self, frames: Iterable[Pixels], watcher: Watcher | None = None) -> "Painting":
        """Return the same with one palette for all `frames`, if there are any."""
        if not (pool := Pool(frames)).size:
            return self
        found = self.search.quantize(pool.picture(), watcher=watcher)
        return replace(self, palette=found.palette, stop_reason=found.stop_reason)

    def _results(self, clip: Clip, watcher: Watcher | None) -> Iterator[vividq.Result]:
        if self.palette is not None:
            for frame in clip.frames:
                result = vividq.remap(
                    frame,
                    self.palette,
                    dither=self.dither,
                    space=self.search.space,
                    backend=self.search.backend,
                )
                yield replace(result, stop_reason=self.stop_reason)
        elif clip.timing:
            yield from self.sharing(clip.frames, watcher)._results(clip, None)
        else:
            yield self.search.quantize(clip.frames[0], self.dither, watcher)
