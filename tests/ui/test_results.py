import json
import threading
from collections import namedtuple

import numpy as np
import pytest
from PIL import ImageColor

from fovtui.searchers.identity import Identity
from fovtui.stimuli.sets import SceneSet
from fovtui.study.write import add_records
from fovtui.ui.app import FovtuiApp
from fovtui.ui.graphics.terminal import Terminal
from fovtui.ui.screens.episodes import EpisodesScreen
from fovtui.ui.screens.results import screen as results
from fovtui.ui.screens.results.groups import groups_plot
from fovtui.ui.screens.results.screen import ResultsScreen
from tests.analysis.making import PILOT, TRACKED, experiment, record, trial, wandering
from tests.support.snapshots import screen_text
from tests.ui.driving import answer, until

MODEL = Identity("[/b]model", "model")
SMALL, LARGE = (80, 24), (160, 48)
TRIALS = [trial(n, n % 2 == 0) for n in range(24)]


def opened(study, size=SMALL, renderer="half-cells"):
    return FovtuiApp(study, lambda: ResultsScreen(), terminal=Terminal(renderer, cell=(6, 12))).run_test(size=size)


@pytest.fixture
def models(study):
    for condition, directness in {"gist-8": 0.95, "gist-32": 0.1}.items():
        add_records(study, wandering(MODEL, TRIALS, 3, condition, directness))
    return study


@pytest.fixture
def both(models):
    add_records(models, wandering(TRACKED, TRIALS, directness=0.3))
    return models


@pytest.fixture
def set_sizes(study):
    add_records(study, experiment(PILOT))
    return study


async def shows(pilot, text):
    await until(pilot, lambda: text in (shown := screen_text(pilot.app)) and "measuring…" not in shown)
    return screen_text(pilot.app)


async def figure(pilot, title):
    await shows(pilot, f"─ {title}")
    canvas = pilot.app.screen.view.figure.canvas
    await until(pilot, lambda: canvas.raster and canvas.raster.region == canvas.content_region)
    return canvas.content.source()


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "160x48"])
async def test_each_view_in_text(both, size, snap):
    async with opened(both, size) as pilot:
        await shows(pilot, "[/b]model")
        await snap(pilot, "results-answer")
        for view in "groups", "tables":
            await pilot.press("tab")
            await snap(pilot, f"results-{view}")


async def test_each_view_with_graphics(both, snap):
    async with opened(both, LARGE, "sixel") as pilot:
        await figure(pilot, "Deciding, finding and gaze")
        await snap(pilot, "results-answer-drawn")
        await pilot.press("2", "down", "down", "o")
        pixels = np.asarray(await figure(pilot, "The picked groups"))
        assert [group.condition for group in pilot.app.screen.view.colors_picked] == ["eye-tracker", "gist-32"]
        for color, drawn in {"#56B4E9": True, "#E69F00": False}.items():  # a second group's, and a third's
            assert (pixels == ImageColor.getrgb(color)).all(axis=2).any() == drawn
        await snap(pilot, "results-groups-drawn")
        await pilot.press("left")
        pixels = np.asarray(await figure(pilot, "Gaze distributions"))
        assert (pixels == ImageColor.getrgb("#56B4E9")).all(axis=2).any()
        await pilot.press("3")
        await shows(pilot, "Target-fixation curves")
        await pilot.press("down", "down")
        await figure(pilot, "Target-fixation curves")
        await snap(pilot, "results-figures")


async def test_models_alone_open_with_their_contrast(models, snap):
    async with opened(models) as pilot:
        text = await shows(pilot, "Under gist-32, compared with gist-8")
        assert "people" not in text
        assert "field" not in text
        await snap(pilot, "results-models")


async def test_a_set_size_pilot_opens_with_its_slopes_and_takes_a_factor(set_sizes, snap):
    async with opened(set_sizes) as pilot:
        assert "reference" not in await shows(pilot, "each further item")
        await snap(pilot, "results-slopes")
        await pilot.press("b", "enter")
        assert "by set_size" in await shows(pilot, "set_size 12 − 3")
        await pilot.press("b", "enter")
        assert "by set_size" not in await shows(pilot, "─ Slopes")


async def test_an_empty_study_says_what_to_do_and_takes_new_episodes(study):
    async with opened(study) as pilot:
        await pilot.press("enter", "tab", "2", "space", "r", "e", "a")
        await shows(pilot, "no finished episodes")
        add_records(study, wandering(TRACKED, TRIALS))
        await pilot.press("u")
        await shows(pilot, "72 episodes in 1 group")


