"""Small videos for tests, made by PyAV's encoders."""

from fractions import Fraction

import numpy as np
import pytest

av = pytest.importorskip("av")


def numbered(number):
    """A frame that shows its number in binary bars, over a ground that moves."""
    ground = np.random.default_rng(0).integers(0, 256, (8, 24, 3), np.uint8).repeat(4, 0).repeat(4, 1)
    bars = (255 * (number >> np.arange(8) & 1)).astype(np.uint8).repeat(12)
    return np.vstack([np.tile(bars[None, :, None], (32, 1, 3)), np.roll(ground, number, 1)])


def numbers_in(clip):
    return [sum(int(frame[16, 12 * bit + 6, 1] > 128) << bit for bit in range(8)) for frame in clip.frames]


def write(name, frames, codec="mpeg4", times=None, options=None, form="rgb24", sound=0, encoder=None, **tags):
    """Thirty frames a second, unless `times` gives each one's milliseconds. `sound` is in seconds."""
    with av.open(name, "w", options=options or {}) as file:
        stream = file.add_stream(codec, rate=30, options=encoder or {})
        stream.height, stream.width = frames[0].shape[-2:] if form == "yuv444p" else frames[0].shape[:2]
        stream.bit_rate, stream.codec_context.time_base = 10**6, Fraction(1, 1000 if times else 30)
        for tag, value in tags.items():
            setattr(stream.codec_context, tag, value)
        if sound:
            audio = file.add_stream("aac", rate=8000)
            silence = av.AudioFrame.from_ndarray(np.zeros((1, round(8000 * sound)), np.int16), layout="mono")
            silence.sample_rate, silence.pts = 8000, 0
            file.mux([*audio.encode(silence), *audio.encode()])
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, form)
            frame.pts, frame.time_base = times[number] if times else number, stream.codec_context.time_base
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return name


def remuxed(name, sources, **tags):
    """Copy the packets of some videos into one, with other tags in its container."""
    with av.open(name, "w") as file:
        stream, count = None, 0
        for source in sources:
            with av.open(source) as part:
                stream = stream or file.add_stream_from_template(part.streams.video[0])
                for tag, value in tags.items():
                    setattr(stream.codec_context, tag, value)
                for packet in filter(lambda packet: packet.size, part.demux(video=0)):
                    packet.stream, packet.time_base = stream, Fraction(1, 10)
                    packet.pts, packet.dts, packet.duration, count = count, count, 1, count + 1
                    file.mux(packet)
    return name
