"""A PNG file taken apart, to be compressed again without loss, or to give its metadata to another."""

import itertools
import struct
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from vividq.io_utils.formats.container import MARK_NAME, SIGNED, Keep, orientation_exif
from vividq.io_utils.formats.png.chunks import (
    CHANNELS,
    GRAY,
    GRAY_ALPHA,
    INDEXED,
    RGB,
    RGBA,
    Chunk,
    Header,
    join_chunks,
    label,
    split_chunks,
)
from vividq.io_utils.formats.png.scanlines import Samples, decode_samples, encode_samples, filtered_size
from vividq.io_utils.formats.png.writer import png_of

_PIXELS = {b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"acTL", b"fcTL", b"fdAT"}
_COLOR_TAGS = {b"iCCP", b"sRGB", b"gAMA", b"cHRM", b"cICP", b"mDCV", b"mDCv", b"cLLI", b"cLLi"}
_NEEDED = _PIXELS | {b"pHYs", b"sBIT", b"npTc", b"npLb", b"npOl", b"caRt"}  # With Android's and TIC-80's own.
_KEPT = {"resolution": _NEEDED, "display": _NEEDED | _COLOR_TAGS}
# These are marked as unsafe to copy, but stay true whatever the pixels are. bKGD is translated.
_INDEPENDENT = _COLOR_TAGS | {b"tIME", b"sPLT", b"sCAL", b"sTER", b"bKGD"}
_BOUND = {b"sBIT", b"hIST", b"pCAL"}  # These stay true while the samples and their layout stay.
_OBSOLETE = {b"iDOT", b"vqSL", MARK_NAME}  # Apple's chunk is an index into the compressed data.
_SIGNATURES = {b"caBX", b"dSIG"}


