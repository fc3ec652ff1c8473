"""Exports, read back a pixel at a time as the consoles' documentation describes, and on an emulator.

The sources are anomie's register document (SNES), GBATEK (GBA), Pan Docs (GBC) and genvdp.txt (Mega Drive).
"""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import vividq
from tests import reference
from tests.tile_art import LIMITS, shown

LAKE = np.array(Image.open(reference.ROOT / "data" / "samples" / "lake.jpg").resize((160, 144)))
LAKE[:8, 8:16], LAKE[:8, 16:24], LAKE[:8, 24:32] = (np.flip(LAKE[-8:, :8], axes) for axes in (0, 1, (0, 1)))
# Each bit's meaning, from the highest. A GBC's place is its attributes and then its byte of the map.
PLACES = {
    "snes": "vh.pppnnnnnnnnnn",
    "gba": "ppppvhnnnnnnnnnn",
    "gbc": ".vh.npppnnnnnnnn",
    "megadrive": ".ppvhnnnnnnnnnnn",
}
COLORS = dict.fromkeys(["snes", "gba", "gbc"], ".bbbbbgggggrrrrr") | {"megadrive": "....bbb.ggg.rrr."}


def fields(word, layout, letters):
    bits = list(zip(f"{word:016b}", layout, strict=True))
    assert all(bit == "0" for bit, letter in bits if letter == ".")
    return [int("".join(bit for bit, letter in bits if letter == wanted), 2) for wanted in letters]


def entry_at(target, data, number, x, y):
    if target == "gbc":
        return sum((data[16 * number + 2 * y + plane] >> 7 - x & 1) << plane for plane in range(2))
    if target == "snes":
        return sum(
            (data[32 * number + 2 * y + at] >> 7 - x & 1) << plane for plane, at in enumerate((0, 1, 16, 17))
        )
    byte = data[32 * number + 4 * y + x // 2]
    return byte >> 4 if (x % 2 == 0) == (target == "megadrive") else byte & 15


def screen(target, folder, shape):
    files, (_, size, bits) = {path.stem: path.read_bytes() for path in folder.iterdir()}, LIMITS[target]
    word = ">u2" if target == "megadrive" else "<u2"
    colors = shown(
        [fields(each, COLORS[target], "rgb") for each in np.frombuffer(files["palettes"], word)], bits
    )
    if target == "gbc":
        places = [high << 8 | low for high, low in zip(files["attributes"], files["map"], strict=True)]
    else:
        places = np.frombuffer(files["map"], word).tolist()
    places, image = (
        [fields(place, PLACES[target], "nphv") for place in places],
        np.zeros((*shape, 3), np.uint8),
    )
    assert len(places) * 64 == image[..., 0].size
    assert len(files["tiles"]) == (1 + max(number for number, *_ in places)) * (16 if target == "gbc" else 32)
    for y, x in np.ndindex(shape):
        number, palette, across, down = places[y // 8 * (shape[1] // 8) + x // 8]
        entry = entry_at(target, files["tiles"], number, x % 8 ^ 7 * across, y % 8 ^ 7 * down)
        image[y, x] = colors[palette * size + entry if entry or target == "gbc" else 0]
    return image


@pytest.mark.parametrize("target", LIMITS)
@pytest.mark.parametrize("options", [{}, {"colors": 3, "palettes": 2, "max_tiles": 50, "scale": 2}])
def test_the_console_shows_the_result(target, options, tmp_path):
    result, scale = vividq.tiles(LAKE, target=target, effort="fast", **options), options.get("scale", 1)
    result.export(tmp_path / "new")
    assert_array_equal(screen(target, tmp_path / "new", LAKE.shape[:2]), result.image[::scale, ::scale])


def test_transparent_pixels_show_the_backdrop(tmp_path):
    sprite = np.dstack([LAKE, np.tri(144, 160, dtype=np.uint8) * 255])[:32, :32]
    (result := vividq.tiles(sprite, target="gba", backdrop="#f0f", effort="fast")).export(tmp_path)
    wanted = np.where(sprite[..., 3:], result.image[..., :3], (255, 0, 255))
    assert_array_equal(screen("gba", tmp_path, (32, 32)), wanted)


def test_an_export_needs_a_target(tmp_path):
    with pytest.raises(ValueError, match="target must be"):
        vividq.tiles(LAKE[:8], effort="fast").export(tmp_path / "new")
    assert not list(tmp_path.iterdir())


def game_boy_rom(files):
    """Return a cartridge that writes each byte to its address in turn, and then waits."""
    writes = [(0xFF40, 0), (0xFF68, 0x80), *((0xFF69, byte) for byte in files["palettes.bin"])]
    for bank, name in enumerate(("map.bin", "attributes.bin")):
        writes += [(0xFF4F, bank), *enumerate(files["tiles.bin"][4096 * bank :][:4096], 0x8000)]
        writes += [(0x9800 + n // 20 * 32 + n % 20, byte) for n, byte in enumerate(files[name])]
    table = b"".join(
        address.to_bytes(2, "little") + bytes([byte]) for address, byte in [*writes, (0xFF40, 0x91)]
    )
    rom = bytearray(0x8000)
    rom[0x100:0x103], rom[0x143] = bytes.fromhex("c3 50 01"), 0xC0
    rom[0x14D] = -sum(rom[0x134:0x14D]) - 25 & 255
    # ld hl,$200 / loop: load e and d from [hl+] / wait if d is 0 / load [de] from [hl+] / jr loop
    rom[0x150:0x15E] = bytes.fromhex("21 00 02 2a 5f 2a 57 b7 28 fe 2a 12 18 f5")
    rom[0x200 : 0x200 + len(table)] = table
    return rom


def test_an_emulator_shows_a_game_boy_color_export(tmp_path):
    pyboy = pytest.importorskip("pyboy")
    result = vividq.tiles(LAKE, target="gbc", dither="floyd-steinberg", max_tiles=300, effort="fast")
    assert result.tile_count > 256
    (tmp_path / "lake.gbc").write_bytes(game_boy_rom(result.files()))
    emulator = pyboy.PyBoy(str(tmp_path / "lake.gbc"), window="null", cgb=True, sound_emulated=False)
    emulator.tick(200)
    assert_array_equal(emulator.screen.ndarray[..., :3] >> 3, result.image >> 3)
    emulator.stop(save=False)
