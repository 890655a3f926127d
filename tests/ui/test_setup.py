"""Whole jobs in the app alone, by key presses."""

import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from textual.widgets import TextArea

from fovtui.engines.server.http import Link
from fovtui.errors import InputError
from fovtui.options import ImportOptions
from fovtui.protocols.design import Design, read_design
from fovtui.protocols.pilot.design import stored_design
from fovtui.protocols.run.work import Task, Work
from fovtui.searchers.identity import Identity
from fovtui.stimuli.sets import load_set
from fovtui.study import groups
from fovtui.study.filters import count_episodes
from fovtui.study.groups import list_groups
from fovtui.study.merge import Stage
from fovtui.study.read import read_records
from fovtui.study.records import Selection
from fovtui.study.write import add_records
from fovtui.ui.screens.groups import GroupsScreen
from fovtui.ui.screens.home import HomeScreen
from fovtui.ui.screens.import_ import ImportingScreen
from fovtui.ui.screens.pilot import PilotScreen
from fovtui.ui.widgets.chrome import Choose
from tests.support.exchange import record, save, scanpath
from tests.support.mock_server import MockServer, is_probe, searching
from tests.ui.driving import answer, change, running, until, words

pytestmark = pytest.mark.usefixtures("empty_machine")


@pytest.fixture
def server():
    with MockServer() as started:
        yield started


def offered(pilot):
    """What the footer says that escape and enter do."""
    active = pilot.app.screen.active_bindings
    return tuple(active[key].binding.description if key in active else None for key in ("escape", "enter"))


async def connect(pilot, server):
    """From a form, choose the server's first model."""
    await change(pilot, "model", server.url, keys=["s"])
    await until(pilot, "serves 1 model")
    await pilot.press("enter")


async def test_a_newcomer_compares_two_prompts_repeats_the_worst_episode_and_saves_a_report(study, server):
    server.respond = lambda body: "ABSENT" if "Give up" in str(body["messages"][0]) else searching(body)
    async with running(study, HomeScreen, (80, 24)) as pilot:
        app = pilot.app
        await pilot.press("u")
        await until(pilot, "Choose a “model”")
        await connect(pilot, server)
        for name, value in ("name", "plain"), ("condition", "crop"), ("seeds", 1), ("limit", 2):
            await change(pilot, name, value)
        await pilot.press("a")
        await answer(pilot, "lazy")
        await pilot.press("p")
        await until(pilot, lambda: isinstance(app.focused, TextArea))
        app.focused.text = "Give up at once."
        await pilot.press("ctrl+s")
        await until(pilot, "2 trials × 1 condition × 1 seed × 2 searchers")
        await pilot.press("s")
        await answer(pilot, "study")
        await until(pilot, "saved as study.toml")

        await pilot.press("r")
        await until(pilot, "t time it first")
        await pilot.press("t")
        await until(pilot, "under a minute in all")
        assert count_episodes(study) == 0
        await pilot.press("enter")
        await until(pilot, "Done.")
        assert [(group.label, group.episodes) for group in list_groups(study)] == [("plain", 2), ("lazy", 2)]

        await pilot.press("e")
        await until(pilot, "4 episodes")
        await pilot.press("w")
        await until(pilot, "worst first")
        await pilot.press("enter")
        await until(pilot, "fixation 0")
        await pilot.press("a")
        await until(pilot, lambda: isinstance(app.screen, Choose))
        choices = app.focused
        choices.highlighted = next(at for at, row in enumerate(choices.options) if "temperature" in str(row.prompt))
        await pilot.press("enter")
        await answer(pilot, "0.1")
        await until(pilot, "space next")
        assert server.requests[-1]["temperature"] == 0.1
        while not isinstance(app.screen, HomeScreen):
            await pilot.press("escape")

        await pilot.press("g")
        await until(pilot, "Differs from lazy")
        await pilot.press("down")
        await until(pilot, "+Give up at once.")
        await pilot.press("d")
        await until(pilot, "lazy and its 2 episodes")
        await pilot.press("y")
        await until(pilot, "Removed lazy")
        await pilot.press("up", "n")
        await answer(pilot, "[b]first")
        await until(pilot, "plain is now [b]first")
        for news in "left out of", "back in":
            await pilot.press("h")
            await until(pilot, news)
        await pilot.press("escape")
        await until(pilot, "3 episodes · 2 groups")

        await pilot.press("r")
        await until(pilot, "Finding the target")
        await pilot.press("e", "down", "enter")
        await answer(pilot, "report.json")
        await until(pilot, "Saved")
    assert "[b]first" in Path("report.json").read_text(encoding="utf-8")
    assert "lazy" not in [group.label for group in list_groups(study)]
    plain, lazy = read_design(Path("study.toml")).searchers
    assert plain == {"name": "plain", "model": ["served"], "server": [server.url]}
    assert lazy["prompt"][0].read_text() == "Give up at once.\n"


