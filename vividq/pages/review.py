"""The page of ``shrink --review``: one file, with its pictures in it and no script."""

import os
import re
import signal
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from html import escape
from importlib.resources import files
from io import BytesIO
from pathlib import Path

from PIL import Image

from vividq.batch.comparing import Comparison
from vividq.batch.runner import Batch
from vividq.io_utils.errors import FileError, printable, reading
from vividq.io_utils.files import make_folder, write_atomically
from vividq.io_utils.formats.catalog import format_in
from vividq.io_utils.outputs import check_inputs_are_safe, check_is_free
from vividq.io_utils.report import Entry

PICTURE_BYTES = 35 * 10**6  # In all. As text they take a third more, which keeps a page under 50 MB.
MIN_ALLOWANCE, MAX_ALLOWANCE = 24_000, 16 * 10**6  # For one picture.

# How a page starts if the originals are still there. Only such a page is replaced without --force.
_REPLACEABLE = '<!doctype html>\n<html lang="en" data-originals="kept">'
_LEFT = re.compile("^left (alone|as it is): ")
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_SUBTITLES = {
    "check": "A dry run: no picture was changed.",
    "in place": "These files were replaced. This page may be the only view of the originals.",
    "write": "The results are new files, and the originals are unchanged.",
}


@contextmanager
def reviewing(page: Path, batch: Batch) -> Iterator[int]:
    """Yield the bytes that each picture may take, and write the page however the batch then ends.

    A page that cannot be written raises `FileError` first, before any picture is changed.
    """
    if page.suffix.lower() not in (".html", ".htm"):
        raise FileError(f"--review needs a name that ends in .html, not {page}.")
    check_inputs_are_safe([job.source.path for job in batch.jobs], [page])
    check_is_free(page, batch.options.force, _is_replaceable)
    make_folder(page.parent)
    write_atomically(page, f"{_REPLACEABLE}<title>vividq review</title>The run has not ended.".encode())
    # Being terminated, or losing the terminal, counts as Ctrl-C, or the view of the originals would be lost.
    ends = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    usual = {number: signal.getsignal(number) for number in ends}
    for number in [number for number in ends if usual[number] == signal.SIG_DFL]:
        signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        yield min(max(PICTURE_BYTES // max(len(batch.jobs), 1), MIN_ALLOWANCE), MAX_ALLOWANCE)
    finally:
        write_atomically(page, "\n".join(_lines(batch)).encode())
        for number, handler in usual.items():
            signal.signal(number, handler)


def _is_replaceable(page: Path) -> bool:
    with reading(str(page)), page.open("rb") as file:
        return file.read(len(_REPLACEABLE)) == _REPLACEABLE.encode()


def _lines(batch: Batch) -> Iterator[str]:
    report, comparisons = batch.report, batch.comparisons
    shown = [entry for entry in report.images if entry["input"] in comparisons]
    shown.sort(key=lambda entry: (int(entry["quality"]), -comparisons[entry["input"]].damage))
    left = [(e["input"], _why_left(e)) for e in report.images if e["input"] not in comparisons]
    left += [(name, "its result was already there") for name in report.skipped]
    left += [(failure["input"], failure["error"]) for failure in report.failures]
    style = "".join(
        (files(__package__) / "static" / name).read_text("utf-8") for name in ("theme.css", "review.css")
    )

    yield _REPLACEABLE.replace("kept", "replaced") if batch.mode == "in place" and shown else _REPLACEABLE
    yield f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
    yield '<meta name="viewport" content="width=device-width, initial-scale=1">'
    yield f"<title>vividq review</title><style>{style}</style><body><header><h1>vividq review</h1>"
    subtitle = _SUBTITLES[batch.mode] if shown else "No picture was changed."
    yield f"<p>{subtitle}{' The run was interrupted.' * report.interrupted}</p>"
    yield from _totals(report.images, shown, len(left))
    yield "</header><main>"
    if shown:
        yield '<h2>Most damaged first</h2><label><input type="checkbox" id="dark"> Dark backdrop</label>'
        yield from (_article(entry, comparisons[entry["input"]]) for entry in shown)
    if left:
        yield '<h2 id="left">Left as they were</h2><table><tr><th>File<th>Reason'
        yield from (f"<tr><td>{_text(name)}<td>{_text(reason)}" for name, reason in left)
        yield "</table>"
    yield "</main></body></html>\n"


def _why_left(entry: Entry) -> str:
    if (plain := _LEFT.sub("", entry["note"])) != entry["note"] or entry["reason"] == "shrunk_before":
        return plain
    return f"{plain}, and it packs no tighter" if plain else "it packs no tighter"


def _totals(entries: Sequence[Entry], shown: Sequence[Entry], left: int) -> Iterator[str]:
    before, after = sum(e["input_bytes"] for e in entries), sum(e["output_bytes"] for e in entries)
    totals = {
        "Before": _size(before),
        "After": _size(after),
        "Change": _change(before, after),
        "Pictures changed": f"{len(shown):,}",
        "Lowest score": str(int(shown[0]["quality"])) if shown else "none",
        "Files left": f'<a href="#left">{left:,}</a>' if left else "0",
    }
    yield '<dl class="figures">'
    yield from (f"<div><dt>{name}</dt><dd>{value}</dd></div>" for name, value in totals.items())
    yield "</dl>"


def _article(entry: Entry, comparison: Comparison) -> str:
    before, after, size = entry["input_bytes"], entry["output_bytes"], comparison.sizes[1]
    facts = [
        f"Score <b>{int(entry['quality'])}</b>",
        f"{_size(before)} to {_size(after)} ({_change(before, after)})",
        " to ".join(f"{width}×{height}" for width, height in dict.fromkeys(comparison.sizes)),
        entry["colors"] and f"{entry['colors']} colour{'s' * (entry['colors'] != 1)}",
        _text(entry["note"]),
    ]
    names, outline, crops = ["Before and after: every pixel is the same"], "", []
    if comparison.crops:
        names, (left, top, right, bottom) = ["Before", "After"], comparison.place
        outline = f'<i style="inset:{top:.2%} {1 - right:.2%} {1 - bottom:.2%} {left:.2%}"></i>'
        crops = [
            _figure(crop, f"Worst place, {name.lower()}", Image.open(BytesIO(crop)).size, kind="crop")
            for crop, name in zip(comparison.crops, names, strict=True)
        ]
    views = [
        _figure(view, name + " (reduced copy)" * is_reduced, size, outline)
        for (view, is_reduced), name in zip(comparison.views, names, strict=True)
    ]
    summary = " · ".join(str(fact) for fact in facts if fact)
    return f"<article><h3>{_text(entry['input'])}</h3><p>{summary}</p>{''.join(views + crops)}</article>"


def _figure(file: bytes, caption: str, size: tuple[int, int], overlay: str = "", kind: str = "view") -> str:
    source = f"data:image/{format_in(file) or 'jpeg'};base64,{b64encode(file).decode()}"
    return (
        f'<figure class="{kind}"><div class="checkered" style="--width:{size[0]};--height:{size[1]}">'
        f'<img loading="lazy" alt="{caption}" src="{source}">{overlay}</div>'
        f"<figcaption>{caption}</figcaption></figure>"
    )


def _text(words: str) -> str:
    return escape(printable(os.fsencode(words).decode(errors="replace")))


def _size(count: int) -> str:
    return (
        f"{count} B"
        if count < 1000
        else f"{count / 1e3:,.1f} kB"
        if count < 1e6
        else f"{count / 1e6:,.2f} MB"
    )


def _change(before: int, after: int) -> str:
    return f"{after / max(before, 1) - 1:+.0%}".replace("-", "−") if before != after else "none"
