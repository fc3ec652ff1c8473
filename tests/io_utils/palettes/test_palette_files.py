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
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    ("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r", "utf-8"), ("\r\n", "cp1252")]
)
def test_a_palette_is_the_same_however_it_was_saved(tmp_path, name, newline, encoding):
    (tmp_path / name).write_bytes(FILES[name].replace("\n", newline).encode(encoding, "replace"))
    assert load_palette(tmp_path / name).tolist() == COLORS


@pytest.mark.parametrize("name", ["a.hex", "a.gpl", "a.json", "a.css"])
def test_alpha_and_repeats_read_back(tmp_path, name):
    colors = [[9, 8, 7, 255], [1, 2, 3, 4], [9, 8, 7, 255]]
    (tmp_path / name).write_bytes(palette_writer(tmp_path / name)([(tuple(color), 0.3) for color in colors]))
    assert load_palette(tmp_path / name).tolist() == colors


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("a.hex", b"ff0000\r\n\r\n#ff00zz\r\n", "line 3, '#ff00zz' is not a colour"),
        ("a.hex", b"#ff0000, #00ff00", "line 1 should hold one"),
        ("a.hex", b"#f00 #0f0", "line 1 should hold one"),
        ("a.txt", b"255 128 100", "line 1 should hold one"),
        ("a.txt", b";paint.net Palette File\nFFFF8000", "alpha first"),
        ("a.hex", b"\n# nothing\n", "no colours"),
        ("a.hex", "ff0000".encode("utf-16"), "save it as UTF-8"),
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
