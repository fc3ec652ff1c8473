import struct

import numpy as np
import pytest

from vividq.io_utils.errors import FileError
from vividq.io_utils.palettes.files import load_palette, palette_writer

COLORS = [[255, 128, 0, 255], [0, 0, 0, 255], [171, 205, 239, 255]]
FILES = {
    "a.hex": "ff8000\n000000\nabcdef\n",
    "b.HEX": "# Sunset\n; by 誰か\n\n  #FF8000  pomarańczowy\n#000,\n\nAbCdEf\tsky blue",
    "c.gpl": "GIMP Palette\nName: 夕焼け\nColumns: 4\n#\n"
    "255 128   0\t주황색\n\n0 0 0\n171\t205\t239 a\u2028b",
    "d.json": '["#ff8000", [0, 0, 0],\n{"hex": "ABCDEF", "name": "céu"}]',
    "e.css": "/* --no: #111;\n*/ :root {\n--a: #FF8000; --色: #000;\n  --c:#abcdef\n}",
    "f.hex": "ff8000 000 abcdef",
    "g.txt": '["#ff8000", "#000";0xABCDEF] // was #123456',
    "h.hex": "ff8000 bed\n#000000 900 ; or 111111\nabcdef",
    "i.txt": "FFFF8000\nFF000000\nFFabcdef\n",
    "j.txt": "FF8000FF\n000000FF\nabcdefFF\n",
    "k.hex": "; Paint.NET Palette File\n;Colors: 3\nFFFF8000\nFF000000\nFFabcdef\n",
    "l.pal": "JASC-PAL\n0100\n3\n255 128 0 \n0 0 0 255\n171 205 239\n",
    "m.gpl.txt": "GIMP Palette\n255 128 0\n0 0 0\n171 205 239",
}


def ase_block(kind, body):
    named = struct.pack(">H", 3) + "夕a\0".encode("utf-16-be") + body
    return struct.pack(">HI", kind, len(named)) + named


LEVELS = bytes(level for color in COLORS for level in color[:3])
ACO = [struct.pack(">5H", 0, *(257 * level for level in color[:3]), 0) for color in COLORS]
BINARY = {
    "a.pal": b"RIFF\0\0\0\0PAL note\1\0\0\0x\0data\x10\0\0\0\0\3\3\0\xff\x80\0\0\0\0\0\0\xab\xcd\xef\0",
    "a.act": LEVELS.ljust(768, b"\0") + b"\0\3\0\0",
    "a.aco": b"\0\1\0\3" + b"".join(ACO),
    "b.aco": b"\0\2\0\3" + b"".join(color + b"\0\0\0\2\0a\0\0" for color in ACO),
    "a.ase": b"ASEF\0\1\0\0\0\0\0\4"
    + ase_block(0xC001, b"")
    + ase_block(1, struct.pack(">4s3fH", b"RGB ", 1, 0.502, 0, 2))
    + ase_block(1, struct.pack(">4sfH", b"Gray", 0, 2))
    + ase_block(1, struct.pack(">4s3fH", b"RGB ", 0.67, 0.804, 0.937, 2)),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    ("newline", "encoding"),
    [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r", "utf-8"), ("\r\n", "cp1252"), ("\r\n", "utf-16")],
)
def test_a_palette_is_the_same_however_it_was_saved(tmp_path, name, newline, encoding):
    (tmp_path / name).write_bytes(FILES[name].replace("\n", newline).encode(encoding, "replace"))
    assert load_palette(tmp_path / name).tolist() == COLORS


@pytest.mark.parametrize("name", BINARY)
def test_binary_palettes_are_read(tmp_path, name):
    (tmp_path / name).write_bytes(BINARY[name])
    assert load_palette(tmp_path / name).tolist() == COLORS


def test_paint_nets_alpha_comes_first(tmp_path):
    (tmp_path / "a.txt").write_text(";paint.net Palette File\n80FF4000")
    assert load_palette(tmp_path / "a.txt").tolist() == [[255, 64, 0, 128]]


@pytest.mark.parametrize(
    ("stem", "size"), [("arne-v20-16", 16), ("creative-commons", 42), ("db16", 16), ("db32", 32)]
)
def test_real_files_of_one_palette_agree(shared_data, stem, size):
    first, *others = (load_palette(path)[:size] for path in (shared_data / "palettes").glob(f"{stem}.*"))
    assert len(first) == size
    assert others
    for other in others:  # Their makers listed the colours in other orders, and rounded them in other ways.
        assert np.abs(first[:, None].astype(int) - other).max(axis=2).min(axis=1).max() <= 2


@pytest.mark.parametrize("name", ["a.hex", "a.gpl", "a.json", "a.css"])
def test_alpha_and_repeats_read_back(tmp_path, name):
    colors = [[9, 8, 7, 255], [1, 2, 3, 4], [9, 8, 7, 255]]
    (tmp_path / name).write_bytes(palette_writer(tmp_path / name)([(tuple(color), 0.3) for color in colors]))
    assert load_palette(tmp_path / name).tolist() == colors


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("a.hex", b"ff0000\r\n\r\n#ff00zz\r\n", "line 3, '#ff00zz' is not a colour"),
        ("a.hex", b"#ff0000, #00ff0", "line 1, '#00ff0' is not a colour"),
        ("a.hex", b"ff0000 0off00 0000ff", "line 1 has '0off00' among"),
        ("a.txt", b"255 128 100", "line 1 looks like decimal"),
        ("a.txt", b"80FF8000\nFF000000", "alpha could be first or last"),
        ("a.txt", b"FF0000FF\nFFFF00FF", "alpha could be first or last"),
        ("a.pal", b"JASC-PAL\n0100\n3\n0 0 0\n", "lists 1 colours, and its heading says 3"),
        ("a.pal", b"RIFF\0\0\0\0WAVEfmt ", "no palette"),
        ("a.pal", BINARY["a.pal"][:-3], "cut short"),
        ("a.act", bytes(700), "768 or 772 bytes"),
        ("a.ase", BINARY["a.ase"][:-30], "cut short"),
        ("a.ase", BINARY["a.ase"].replace(b"Gray", b"CMYK"), "colour 2 is not RGB"),
        ("a.ase", b"\0\1\0\0\xe0\xa5", "Aseprite"),
        ("a.hex", b"\n# nothing\n", "no colours"),
        ("a.hex", b"ff0000\n" * 300_000, "limit of 2 MB"),
        ("a.gpl", b"GIMP Palette\n1 2 3\n1 2 256\n", "line 3"),
        ("a.gpl", b"GIMP Palette\n1 2 red\n", "line 2"),
        ("a.css", b"/*\n*/\n--weight: 700;", "line 3"),
        ("a.json", b'["#fff",\n]', r"line \d is not valid JSON"),
        ("a.json", b'["#fff", [0.5, 0, 1]]', "entry 2"),
        ("a.json", b'{"red": "#f00"}', "list of colours"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_palette_is_refused_with_its_place(tmp_path, name, content, complaint):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(FileError, match=f"{name}: .*{complaint}"):
        load_palette(tmp_path / name)


def test_a_json_palette_carries_its_version_and_a_later_one_is_refused(tmp_path):
    path = tmp_path / "a.json"
    content = palette_writer(path)([((255, 128, 0), 1.0)])
    path.write_bytes(content)
    assert load_palette(path).tolist() == COLORS[:1]
    path.write_bytes(content.replace(b'"format_version": 1', b'"format_version": 2'))
    with pytest.raises(FileError, match="format_version"):
        load_palette(path)