class PngFile:
    """The `Container` of a PNG."""

    durations: Sequence[float] = ()

    def __init__(self, content: bytes) -> None:
        self._chunks, self._fault = split_chunks(content)
        self._header, self._content = Header.of(content), content
        self._named = {chunk.name: chunk for chunk in reversed(self._chunks)}
        self.mark = self._body(MARK_NAME)
        self.is_compiled_nine_patch = b"npTc" in self._named
        self.table_size = (
            len(self._body(b"PLTE"))
            // 3
            * (self._header.color_type == INDEXED and b"acTL" not in self._named)
        )
        self.has_background = b"bKGD" in self._named
        self.has_metadata = bool(self._named.keys() - _KEPT["resolution"] - {MARK_NAME})

    def fault(self, keep: Keep) -> str:
        """Say why the file cannot be written again, if so: it is not understood whole, or is signed."""
        if keep == "all" and self._named.keys() & _SIGNATURES:
            return SIGNED
        for name in self._named.keys() - _PIXELS:
            if name[:1].isupper() or not name.isalpha():
                return f"its {label(name)} chunk is unknown, and marked as critical"
        if keep == "all" and (unknown := sorted(self._unsafe_chunks)):
            return f"its {label(unknown[0])} chunk is unknown, and marked as unsafe to copy"
        runs = [name for name, _ in itertools.groupby(chunk.name for chunk in self._chunks)]
        frames = sum(chunk.name == b"fcTL" for chunk in self._chunks)
        if frames != int.from_bytes(self._body(b"acTL")[:4]) or runs.count(b"fdAT") > frames:
            return "it holds another number of frames than it states"
        return self._fault or (
            "" if runs.count(b"IDAT") == 1 and self._streams_are_whole() else "its pixel data is irregular"
        )

    def pixel_dependence(self, keep: Keep) -> str:
        """Say what would be lost or made untrue if the pixels were encoded anew, if anything would."""
        names = [chunk.name for chunk in self._chunks]
        if b"acTL" in names and b"fcTL" not in names[: names.index(b"IDAT")]:
            return "it holds a picture for viewers that cannot animate"
        if self._header.depth == 16 and (b"acTL" in names or not _repeats_8_bits(self._samples)):
            return "it has 16 bits a channel"
        if keep == "all" and b"iCCP" in names and self._header.color_type in (GRAY, GRAY_ALPHA):
            return "its grey profile does not fit an indexed file"
        return next((f"its {label(name)} chunk may depend on them" for name in self._bound_chunks(keep)), "")

    def repacked(self, keep: Keep, orientation: int, quick: bool, in_place: bool) -> bytes:
        """Return the smallest file with the same samples, and the same indices, without a mark."""
        chunks = self._kept(keep)
        if keep != "all" and orientation > 1:
            # Browsers turn a picture only for EXIF that precedes the pixels, and other viewers for any.
            order = [chunk.name for chunk in self._chunks]
            place = 1 if b"eXIf" in order[: order.index(b"IDAT")] else len(chunks)
            chunks.insert(place, Chunk.of(b"eXIf", orientation_exif(orientation)))
        header, names = self._header, {chunk.name for chunk in chunks}
        if header.depth < 8 or names & {b"PLTE", b"tRNS", b"acTL"} or self._bound_chunks(keep):
            packed = join_chunks(self._recompressed(chunks, quick, header))
        else:
            # A profile is either for grey or for colour, and a background colour may need colour too.
            # Java and game engines show a grey file brighter than the colour file that it would replace.
            is_gray, has_profile = header.color_type in (GRAY, GRAY_ALPHA), b"iCCP" in names
            may_be_gray = not has_profile and (b"bKGD" not in names or len(set(self._background())) == 1)
            samples = _without_redundant_channels(self._samples, may_be_gray and not in_place)
            packed = self._merged(
                png_of(samples, quick=quick, may_index=not (is_gray and has_profile)), chunks
            )
        return min(join_chunks(chunks), packed, key=len)

    def with_metadata_in(self, other: bytes) -> bytes:
        """Return another PNG, which has no metadata, with all of this one's that holds for other pixels."""
        untrue = self._bound_chunks("all") + [b"iCCP"] * (self._header.color_type in (GRAY, GRAY_ALPHA))
        return self._merged(other, [chunk for chunk in self._kept("all") if chunk.name not in untrue])

    def with_mark(self, mark: bytes) -> bytes:
        """Return the file with this mark, or with none."""
        others = [chunk for chunk in self._chunks if chunk.name != MARK_NAME]
        return (
            self._content if self._fault else join_chunks(others + [Chunk.of(MARK_NAME, mark)] * bool(mark))
        )

    def _body(self, name: bytes) -> bytes:
        return self._named[name].body if name in self._named else b""

    @cached_property
    def _samples(self) -> Samples:
        return decode_samples(*next(self._streams()))

    def _kept(self, keep: Keep) -> list[Chunk]:
        """Return the chunks that stay. An sBIT chunk that calls every bit significant says nothing."""
        full = self._header.depth if self._header.color_type != INDEXED else 8
        dropped = _OBSOLETE | ({b"sBIT"} if set(self._body(b"sBIT")) == {full} else set())
        names = (self._named.keys() if keep == "all" else _KEPT[keep]) - dropped
        return [chunk for chunk in self._chunks if chunk.name in names - self._unsafe_chunks]

    @cached_property
    def _unsafe_chunks(self) -> set[bytes]:
        """The names of the unknown chunks that PNG forbids beside pixel data that has changed."""
        return {
            name
            for name in self._named.keys() - _PIXELS - _INDEPENDENT - _BOUND - _OBSOLETE
            if name[3:].isupper()
        }

    def _bound_chunks(self, keep: Keep) -> list[bytes]:
        """Return the names of the chunks that stay, and that hold only for these samples in this layout."""
        return sorted({chunk.name for chunk in self._kept(keep)} & _BOUND)

    def _streams(self) -> Iterator[tuple[bytes, Header]]:
        """Yield the compressed data of the picture, or of each frame, with its layout."""
        header = self._header
        for name, run in itertools.groupby(self._chunks, lambda chunk: chunk.name):
            if name == b"fcTL":
                width, height = struct.unpack_from(">2I", next(run).body, 4)
                header = header._replace(width=width, height=height)
            elif name in (b"IDAT", b"fdAT"):
                yield b"".join(chunk.body[4 * (name == b"fdAT") :] for chunk in run), header

    def _streams_are_whole(self) -> bool:
        """Tell whether each stream has its checksum right, and holds its rows and nothing more."""
        try:
            for stream, header in self._streams():
                inflater, size = zlib.decompressobj(), filtered_size(header)
                if (
                    len(inflater.decompress(stream, size + 1)) != size
                    or not inflater.eof
                    or inflater.unused_data
                ):
                    return False
        except zlib.error:
            return False
        return True

    def _recompressed(
        self,
        chunks: list[Chunk],
        quick: bool,
        header: Header,
        convert: Callable[[Samples], Samples] = np.asarray,
    ) -> Iterator[Chunk]:
        """Yield the chunks with each stream compressed anew in this layout, and without interlacing."""
        streams, numbers = self._streams(), (number.to_bytes(4) for number in itertools.count())
        for name, run in itertools.groupby(chunks, lambda chunk: chunk.name):
            if name == b"IHDR":
                yield header._replace(interlaced=0).chunk
            elif name == b"fcTL":
                yield Chunk.of(name, next(numbers) + next(run).body[4:])
            elif name in (b"IDAT", b"fdAT"):
                data = encode_samples(convert(decode_samples(*next(streams))), header.depth, quick)
                yield Chunk.of(name, next(numbers) + data if name == b"fdAT" else data)
            else:
                yield from run

    def _with_room_for(self, color: list[int]) -> bytes:
        """Return the file in a layout that can name a background colour, which a full table may lack."""
        header, table = self._header, np.frombuffer(self._body(b"PLTE"), np.uint8).reshape(-1, 3)
        if len(table) < 2**header.depth or (table == np.array(color) >> 8).all(axis=1).any():
            return self._content
        if header.depth < 8:
            return join_chunks(self._recompressed(self._chunks, False, header._replace(depth=8)))
        if alphas := self._body(b"tRNS"):
            table = np.column_stack([table, np.frombuffer(alphas.ljust(256, b"\xff"), np.uint8)])
        chunks = [chunk for chunk in self._chunks if chunk.name not in (b"PLTE", b"tRNS")]
        header = header._replace(color_type=RGBA if alphas else RGB)
        return join_chunks(self._recompressed(chunks, False, header, lambda labels: table[labels[..., 0]]))

    def _merged(self, other: bytes, chunks: list[Chunk]) -> bytes:
        """Put the metadata among `chunks` into another PNG, each on its own side of the pixel data."""
        if has_background := any(chunk.name == b"bKGD" for chunk in chunks):
            other = PngFile(other)._with_room_for(self._background())
        (head, *body), _ = split_chunks(other)
        split = [chunk.name for chunk in chunks].index(b"IDAT")
        before, after = (
            [c for c in part if c.name not in _PIXELS | {b"bKGD"}]
            for part in (chunks[:split], chunks[split:])
        )
        if has_background:
            _add_background(body, Header.of(other), self._background())
        return join_chunks([head, *before, *body, *after])

    def _background(self) -> list[int]:
        """Return the colour of the bKGD chunk, in 16 bits a channel."""
        body = self._body(b"bKGD").ljust(6, b"\0")
        if self._header.color_type == INDEXED:
            return [257 * level for level in self._body(b"PLTE")[3 * body[0] :][:3].ljust(3, b"\0")]
        levels = struct.unpack(">3H", body[:2] * 3 if CHANNELS[self._header.color_type] < 3 else body[:6])
        return [min(level * 65535 // (2**self._header.depth - 1), 65535) for level in levels]


def _add_background(chunks: list[Chunk], header: Header, color: list[int]) -> None:
    """Insert a bKGD chunk. Its colour gets an entry of the table, unless it has one."""
    levels = np.array(color) >> (0 if header.depth == 16 else 8)
    body = levels[: 3 if CHANNELS[header.color_type] > 2 else 1].astype(">u2").tobytes()
    if header.color_type == INDEXED:
        table = np.frombuffer(chunks[0].body, np.uint8).reshape(-1, 3)
        if not (table == levels).all(axis=1).any():
            table = np.vstack([table, levels.astype(np.uint8)])
        chunks[0], body = (
            Chunk.of(b"PLTE", table.tobytes()),
            bytes([(table == levels).all(axis=1).argmax()]),
        )
    chunks.insert(sum(chunk.name in (b"PLTE", b"tRNS") for chunk in chunks), Chunk.of(b"bKGD", body))


def _repeats_8_bits(samples: Samples) -> bool:
    halves = samples.view(np.uint8)
    return bool((halves[..., ::2] == halves[..., 1::2]).all())


def _without_redundant_channels(samples: Samples, may_be_gray: bool) -> Samples:
    """Drop an alpha channel that is opaque everywhere, and green and blue if they equal red."""
    channels = list(range(samples.shape[2]))
    if len(channels) in (2, 4) and samples[..., -1].min() == np.iinfo(samples.dtype).max:
        channels.pop()
    if (
        may_be_gray
        and len(channels) > 2
        and all(np.array_equal(samples[..., 0], samples[..., n]) for n in (1, 2))
    ):
        del channels[1:3]
    return samples if len(channels) == samples.shape[2] else samples.take(channels, axis=2)
