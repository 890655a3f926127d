import asyncio

import numpy as np
import pytest
from PIL import Image
from textual.geometry import Offset, Region

from fovtui.protocols.pilot.design import fix_design, stored_design
from fovtui.protocols.pilot.session import TIME_UP, join
from fovtui.search.frame import CENTER, HEIGHT, WIDTH, Box, Point
from fovtui.search.marks import outline, scanpath
from fovtui.stimuli.sets import SceneSet, load_set, practice_trials
from fovtui.study.participants import list_participants, note_sighting
from fovtui.study.read import read_records
from fovtui.ui.graphics.picture import clock
from fovtui.ui.graphics.raster import Layers, Raster
from fovtui.ui.graphics.terminal import Terminal
from fovtui.ui.screens.duel import DuelScreen
from fovtui.ui.screens.home import HomeScreen
from fovtui.ui.screens.models import ModelsScreen
from fovtui.ui.screens.play import PlayScreen
from fovtui.ui.widgets.aiming import Aim, aim_marks, gaze_mark
from tests.ui.driving import glimpse_drawn, pass_instructions, running, start_trial, until, words

CONSENT = "[b]Agree?\x1b[2J" + "\nA clause." * 30


def practised(study, conditions=("crop",), **options):
    design = fix_design(study, dict(conditions=conditions, **options), "half-cells")
    for record in join(study, design, "P1")[:4]:
        note_sighting(study, "P1", record.trial.picture)
    return lambda: PlayScreen(design, "P1")


async def test_a_whole_session_from_consent_to_thanks(study):
    design = fix_design(study, {"trials": 2, "conditions": ["crop"], "consent": CONSENT}, "half-cells")
    async with running(study, lambda: PlayScreen(design, "P1"), size=(80, 24)) as pilot:
        await until(pilot, "[b]Agree?�[2J")
        await until(pilot, "space read on")
        await pilot.press("y", "space")
        await until(pilot, "y I agree")
        await pilot.press("y")
        await until(pilot, "c continue")
        assert not list_participants(study)
        await pilot.press("c")
        await until(pilot, "enter go on")
        await pilot.press("e", "z")
        await until(pilot, "You aim at the ring")
        await pilot.press("enter")
        for number in range(6):
            await start_trial(pilot)
            during = words(pilot.app)
            await pilot.press("n", "enter")
            if number < 4:
                await until(pilot, "c continue")
                assert any(text in words(pilot.app) for text in ("✓ Right. There is no", "✗ Not right. The"))
                await pilot.press("c")
            else:
                assert not any(word in during for word in ("present", "absent", ".png", "Right", "Wrong"))
        await until(pilot, "Thank you")
    assert [record.role for record in read_records(study)] == ["practice"] * 4 + ["measured"] * 2
    assert [(each.finished, each.right) for each in list_participants(study)] == [(2, 1)]


async def test_aiming_adds_no_fixation_and_every_look_is_timed(study):
    async with running(study, practised(study, trials=2)) as pilot:
        await until(pilot, "c continue")
        await pilot.press("c")
        await start_trial(pilot)
        search = pilot.app.screen.search
        shown = search.scene.raster
        await pilot.press("e", "x", "backspace", "s", "s", "l", "down")
        assert (search.episode.fixations, search.scene.raster) == ((CENTER,), shown)
        await pilot.press("space")
        await glimpse_drawn(pilot)
        corner = search.scene.raster.region.offset
        await pilot.click(offset=corner)
        await until(pilot, lambda: len(search.episode.fixations) == 3 and search.drawn_at)
        await pilot.click(offset=corner + Offset(9, 9), button=3)
        await pilot.press("left_shift", "q", "f", "left_shift", "enter")
        await until(pilot, "trial 2/2")
    [record] = read_records(study)
    episode = record.episode
    assert episode.fixations[1] == pytest.approx((1430, 205))
    assert max(episode.fixations[2]) < 30
    assert episode.found == (280, 175)
    assert [step.detail["input"] for step in episode.steps] == ["keyboard", "mouse", "keyboard"]
    assert [key for key, _ in episode.steps[2].detail["keys"]] == ["q", "f"]
    first = episode.steps[0].detail
    assert first["first_key_ms"] > 0 < first["aiming_ms"]
    assert first["first_key_ms"] + first["aiming_ms"] == pytest.approx(record.durations_ms[0], abs=0.2)
    assert record.response_ms == pytest.approx(sum(record.durations_ms))
    assert record.provenance.items() >= {"renderer": "half-cells", "color_depth": 24, "window": [120, 40]}.items()
    assert record.provenance["scene_cells"] == list(shown.region.size)


