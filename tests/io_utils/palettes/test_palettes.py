import pytest

from vividq.io_utils.palettes.colors import hex_color, parse_color


@pytest.mark.parametrize(
    ("text", "color", "written"),
    [
        ("#ff8000", (255, 128, 0), "#ff8000"),
        (" FF80fF ", (255, 128, 255), "#ff80ff"),
        ("#f80", (255, 136, 0), "#ff8800"),
        ("01020304", (1, 2, 3, 4), "#01020304"),
        ("#010203ff", (1, 2, 3, 255), "#010203"),
    ],
)
def test_hex_colors_are_read_and_written(text, color, written):
    assert parse_color(text) == color
    assert hex_color(color) == written


@pytest.mark.parametrize("text", ["", "#", "red", "#ff80", "#ff800", "##ff8000", "ff 80 00", "0xff8000"])
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match="is not a colour"):
        parse_color(text)
