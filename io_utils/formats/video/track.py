"""A video's picture track: its decoded frames, and when a player shows each.

Time 0 is the start of the file, which may be that of its sound. The first frame is on screen from then,
and the last until the sound ends too.
"""

import io
import itertools
import math
from collections.abc import Generator, Iterator
from typing import Any

import av

from vividq.io_utils.errors import reason
from vividq.io_utils.formats.video.lengths import stated_length
from vividq.io_utils.pictures.decoding import video_demuxer

Timed = tuple[float, float, av.VideoFrame]  # The seconds at which it appears and disappears, and the frame.

_DAMAGED = "the video is truncated or damaged"
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own ignore a WebM's alpha.
_MAX_TRUE_RATE = 240  # A higher stated rate is only the unit of a variable one's timestamps.
_USUAL_RATE = 30  # For the length of a last frame that states none.
_SOUND_PADDING = 0.15  # Seconds. Sound comes in blocks, so it overhangs its picture by up to this.
_CLOCK_JUMP = 10  # Seconds. As for FFmpeg, a longer step in a transport stream is a new clock, and no pause.


class Track:
    """Only `content` is read: the demuxer is named, and it may open nothing else."""

    def __init__(self, content: bytes) -> None:
        self._content, self._demuxer = content, str(video_demuxer(content))
        if stated_length(self._demuxer, content) > len(content):
            raise ValueError("the video is truncated")
        with self._open() as file:
            streams = [
                s for s in file.streams.video if not s.disposition & av.stream.Disposition.attached_pic
            ]
            if not streams:
                raise ValueError("it has no picture, only sound or other data")
            stream = max(streams, key=lambda s: bool(s.disposition & av.stream.Disposition.default))
            if (stated := stream.codec_context) is None:
                raise ValueError("its codec is one that FFmpeg cannot decode")
            self.codec, self.size = stated.codec.canonical_name, (stated.width, stated.height)
            self.tags = stated.colorspace, stated.color_range  # The container's, as nothing is decoded yet.
            self.pixel_aspect = float(stream.sample_aspect_ratio or 1)
            rate = float(stream.guessed_rate or 0)
            self.rate = rate if 0 < rate <= _MAX_TRUE_RATE else None  # Frames a second.

            self._index, self._unit = stream.index, float(stream.time_base or 0)
            first = (stream.start_time or 0) * self._unit
            # Sound may start before 0, by the samples that its decoder throws away.
            self._origin = min(max((file.start_time or 0) / av.time_base, 0), first)
            # A picture that starts only a block after its sound is not held for that.
            self.start = first - self._origin if first - self._origin < _SOUND_PADDING else 0.0
            # A recorder may hold its last frame until the track ends. Other formats only estimate that.
            is_stated = self._demuxer == "mov"
            self._end = first - self._origin + (stream.duration or 0) * self._unit if is_stated else 0.0
            self._sound_end = 0.0

    def times(self, end: float) -> list[float]:
        """Return the seconds at which frames appear, up to about `end`, without decoding any."""
        with self._open() as file:
            times = map(self._time_of, self._packets(file))
            return sorted(itertools.takewhile(lambda time: time <= end, times))

    def frames(self, start: float) -> Generator[Timed, None, None]:
        """Yield the frames in the order shown, from one that appears no later than `start`."""
        with self._open() as file:
            packets, has_skipped = self._from_keyframe(self._packets(file), start)
            timed = self._timed(self._decoded(file, packets, has_skipped), math.inf if has_skipped else 0)
            first = next(timed, None)
            if not has_skipped or (first and first[0] <= start):
                yield from [(first[0] * has_skipped, *first[1:])] if first else []
                yield from timed
                return
        yield from self.frames(0)  # What was marked as a keyframe gave no whole picture in time.

    def _open(self) -> av.container.InputContainer:
        options = {"protocol_whitelist": "none"}
        try:
            return av.open(io.BytesIO(self._content), "r", self._demuxer, options, metadata_errors="ignore")
        except av.FFmpegError as error:
            raise ValueError(_DAMAGED) from error

    def _packets(self, file: av.container.InputContainer) -> Iterator[Any]:
        """Yield the picture's packets on one clock, and note when the sound ends."""
        is_broadcast, shift, last = self._demuxer == "mpegts", 0, None
        streams = [file.streams[self._index], *(() if is_broadcast else file.streams.audio)]
        try:
            for packet in file.demux(streams):
                if packet.stream_index != self._index and packet.pts is not None:
                    end = float((packet.pts + (packet.duration or 0)) * packet.time_base) - self._origin
                    self._sound_end = max(self._sound_end, end)
                elif packet.size and packet.stream_index == self._index:  # An empty one repeats a frame.
                    if is_broadcast and packet.dts is not None and packet.pts is not None:
                        if (
                            last is not None
                            and not 0 <= (packet.dts + shift - last) * self._unit <= _CLOCK_JUMP
                        ):
                            shift = last + round(1 / (self.rate or _USUAL_RATE) / self._unit) - packet.dts
                        packet.pts, packet.dts, last = packet.pts + shift, *[packet.dts + shift] * 2
                    yield packet
        except av.FFmpegError as error:
            raise ValueError(f"{_DAMAGED} ({reason(error)})") from error

    def _time_of(self, packet: "av.Packet[Any]") -> float:
        stamp = packet.dts if packet.pts is None or self._demuxer == "avi" else packet.pts
        return float((stamp or 0) * self._unit - self._origin)

    def _from_keyframe(self, packets: Iterator[Any], start: float) -> tuple[Iterator[Any], bool]:
        """Pass over the packets before the last keyframe that is shown by `start`. Tell if there were any.

        FFmpeg's own seeking goes by the order of decoding, and so may end after the frame that is wanted.
        """
        kept: list[Any] = []
        has_skipped = False
        for packet in packets if start else ():
            is_early = self._time_of(packet) <= start
            if is_early and packet.is_keyframe and kept:
                kept, has_skipped = [], True
            kept.append(packet)
            if not is_early:
                break
        return itertools.chain(kept, packets), has_skipped

    def _decoded(
        self, file: av.container.InputContainer, packets: Iterator[Any], has_skipped: bool
    ) -> Iterator[tuple[float | None, av.VideoFrame]]:
        """Yield each frame after its time, if it has one."""
        stream = file.streams[self._index]
        decoder: Any = stream.codec_context
        has_alpha = "1" in (stream.metadata.get("alpha_mode"), stream.metadata.get("ALPHA_MODE"))
        if has_alpha and _ALPHA_DECODERS.get(self.codec) in av.codecs_available:
            decoder = av.VideoCodecContext.create(_ALPHA_DECODERS[self.codec], "r")
        decoder.thread_count = 1  # FFmpeg's threads would outlast the file, and hang a forked process.
        # A broadcast is recorded from any packet to any other, so its first and last frames may be partial.
        is_broadcast = self._demuxer == "mpegts"
        may_be_partial = has_skipped or is_broadcast
        for packet, following in itertools.pairwise(itertools.chain(packets, [None, None])):
            is_last = is_broadcast and following is None
            try:
                frames = decoder.decode(packet)
            except av.FFmpegError as error:
                if may_be_partial or is_last:
                    continue
                raise ValueError(f"{_DAMAGED} ({reason(error)})") from error
            whole = [frame for frame in frames if not frame.is_corrupt]
            if (len(whole) < len(frames) or (packet and packet.is_corrupt)) and not (
                may_be_partial or is_last
            ):
                raise ValueError(_DAMAGED)
            for frame in whole:
                if may_be_partial and not frame.key_frame:  # It is predicted from frames that are not there.
                    continue
                may_be_partial = False
                # An AVI has only the times of decoding, and a decoder that reorders frames returns them late.
                stamp, lag = (frame.dts, decoder.reorder_depth) if self._demuxer == "avi" else (frame.pts, 0)
                origin = self._origin + lag / (self.rate or _USUAL_RATE)
                yield None if stamp is None else stamp * self._unit - origin, frame

    def _timed(self, decoded: Iterator[tuple[float | None, av.VideoFrame]], guess: float) -> Iterator[Timed]:
        """Give each frame its span. A first frame without a time of its own gets the `guess`."""
        now, frame = next(decoded, (None, None))
        now = guess if now is None else max(now, 0)
        while frame is not None:
            time, following = next(decoded, (None, None))
            usual = 1 / (self.rate or _USUAL_RATE)
            end = now + (usual if self._demuxer == "avi" else frame.duration * self._unit or usual)
            if following is None:
                end = max(end, self._end)
                end = self._sound_end if self._sound_end > end + _SOUND_PADDING else end
            elif time is not None:
                end = max(time, now)
            yield now, end, frame
            now, frame = end, following