async def test_held_keys_never_answer_or_spill(study):
    async with running(study, practised(study, trials=4)) as pilot:
        await until(pilot, "c continue")
        await pilot.press(*"ccc")
        await start_trial(pilot)
        search = pilot.app.screen.search
        await pilot.press(*["space"] * 3, *["enter"] * 3, *"fff", *"nnn", "h", "w", *["space"] * 4)
        await glimpse_drawn(pilot)
        assert (search.episode.outcome, len(search.episode.fixations)) == (None, 2)
        await pilot.press("n", *["enter"] * 5)
        await until(pilot, "trial 2/4")
        await pilot.press("enter", "enter", "n", "f")
        assert "space start" in words(pilot.app)
        assert [record.episode.outcome for record in read_records(study)] == ["absent"]


async def test_the_clock_stops_behind_help_and_the_last_look_does_not_spill(study, monkeypatch):
    monkeypatch.setattr("fovtui.search.episode.MAX_FIXATIONS", 2)
    async with running(study, practised(study, trials=2)) as pilot:
        await until(pilot, "c continue")
        await pilot.press("c")
        await start_trial(pilot)
        search = pilot.app.screen.search
        drawn_at = search.drawn_at
        await pilot.press("question_mark")
        await asyncio.sleep(0.1)
        await pilot.press("escape", "q", "space")
        await until(pilot, "A trial ends after")
        await pilot.press("space", "space")
        assert "enter continue" in words(pilot.app)
        elapsed = clock() - drawn_at
    [step] = next(iter(read_records(study))).episode.steps
    assert 0.1 <= step.detail["hidden_ms"] / 1000 <= elapsed - step.seconds


async def test_a_small_window_hides_the_trial_and_leaving_loses_only_it(study):
    start = practised(study, trials=2, scene_width="any")
    async with running(study, start) as pilot:
        await until(pilot, "c continue")
        await pilot.press("c")
        await start_trial(pilot)
        await pilot.resize_terminal(20, 5)
        await until(pilot, "Enlarge the window to 80x24")
        await pilot.press("n", "enter")
        await pilot.resize_terminal(100, 30)
        await until(pilot, "space look")
        await pilot.press("escape")
        await until(pilot, "will be lost")
        await pilot.press("y")
    async with running(study, start) as pilot:
        await until(pilot, "c continue")
        assert "Welcome back, P1: 1 trial to go" in words(pilot.app)
        await pilot.press("c")
        await until(pilot, "trial 2/2")
    assert [record.episode.outcome for record in read_records(study)] == ["interrupted"]