async def test_a_stopped_run_resumes_in_a_later_visit(study, server):
    held = threading.Event()

    def respond(body):
        if not is_probe(body) and count_episodes(study, Selection(measured=True)) == 1:
            held.wait(60)
        return "ABSENT"

    server.respond = respond
    keys = f'model = "served"\nserver = "{server.url}"\nconditions = "crop"\nseeds = 1\nlimit = 3\nquestions = false'
    Path("old.toml").write_text(keys)
    async with running(study, HomeScreen) as pilot:
        await pilot.press("u", "l")
        await answer(pilot, "old.toml")
        await until(pilot, "3 trials")
        await pilot.press("r")
        await until(pilot, "Ready")
        await pilot.press("enter")
        await until(pilot, "1 of 3 episodes")
        await until(pilot, "Find: ")
        assert offered(pilot) == ("stop", None)
        await pilot.press("escape")
        await until(pilot, "Stopped")
        assert offered(pilot) == ("back", "resume")
    held.set()
    async with running(study, HomeScreen) as pilot:
        await until(pilot, "The last run did not finish")
        await pilot.press("u", "r")
        await until(pilot, "2 episodes to run, 1 already done. That takes under a minute, judging by 1 episode.")
        await until(pilot, "Ready")
        await pilot.press("enter")
        await until(pilot, "Done.")
        assert offered(pilot) == ("back", None)
        await pilot.press("escape", "escape")
        await until(pilot, "See who decides")
    assert [record.episode.outcome for record in read_records(study)] == ["absent"] * 3


async def test_a_bad_value_is_named_and_changes_nothing(study):
    async with running(study, HomeScreen, model="qwen3-vl-2b") as pilot:
        await pilot.press("u", "o")
        for name, typed, message in (
            ("seeds", "many", "“seeds” takes a whole number"),
            ("max_tokens", "64, 1", "“max tokens” takes 32 to 32,768, not 1."),
            ("server", "me:secret@127.0.0.1", "FOVTUI_API_KEY"),
        ):
            await change(pilot, name, typed)
            await until(pilot, message)
            await pilot.press("escape")
        assert pilot.app.state.draft == Design(searchers=[{"model": "qwen3-vl-2b"}])
        await change(pilot, "temperature", "0, 0.5")
        await until(pilot, "× 2 searchers")
        await pilot.press("backspace")
        await until(pilot, "× 1 searcher")


async def test_a_wrong_address_is_told_how_to_mend_it(study, server):
    async with running(study, HomeScreen) as pilot:
        await pilot.press("m", "s")
        await answer(pilot, server.url.replace("/v1", "/v2"))
        await until(pilot, "Most addresses end in /v1")


def test_an_address_with_a_space_is_refused_unasked():
    with pytest.raises(InputError, match="takes an address"):
        Link("127.0.0.1 8080", 1)


async def test_a_served_model_is_checked_and_watched(study, server, monkeypatch):
    monkeypatch.setenv("FOVTUI_API_KEY", "a-secret-key")
    async with running(study, HomeScreen, condition="crop") as pilot:
        await pilot.press("c")
        await connect(pilot, server)
        await change(pilot, "limit", 2)
        await change(pilot, "condition", "crop")
        await pilot.press("c")
        await until(pilot, "Done.")
        assert "Verdict" in words(pilot.app) and "⟨" not in words(pilot.app)
        assert count_episodes(study) == 0
        await pilot.press("escape", "escape", "w")
        await until(pilot, "serves 1 model")
        await pilot.press("enter")
        await until(pilot, "served · crop")
    assert {headers["Authorization"] for headers in server.headers} == {"Bearer a-secret-key"}


