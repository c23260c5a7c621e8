from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

import nwaas
from benchmarks.case import committed
from nwaas.evidence.decoder import MOST_PIXELS
from nwaas.pictures.image import read_mark
from nwaas.pictures.text import draw_mark


def logo(size=(300, 200)):
    image = Image.new("RGB", size, "white")
    ImageDraw.Draw(image).rectangle((size[0] // 10, size[1] // 10, size[0] // 2, size[1] // 2), "#505050")
    return image


def transparent():
    image = Image.new("RGBA", (300, 200), "#50505000")
    image.putalpha(logo().convert("L").point(lambda value: 255 * (value < 255)))
    return image


def sideways(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    logo().transpose(Image.Transpose.ROTATE_90).save(path, "JPEG", exif=exif, quality=95)


SAVES = {
    "RGBA": lambda path: transparent().save(path, "PNG"),
    "palette": lambda path: logo().quantize().save(path, "GIF"),
    "grey": lambda path: logo().convert("L").save(path, "PNG"),
    "16-bit": lambda path: Image.fromarray(np.asarray(logo().convert("L"), np.uint16) * 257).save(path, "PNG"),
    "CMYK": lambda path: logo().convert("CMYK").save(path, "JPEG", quality=95),
    "EXIF": sideways,
    "8,000 wide": lambda path: logo((8001, 5334)).convert("L").save(path, "JPEG"),
}


@pytest.mark.parametrize("name", SAVES)
def test_a_picture_is_what_a_viewer_shows(name):
    logo().save("clean.png")
    SAVES[name]("mark")
    found, clean = (read_mark(Path(path), MOST_PIXELS).astype(int) for path in ("mark", "clean.png"))
    assert np.abs(found - clean).mean() < 1.5


def test_a_white_logo_on_nothing_is_not_lost():
    image = Image.new("RGBA", (300, 200), "white")
    image.putalpha(transparent().getchannel("A"))
    image.save("mark.png")
    assert read_mark(Path("mark.png"), MOST_PIXELS).std() > 50


def test_unusable_pictures():
    Image.new("RGB", (50, 50), "grey").save("grey.png")
    Image.new("1", (12000, 12000)).save("huge.png")
    Path("vector.svg").write_text("<svg/>")
    for name, message in {"grey.png": "flat grey", "huge.png": "Scale it down", "vector.svg": "as PNG"}.items():
        with pytest.raises(nwaas.InputError, match=message):
            read_mark(Path(name), MOST_PIXELS)


@pytest.mark.parametrize(
    "pair",
    [
        ("版权所有", "株式会社"),
        ("Права", "Слово"),
        ("حقوق", "شركة"),
        ("कंपनी", "भारती"),
        ("© é", "® ñ"),
        ("한국", "회사"),
    ],
)
def test_text_in_any_script_is_drawn_as_letters_and_not_as_boxes(pair):
    first, second = (draw_mark(f"A {text}", MOST_PIXELS) for text in pair)
    assert first.std() > 50
    assert not np.array_equal(first, second)


@pytest.mark.parametrize(
    ("text", "message"), [(" ", "0 characters"), ("x" * 81, "81 characters"), ("\ue123", "No font")]
)
def test_unusable_texts(text, message):
    with pytest.raises(nwaas.InputError, match=message):
        draw_mark(text, MOST_PIXELS)


def speck():
    image = Image.new("L", (64, 64), "white")
    image.paste(0, (30, 30, 34, 34))
    return image


@pytest.mark.parametrize("image", [logo(), Image.new("RGB", (8, 8), "pink"), speck(), Image.effect_noise((99, 9), 60)])
def test_any_picture_comes_back(story, image):
    image.save("mark.png")
    with committed(story.model, mark="mark.png") as case:
        assert case.audit(story.model).ncc >= 0.99
