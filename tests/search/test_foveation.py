import json
import random

import numpy as np
import pytest
from PIL import Image

import fovtui
from fovtui.search.conditions import PAPER_CONDITIONS
from fovtui.search.foveation import Glimpse, Scene, blur_level
from fovtui.search.frame import Point
from tests.support.data import DATA
from tests.support.literal import literal_glimpse


@pytest.fixture(scope="module")
def scene():
    """Full contrast at every scale, so that neighbouring layers differ as much as they can."""
    noise = np.random.default_rng(0)
    bands = [
        noise.integers(0, 2, (210 // size + 1, 1680 // size + 1, 3), np.uint8)
        .repeat(size, 0)
        .repeat(size, 1)[:210, :1680]
        for size in (1, 4, 16, 64, 256)
    ]
    return Scene(Image.fromarray(np.vstack(bands) * 255))


@pytest.fixture(scope="module")
def layers():
    return {}


@pytest.mark.parametrize("condition", [*PAPER_CONDITIONS, "gist-2.5", "gist-5000", "crop-0.1", "crop-7.3", "crop-60"])
def test_every_pixel_is_within_two_grey_levels_of_the_definition(scene, layers, condition):
    stream = random.Random(condition)
    corner = stream.choice([(0, 0), (1, 1), (0, 1), (1, 0)])
    for x, y in (stream.random(), stream.random()), corner:
        fast = np.asarray(scene.render(condition, Point.from_fractions(x, y)), dtype=int)
        assert np.abs(fast - np.asarray(literal_glimpse(scene.frame, condition, x, y, layers))).max() <= 2


@pytest.mark.parametrize("size", [(1024, 640), (64, 40), (1680, 1050)])
def test_a_model_is_given_the_lanczos_scaled_glimpse(scene, size):
    glimpse = Glimpse(scene, "geisler-perry", Point(300, 200))
    expected = glimpse.image().resize(size, Image.Resampling.LANCZOS)
    assert np.abs(np.asarray(glimpse.image(size[0]), dtype=int) - np.asarray(expected)).max() <= 2


def test_levels_match_an_independent_implementation():
    expected = json.loads((DATA / "expected.json").read_text())["blur_level_before_clipping"]
    for factor in 1, 16, 128:
        assert blur_level(expected["radius_px"], factor) == pytest.approx(expected[f"k={factor}"], abs=1e-4)


def test_the_command_saves_what_the_api_renders(quick_cli, tmp_path):
    Image.effect_mandelbrot((300, 400), (-2, -1, 1, 1), 50).save(tmp_path / "in.png")
    quick_cli("glimpse", "in.png", "--at", "0.45,0.7", "--condition", "CROP", "-o", "out.png")
    saved = Image.open(tmp_path / "out.png")
    assert saved.tobytes() == fovtui.glimpse(tmp_path / "in.png", (0.45, 0.7), "crop").tobytes()
    assert (saved.size, saved.getpixel((0, 0))) == ((1680, 1050), (128, 128, 128))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--at", "840,525", "-o", "out.png"], "from 0 to 1"),
        (["--at", "nan,0", "-o", "out.png"], "from 0 to 1"),
        (["--at", "middle", "-o", "out.png"], "two fractions"),
        (["--condition", "gist-0.5", "-o", "out.png"], "not a condition"),
        (["-o", "in.png"], "the picture itself"),
    ],
)
def test_bad_input_is_named(quick_cli, tmp_path, arguments, cause):
    Image.new("RGB", (40, 30)).save(tmp_path / "in.png")
    assert cause in quick_cli("glimpse", "in.png", *arguments, code=2).err
    assert not (tmp_path / "out.png").exists()