async def test_picked_groups_stay_picked_and_lead_to_their_episodes(both):
    async with opened(both) as pilot:
        await shows(pilot, "[/b]model")
        await pilot.press("2", "down", "space", "down", "g")
        plot = (await shows(pilot, "gated")).partition("The picked groups")[2]
        assert "gist-32" in plot
        assert "gist-8" not in plot
        await pilot.press("enter")
        episodes = pilot.app.screen
        assert isinstance(episodes, EpisodesScreen)
        await until(pilot, lambda: episodes.records)
        assert {(each.searcher.name, each.condition) for each in episodes.records} == {(MODEL.name, "gist-32")}


async def test_the_long_tables_and_the_fields_are_a_key_away(both):
    async with opened(both, LARGE) as pilot:
        await shows(pilot, "[/b]model")
        await pilot.press("a")
        text = await shows(pilot, "Cliff's δ, with its 95% interval")
        row = pilot.app.screen.report.rows["groups"][2]
        assert "[{:+.2f}, {:+.2f}]".format(*row["delta_entropy_bits_ci"]) in text
        await pilot.press("m")
        text = await shows(pilot, "Scanpath similarity")
        assert f"{pilot.app.screen.report.field[-1]['sequence_score_cut']:.3f}" in text


async def test_a_delta_without_an_interval_has_no_star(study):
    add_records(study, [*wandering(TRACKED, TRIALS[:1], directness=0.01), *wandering(MODEL, TRIALS[:1], directness=1)])
    async with opened(study, LARGE) as pilot:
        await shows(pilot, "too early")
        await pilot.press("a")
        text = await shows(pilot, "Gaze against the reference")
        assert "-1.00" in text
        assert "-1.00*" not in text


async def test_what_is_saved_has_the_chosen_settings(both, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with opened(both) as pilot:
        await shows(pilot, "[/b]model")
        await pilot.press("r", "end", "enter", "g", "f")
        await shows(pilot, "reference: none · gated · FOUND counts always")
        for steps, name in (1, "out.json"), (4, "tables"):
            await pilot.press("e", *["down"] * steps, "enter")
            await answer(pilot, name)
            await shows(pilot, "Saved")
            await pilot.press("escape")
    settings = json.loads((tmp_path / "out.json").read_bytes())["settings"]
    assert (settings["reference"], settings["gate"], settings["found_fixation"]) == ("none", True, "always")
    assert "gist-32" in (tmp_path / "tables" / "groups.csv").read_text(encoding="utf-8")


async def test_a_refused_factor_leaves_the_report_as_it_was(study):
    add_records(study, [record(PILOT, trial(n, factors={"name": f"scene {n}"})) for n in range(40)])
    async with opened(study) as pilot:
        await shows(pilot, "40 episodes")
        await pilot.press("b", "enter")
        await shows(pilot, "name has 40 levels")
        await pilot.press("escape")
        text = await shows(pilot, "e save")
        assert "by name" not in text


async def test_keys_work_while_it_measures(both, monkeypatch):
    go, measure = threading.Event(), results.build_report
    monkeypatch.setattr(results, "build_report", lambda *given, **options: go.wait(20) and measure(*given, **options))
    async with opened(both) as pilot:
        screen = pilot.app.screen
        await until(pilot, "Measuring…")
        await pilot.press("question_mark")
        assert pilot.app.screen is not screen
        assert screen.report is None
        go.set()
        await pilot.press("escape")
        await shows(pilot, "[/b]model")


async def test_only_the_chosen_scenes_are_measured_until_all_are_asked_for(both):
    app = FovtuiApp(both, lambda: ResultsScreen())
    app.state.scenes = SceneSet("mine", "mine.csv", (trial(0), trial(1, False)))
    async with app.run_test() as pilot:
        assert "mine" in await shows(pilot, "18 episodes")
        await pilot.press("s")
        await shows(pilot, "216 episodes")


def test_a_text_plot_puts_estimates_and_intervals_on_its_scale():
    Named = namedtuple("Named", "searcher condition")
    rows = {Named("a", "b"): {"tfp_1": 0.5, "tfp_1_ci": (0.3, 1)}, Named("c", "d"): {"tfp_1": 0, "tfp_1_ci": None}}
    assert [line.plain for line in groups_plot(rows, dict.fromkeys(rows, "red"), ["tfp_1"], 24)][1:4] == [
        "a · b   0.50 ···──●─────",
        "c · d   0.00 ●··········",
        "             0         1",
    ]
