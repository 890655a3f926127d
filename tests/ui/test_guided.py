import pytest
from PIL import Image

from fovtui.engines.weights.library import is_installed
from fovtui.formats.animation import save_gif
from fovtui.options import ModelOptions
from fovtui.protocols.transcript import verdict
from fovtui.search.episode import Episode, Step, look
from fovtui.searchers.identity import Identity
from fovtui.stimuli.sets import load_set
from fovtui.study.read import read_records
from fovtui.study.records import Record
from fovtui.ui.screens.home import HomeScreen
from fovtui.ui.screens.replay import ReplayScreen
from tests.ui.driving import running, until, words


def glow(image):
    """How many pixels have the map's magenta."""
    small = image.convert("RGB").resize((84, 52))
    pixels = (small.getpixel((x, y)) for x in range(84) for y in range(52))
    return sum(min(red, blue) - green > 50 for red, green, blue in pixels)


@pytest.mark.skipif(not is_installed("smolvlm-500m"), reason="needs `fovtui models pull smolvlm-500m`")
async def test_from_the_home_screen_real_weights_find_the_first_target(study, tmp_path):
    async with running(study, HomeScreen, condition_chosen=False, options=ModelOptions(threads=1)) as pilot:
        await pilot.press("m")
        await until(pilot, "Choose a model")
        await pilot.press("enter")
        await until(pilot, "FOUND at fixation", timeout=280)
        assert "smolvlm-500m-guided · geisler-perry" in words(pilot.app)
        assert "reads " in words(pilot.app) and "┃" in words(pilot.app)
        picture = pilot.app.screen.query_one("#main")
        with_map = glow(picture.content.source())
        await pilot.press("h")
        await until(pilot, lambda: glow(picture.content.source()) < with_map)
    [record] = read_records(study)
    assert record.right and len(record.episode.fixations) > 1
    save_gif(study, record, tmp_path / "found.gif")
    with Image.open(tmp_path / "found.gif") as gif:
        gif.seek(gif.n_frames - 2)
        last_glimpse = glow(gif)
        gif.seek(gif.n_frames - 1)
        assert last_glimpse > glow(gif)


async def test_a_prompted_model_that_repeats_one_look_is_called_stuck(study):
    episode = Episode()
    for _ in range(3):
        episode = episode.apply(Step(look(0, 0)))
    record = Record(Identity("m", "model"), "sharp", load_set("objects").trials[0], "0", episode.end("cap", ""), id=1)
    assert verdict(record).startswith("Stuck on one LOOK")
    async with running(study, lambda: ReplayScreen(record)) as pilot:
        await until(pilot, "stuck: it repeats one LOOK")