async def test_a_glimpse_made_while_aiming_is_shown_only_at_the_look(study):
    async with running(study, practised(study, trials=2)) as pilot:
        await until(pilot, "c continue")
        await pilot.press("c")
        await start_trial(pilot)
        search = pilot.app.screen.search
        shown = search.scene.raster
        await pilot.press("c", "backspace", "q")
        _, made = await search._ahead[1]
        assert search.scene.raster is shown
        before = clock()
        await pilot.press("space")
        await glimpse_drawn(pilot)
        assert search.scene.raster is made[search.scene] and search.drawn_at > before
        image, grey = search.scene.raster.image, (128, 128, 128)
        assert image.getpixel((image.width // 6, image.height // 6)) != grey
        assert image.getpixel((image.width * 5 // 6, image.height * 5 // 6)) == grey


async def test_a_trial_ends_at_the_time_limit_unless_its_answer_awaits_confirming(study):
    async with running(study, practised(study, trials=4, time_limit=60, instructions="[b]Find the odd one.")) as pilot:
        await until(pilot, "c continue")
        assert "[b]Find the odd one.\n\nYou have 60 s" in words(pilot.app) and "half of the time" not in words(
            pilot.app
        )
        await pilot.press("c")
        search = pilot.app.screen.search
        for keys, last in (["q", "space"], None), (["n"], "enter"), (["n"], "f"):
            await start_trial(pilot)
            await pilot.press(*keys)
            await glimpse_drawn(pilot)
            search.drawn_at -= search._time_left(clock()) - 0.05
            search.restart_clock()
            await until(pilot, lambda: not search.scene.content)
            await pilot.press(*[last] if last else [])
            if last != "enter":
                await until(pilot, "Time is up.\nenter continue")
                await pilot.press("enter")
    ended = [(each.episode.outcome, each.episode.reason, each.number) for each in read_records(study)]
    assert ended == [("cap", TIME_UP, 1), ("absent", None, 2), ("cap", TIME_UP, 3)]
    first = next(iter(read_records(study)))
    assert (sum(first.durations_ms), first.response_ms) == (pytest.approx(60_000), None)


async def test_blocks_are_parted_by_a_break(study):
    start = practised(study, trials=4, order="blocked", conditions=["crop", "sharp"])
    async with running(study, start, size=(80, 24)) as pilot:
        for page in "Welcome back", "2 done, 2 trials to go.\n\nThe next scenes will look different.":
            await until(pilot, page)
            await until(pilot, "c continue")
            await pilot.press("c")
            for _ in range(2):
                await start_trial(pilot)
                await pilot.press("n", "enter")
        await until(pilot, "Thank you")
    assert [record.condition for record in read_records(study)] == ["crop", "crop", "sharp", "sharp"]


async def test_the_first_participant_is_not_asked_for_a_larger_window_than_their_own(study):
    design = fix_design(study, {"trials": 2, "practice": 0, "conditions": ["crop"]}, "half-cells")
    async with running(study, lambda: PlayScreen(design, "P1"), size=(130, 40)) as pilot:
        await pass_instructions(pilot)
        await start_trial(pilot)
    assert [record.provenance["scene_cells"] for record in read_records(study)] == [[96, 30]]


async def test_everyone_sees_the_scene_at_the_first_participants_size(study):
    sizes = set()
    for name, window in ("P1", (160, 48)), ("P2", (200, 70)), ("P3", (80, 24)):
        design = fix_design(study, {"trials": 2, "practice": 0, "conditions": ["crop"]}, "half-cells")
        async with running(study, lambda: PlayScreen(design, name), size=window) as pilot:  # noqa: B023
            if name == "P3":
                await until(pilot, "Enlarge the window to 156x40")
                await pilot.resize_terminal(156, 40)
            await pass_instructions(pilot)
            await start_trial(pilot)
            sizes.add(tuple(view.raster.region.size for view in pilot.app.screen.search.query("PictureView")))
    assert len(sizes) == 1
    assert [record.provenance["scene_cells"] for record in read_records(study)] == [[118, 37]] * 3


@pytest.mark.parametrize("terminal", [Terminal("half-cells"), Terminal("kitty")])
@pytest.mark.parametrize("columns", [50, 120])
def test_no_mark_hides_a_small_target(terminal, columns):
    def seen(marks):
        """How much redder than the scene the target's place is drawn."""
        rasters = [Raster(Layers(each.copy, marks), Region(0, 0, columns, 60), terminal) for each in (scene, empty)]
        assert rasters[0]._inside(box.center, rasters[0].region.size) not in rasters[0]._letters
        return np.abs(np.asarray(rasters[0].image, int) - np.asarray(rasters[1].image)).sum()

    box, empty = Box(820, 500, 40, 40), Image.new("RGB", (WIDTH, HEIGHT), "grey")
    (scene := empty.copy()).paste("red", (820, 500, 860, 540))
    unmarked, half_cells = seen([]), terminal.display == "half-cells"
    for point in box.center, Point(box.center.x - 60, box.center.y):
        assert seen([gaze_mark(point), *aim_marks(Aim(point).narrow(4).narrow(4), half_cells)]) > 0.4 * unmarked
        assert seen([*scanpath([Point(0, 0), point], point), outline(box)]) > 0.4 * unmarked


@pytest.mark.parametrize("begun", [False, True])
async def test_watching_first_leaves_a_pilots_own_scenes_alone(study, begun):
    own = SceneSet("own", "own", practice_trials(8))
    design = fix_design(study, {"scenes": own}, "half-cells")
    if begun:
        join(study, design, "P0")
    async with running(study, HomeScreen, model="random", condition="crop") as pilot:
        await pilot.press("w")
        await until(pilot, "space next")
        await pilot.press("escape", "p")
        await until(pilot, "8 trials from own")
        await pilot.press("1", "enter")
        await until(pilot, "c continue")
    assert stored_design(study).present == design.present


async def test_home_offers_play_with_only_an_id(study):
    async with running(study, HomeScreen) as pilot:
        await pilot.press("p")
        await until(pilot, "48 trials from objects")
        await pilot.press(*"P7", "enter")
        await pass_instructions(pilot)
        await until(pilot, "space start")
    assert [each.id for each in list_participants(study)] == ["P7"]


async def test_a_duel_cannot_give_away_the_rest_of_a_pilot(study):
    practised(study, trials=2)
    duel = lambda: ModelsScreen(DuelScreen, ask=False)  # noqa: E731
    async with running(study, duel, model="random", participant="P1") as pilot:
        await until(pilot, "Finish the pilot first")


async def test_a_duel_skips_seen_pictures_and_is_its_own_group(study):
    trials = load_set("objects").trials
    note_sighting(study, "you", trials[0].picture)
    async with running(study, lambda: ModelsScreen(DuelScreen, ask=False), model="random", condition="crop") as pilot:
        await pass_instructions(pilot)
        await start_trial(pilot)
        await pilot.press(*"fn"[not trials[1].present], "enter")
        await until(pilot, "c next trial")
        assert "ScanMatch 0." in words(pilot.app)
        assert f"right: {int(not trials[1].present)} – " in words(pilot.app)
    stored = {(record.searcher.kind, record.role, record.trial) for record in read_records(study)}
    assert stored == {("duel", "measured", trials[1]), ("program", "measured", trials[1])}