async def test_a_pilot_is_set_up_on_chosen_scenes(study):
    async with running(study, HomeScreen) as pilot:
        await pilot.press("s", "down", "enter")
        await until(pilot, "scenes: feature")
        await pilot.press("t")
        await change(pilot, "condition", "crop, gist-8")
        await change(pilot, "trials", 7)
        await until(pilot, "“trials” must be even")
        await change(pilot, "trials", 8)
        await until(pilot, "8 trials from feature")
        await pilot.press("s")
        await answer(pilot, "pilot.toml")
        await pilot.press("p")
        await answer(pilot, "P01")
        await until(pilot, "c continue")
    async with running(study, HomeScreen) as pilot:
        await pilot.press("t")
        await until(pilot, "8 trials from feature")
        shown = {field.label: field.unset for field in pilot.app.screen.rows()}
        assert (shown["scenes"], shown["condition"], shown["trials"]) == ("feature", "crop, gist-8", "8")
    design = stored_design(study)
    assert (design.scenes, design.trials, list(design.conditions)) == ("feature", 8, ["crop", "gist-8"])
    assert read_design(Path("pilot.toml")).pilot == {"condition": ["crop", "gist-8"], "trials": 8}


async def test_corrected_boxes_are_told_inside_the_app(study):
    shutil.copy(Path(__file__).parents[1] / "data/cases/labels-voc/set/one.jpg", "one.jpg")
    async with running(study, HomeScreen) as pilot:
        for x in 10, 60:
            Path("set.csv").write_text(f"image,target,x,y,width,height\none.jpg,cup,{x},10,40,40\n")
            await pilot.press("s", "o")
            await answer(pilot, "set.csv")
            await until(pilot, "1 trial, 1 with the target")
            await pilot.press("enter")
            await until(pilot, "scenes: set.csv" if x == 10 else "boxes")


async def test_enter_offers_the_starter_among_several_installed_models(study, tiny_models, tmp_path):
    for family in "qwen3vl", "gemma4":
        shutil.copytree(tiny_models / family, tmp_path / "FOVTUI_MODELS" / family)
    async with running(study, HomeScreen) as pilot:
        await pilot.press("w")
        await until(pilot, "Choose a model")
        picker = pilot.app.screen
        chosen = picker.choices[picker.list.highlighted]
        assert (chosen.spec, chosen.guided) == ("smolvlm-500m", True)


def test_the_cost_adds_up_conditions_and_questions():
    trial = load_set("objects").trials[0]
    episodes = [Task(None, trial, condition) for condition in ("crop", "crop", "sharp", "gist-8")]
    work = Work("m", [], 4, [Task(None, trial, questions=("existence", "localization")), *episodes])
    assert work.seconds(1) is None
    work.timed = {"crop": [(1000, 1000, 1000)], "sharp": [(1000,)], "gist-8": []}
    assert work.seconds(2) == (3 + 3 + 1 + 2 + 2 * 1) / 2


def test_nothing_heavy_is_imported_before_the_first_frame():
    modules = "fovtui.cli.commands.screens, fovtui.ui.app, fovtui.ui.screens.home"
    code = f"import sys, {modules}; print(*{{'numpy', 'PIL', 'httpx', 'fovtui.stimuli'}} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


async def test_saving_a_pilot_beside_a_run_leaves_it_as_it_was(study, empty_machine):
    async with running(study, PilotScreen) as pilot:
        design = pilot.app.state.design(study)
        design.run, design.pilot = {"scenes": "feature", "condition": ["sharp"]}, {"trials": 8}
        await pilot.press("s")
        await answer(pilot, "both.toml")
        await until(pilot, "saved as both.toml")
    saved = read_design(Path("both.toml"))
    assert saved.shared | saved.pilot == {"scenes": "objects", "condition": ["gist-16"], "trials": 8}


async def test_groups_does_not_remove_the_successor_of_a_group_that_is_gone(study):
    add_records(study, [record(Identity("random", "program"))])
    async with running(study, GroupsScreen) as pilot:
        await until(pilot, "1 episode in 1 group")
        groups.remove(study, *groups.list_groups(study))
        add_records(study, [record(Identity("ideal", "program"))])
        await pilot.press("d")
        await until(pilot, "gone for good")
        await pilot.press("y")
        await until(pilot, "random was already removed")
    assert [group.label for group in groups.list_groups(study)] == ["ideal"]


@pytest.mark.parametrize("key", ["escape", "ctrl+c"])
async def test_stopping_the_import_of_one_file_imports_nothing(study, tmp_path, monkeypatch, key):
    path, reading, add = save(tmp_path / "people.json", [scanpath()]), threading.Event(), Stage.add

    def slowly(stage, path, items, cancel):
        reading.set()
        cancel.wait(30)
        add(stage, path, items, cancel)

    monkeypatch.setattr(Stage, "add", slowly)
    async with running(study, lambda: ImportingScreen([path], ImportOptions())) as pilot:
        await until(pilot, reading.is_set)
        await pilot.press(key)
        if key == "escape":
            await until(pilot, "Nothing was imported")
    assert count_episodes(study) == 0
