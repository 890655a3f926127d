import os
import signal
import time
from itertools import pairwise

import pytest
from PIL import Image

from fovtui.engines.base import Event
from fovtui.errors import Cancelled, FovtuiError
from fovtui.options import ModelOptions
from fovtui.protocols.attempt import SearcherAttempt
from fovtui.protocols.transcript import verdict
from fovtui.search.episode import Step, absent
from fovtui.searchers.baselines.blind import RandomSearcher
from fovtui.stimuli.sets import load_set
from fovtui.study.read import read_records
from fovtui.ui.screens import watch
from fovtui.ui.screens.home import HomeScreen
from fovtui.ui.screens.models import ModelsScreen
from tests.ui.driving import running, start_trial, until, words


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    monkeypatch.setattr(watch, "_LEAST_SECONDS", 0)


def paused():
    return ModelsScreen(lambda: watch.WatchScreen(running=False), ask=False)


async def test_a_watched_episode_is_the_one_that_run_makes(study, cli):
    async with running(study, paused, model="random", condition="crop") as pilot:
        await until(pilot, "paused")
        await pilot.press("space")
        await until(pilot, "fixation 1")
        assert study.query("SELECT outcome, count(*) FROM episodes JOIN steps ON episode_id = id") == [
            ("interrupted", 1)
        ]
        await pilot.press("r")
        await until(pilot, " at fixation ")
        [watched] = read_records(study)
        assert verdict(watched) in words(pilot.app)
        await pilot.press("left", "t", "v")
        assert f"sharp scene · fixation {len(watched.episode.fixations) - 2} of" in words(pilot.app)

        await pilot.press("y")
        await until(pilot, "c continue")
        await pilot.press("c")
        await until(pilot, "enter go on")
        await pilot.press("enter")
        await until(pilot, "stays out of the measures")
        await start_trial(pilot)
        await pilot.press("n", "enter")
        await until(pilot, "c back to Watch")
    assert [record.role for record in read_records(study)] == ["measured", "repeat"]
    for name in "fovtui.db", "alone.db":
        cli("run", "--model", "random", "--condition", "crop", "--seeds", 1, "--limit", 4, "--study", name)
    assert study.query("SELECT count(*) FROM episodes WHERE role = 'measured'") == [(5,)]
    with type(study)(study.path.with_name("alone.db")) as alone:
        [same] = [record for record in read_records(alone) if record.trial == watched.trial]
    assert same.episode.fixations == watched.episode.fixations


class Talker(RandomSearcher):
    """Talks until it is cancelled, then gives up with an error, then answers."""

    calls = 0

    def decide(self, turn):
        self.calls += 1
        if self.calls == 1:
            turn.listen(Event("reasoning", "[/bold] \x1b]0;title\x07 \ud800"))
            turn.listen(Event("answer", "[@click=app.quit]so"))
            turn.cancel.wait()
            raise Cancelled
        if self.calls == 2:
            raise FovtuiError("the server is down")
        return Step(absent(), answer="[red]ABSENT")


async def test_streaming_cancelling_and_errors_leave_the_app_running(study):
    async with running(study, HomeScreen, condition="sharp") as pilot:
        pilot.app.host.searcher = Talker()
        pilot.app.push_screen(watch.WatchScreen())
        await until(pilot, "thinks [/bold] �]0;title� �\n[@click=app.quit]so▌")
        await pilot.press("x")
        await until(pilot, "paused")
        assert not list(read_records(study))
        await pilot.press("space")
        await until(pilot, "the server is down")
        await pilot.press("escape", "space")
        await until(pilot, "[red]ABSENT")


async def test_a_real_model_survives_its_engine_being_killed(study, tiny_models):
    options = ModelOptions(threads=1, glimpse_size=128, grammar=True, context=4096)
    async with running(study, paused, model=str(tiny_models / "qwen3vl"), options=options, condition="crop") as pilot:
        await until(pilot, "paused")
        searcher = pilot.app.host.searcher
        os.kill(searcher.engine.pid, signal.SIGTERM)
        time.sleep(0.2)
        await pilot.press("s", "enter")
        await until(pilot, "seed 1")
        await until(pilot, lambda: pilot.app.screen.attempt)
        await pilot.press("space")
        await until(pilot, lambda: list(read_records(study)))
        assert pilot.app.host.searcher is searcher
    [record] = read_records(study)
    assert (record.rater, record.searcher.settings["glimpse_size"]) == ("1", 128)


async def test_a_model_that_cannot_open_leaves_the_others_one_key_away(study, monkeypatch, tmp_path):
    monkeypatch.setattr("fovtui.engines.weights.library.installed", list)
    async with running(study, HomeScreen, condition="sharp") as pilot:
        await pilot.press("w")
        await until(pilot, "No model is installed")
        await pilot.press("o", *"no.gguf", "enter")
        await until(pilot, "no file at no.gguf")
        await pilot.press("3")
        await until(pilot, "random · sharp · seed 0")


async def test_watch_fits_80_columns_and_survives_a_change_of_mind_and_a_moved_picture(study, tmp_path):
    for name, color in ("a", "red"), ("b", "blue"):
        Image.new("RGB", (64, 40), color).save(tmp_path / f"{name}.png")
    scenes = load_set(str(tmp_path), "[b]mug")
    async with running(study, paused, size=(80, 24), model="random", condition="sharp", scenes=scenes) as pilot:
        await until(pilot, "Find: [b]mug")
        screen = pilot.app.screen
        await until(pilot, lambda: any(key.region for key in screen.query("FooterKey")))
        shown = [key for key in screen.query("FooterKey") if key.display]
        assert [key.description for key in shown[-2:]] == ["back", "help"]
        assert all(left.region.right < right.region.x for left, right in pairwise(shown))

        attempt = screen.attempt
        await pilot.press("m")
        await until(pilot, "Choose")
        await pilot.press("escape")
        assert (pilot.app.screen, screen.attempt) == (screen, attempt)

        (tmp_path / scenes.trials[1].image).unlink()
        await pilot.press("n")
        await until(pilot, "is gone")
        await pilot.press("escape")
        assert "Find:" not in words(pilot.app)
        await pilot.press("p")
        await until(pilot, "Find: [b]mug")


async def test_episodes_filter_replay_overlay_and_export(study, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    first, second = load_set("objects").trials[:2]
    for trial, seed in (first, 0), (first, 1), (second, 0):
        last = SearcherAttempt(study, RandomSearcher(), trial, "crop", seed).finish()
    async with running(study, HomeScreen, size=(80, 24)) as pilot:
        await pilot.press("e")
        await until(pilot, verdict(last))
        await pilot.press("enter")
        await until(pilot, "fixation 0 of")
        await pilot.press("e")
        await until(pilot, "or give a path")
        await pilot.press(*"episode-3", "enter")
        await until(pilot, "Saved ")
        await pilot.press("escape", "escape", "slash", *first.image, "enter")
        await until(pilot, "2 episodes")
        await pilot.press("o")
        await until(pilot, "2 scanpaths")
        await pilot.press("e")
        await until(pilot, "or give a path")
        await pilot.press("enter")
        await until(pilot, "Saved ")
    with Image.open("episode-3.gif") as animation, Image.open("scanpaths-2.png") as figure:
        assert (animation.n_frames, figure.width) == (len(last.episode.fixations) + 1, 1680)
