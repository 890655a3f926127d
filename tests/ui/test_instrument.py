"""Reading a model's words, changing its settings, and making an episode again."""

from dataclasses import replace

import pytest
from textual.screen import Screen
from textual.widgets import DataTable, Input, OptionList, TextArea

from fovtui.engines.base import Event
from fovtui.errors import InputError
from fovtui.options import ModelOptions
from fovtui.protocols.attempt import SearcherAttempt
from fovtui.protocols.transcript import conversation_at, without_directive
from fovtui.protocols.watch import repeat_of
from fovtui.search.episode import Episode, Step, absent, found, look
from fovtui.search.marks import SERIES, Spot, priority_detail
from fovtui.searchers.base import Origin
from fovtui.searchers.baselines.blind import RandomSearcher
from fovtui.searchers.identity import Identity
from fovtui.searchers.registry import open_searcher, retuned
from fovtui.stimuli.sets import load_set
from fovtui.study.read import read_records
from fovtui.study.records import Record
from fovtui.study.write import add_records
from fovtui.ui.screens import episodes, watch
from fovtui.ui.screens.models import ModelsScreen
from fovtui.ui.screens.overlay import OverlayScreen
from fovtui.ui.screens.replay import ReplayScreen
from tests.support.mock_server import MockServer, is_probe, pictures_in, text_of
from tests.ui.driving import running, until, words

THOUGHT = "\n\n".join(f"Thought {number}: the mat at the right may hold it." for number in range(400))
STEPS = ["Something red.\nLOOK: x=0.20, y=0.30", "No. LOOK: x=0.60, y=0.70", "FOUND: x=0.80, y=0.60"]
SIZES = pytest.mark.parametrize("size", [(80, 24), (160, 48)], ids=["80x24", "160x48"])


@pytest.fixture(autouse=True)
def unhurried(monkeypatch, tmp_path):
    monkeypatch.setattr(watch, "_LEAST_SECONDS", 0)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def server():
    with MockServer().follow({"thought": THOUGHT, "steps": STEPS}) as served:
        yield served


@pytest.fixture
def options(server):
    return ModelOptions(server=server.url, thinking=True, glimpse_size=128, memory=2)


@pytest.fixture(scope="module")
def trial():
    return load_set("objects").trials[0]


def paused():
    return ModelsScreen(lambda: watch.WatchScreen(running=False), ask=False)


async def choose(pilot, key, start):
    await pilot.press(key)
    await until(pilot, lambda: isinstance(pilot.app.focused, OptionList))
    rows = pilot.app.focused
    rows.highlighted = next(
        n for n, row in enumerate(rows.options) if str(row.prompt).lstrip("0123456789 ").startswith(start)
    )
    await pilot.press("enter")


async def answer(pilot, text):
    await until(pilot, lambda: isinstance(pilot.app.focused, Input))
    pilot.app.focused.value = text
    await pilot.press("enter")


@SIZES
async def test_reading_what_a_model_wrote_and_was_given(study, options, size, snap, tmp_path):
    async with running(study, paused, size, model="m", options=options, condition="crop") as pilot:
        await until(pilot, "paused")
        await pilot.press("space")
        await until(pilot, " 0 LOOK")
        assert words(pilot.app).count("LOOK") == 1 and "9 tokens" in words(pilot.app)
        assert "° →" not in words(pilot.app)
        await pilot.press("t")
        assert "target 17.9° → 32.8°" in words(pilot.app)
        await pilot.press("t", "r")
        await until(pilot, "FOUND at fixation 2")
        await pilot.press("left")
        assert "fixation 1 of 2" in words(pilot.app) and "° →" in words(pilot.app)
        marks = pilot.app.screen.query_one("#main").content.marks
        assert {mark.text: mark.color for mark in marks if isinstance(mark, Spot)} == {
            "0": SERIES[0],
            "1": SERIES[0],
            "2": SERIES[1],
        }
        await snap(pilot, "watch-thinking")
        await pilot.press("w")
        await snap(pilot, "words")
        await pilot.press("c")
        assert pilot.app.clipboard == f"[thinks]\n{THOUGHT}\n\n[answers]\n{STEPS[1]}"
        await pilot.press("right", "tab")
        await snap(pilot, "conversation")
        await pilot.press("e")
        await answer(pilot, "given")
        await until(pilot, "Saved ")
        assert "[assistant]\nSomething red." in (tmp_path / "given.txt").read_text()
        await pilot.press("escape", "escape")
        await until(pilot, "glimpse · fixation 2")
        await pilot.press("a")
        await snap(pilot, "watch-adjust")


def test_the_conversation_on_screen_is_the_one_that_was_sent(study, server, options, trial, tmp_path):
    (tmp_path / "own.txt").write_text("Find the {target}: {point}.\n# Be brief")
    searcher = open_searcher(Origin("m", replace(options, prompt=tmp_path / "own.txt")))
    SearcherAttempt(study, searcher, trial, "crop", 0).finish()
    searcher.close()
    [record] = read_records(study)
    sent = [body["messages"] for body in server.requests if not is_probe(body)]
    assert len(sent) == 3
    for fixation, messages in enumerate(sent):
        shown = list(conversation_at(record, fixation))
        assert [passage.heading for passage in shown] == [message["role"] for message in messages]
        for passage, message in zip(shown, messages, strict=True):
            has_picture = passage.text.startswith("[picture")
            assert has_picture == bool(pictures_in([message]))
            assert (passage.text.partition("\n")[2] if has_picture else passage.text) == text_of(message)


@pytest.mark.parametrize(
    ("answer", "left"),
    [
        ("LOOK: x=0.2, y=0.3", ""),
        ("Not at x=0.5. Next: the mat.\n**LOOK: (0.2, 0.3)**", "Not at x=0.5. Next: the mat."),
        ('{"why": "a mat", "action": "LOOK", "x": 0.2, "y": 0.3}',) * 2,
        ("drawn by colour contrast",) * 2,
    ],
)
def test_only_the_directive_is_taken_from_an_answer(answer, left):
    assert without_directive(Step(look(0.2, 0.3), answer=answer)) == left


class Thinker(RandomSearcher):
    def decide(self, turn):
        turn.listen(Event("reasoning", THOUGHT))
        self.listen = turn.listen
        turn.cancel.wait()
        return Step(absent())


async def test_a_reply_grows_on_the_whole_screen_and_leaves_a_reader_in_place(study):
    async with running(study, Screen, condition="crop") as pilot:
        pilot.app.host.searcher = thinker = Thinker()
        pilot.app.push_screen(watch.WatchScreen())
        await until(pilot, "Thought 399")
        await pilot.press("w")
        page = pilot.app.screen.query_one("#page")
        await until(pilot, lambda: page.scroll_y == page.max_scroll_y > 0)
        await pilot.press("home")
        await until(pilot, lambda: page.scroll_y == 0)
        thinker.listen(Event("reasoning", "\nOne more."))
        await until(pilot, "One more.")
        await pilot.pause()
        assert page.scroll_y == 0


async def test_from_the_worst_episode_to_the_same_with_one_change(study, server, options, tmp_path):
    searcher, trials = open_searcher(Origin("m", options)), load_set("objects").trials
    worst = SearcherAttempt(study, searcher, trials[1], "crop", 3).finish()
    server.follow({"steps": ["ABSENT"]})
    SearcherAttempt(study, searcher, trials[0], "crop", 0).finish()
    searcher.close()
    SearcherAttempt(study, RandomSearcher(), trials[0], "crop", 0).finish()

    async with running(study, lambda: episodes.EpisodesScreen(), (80, 24)) as pilot:
        before = replace(pilot.app.state)
        await until(pilot, "3 episodes")
        await choose(pilot, "g", "m ")
        await until(pilot, "2 episodes")
        await pilot.press("w")
        await until(pilot, "episode 1 ·")
        await pilot.press("enter")
        await until(pilot, "fixation 0 of 2")
        assert "° →" not in words(pilot.app)
        await pilot.press("n")
        await until(pilot, "ABSENT at fixation 0")
        await pilot.press("n")
        await until(pilot, "last of the list")
        await pilot.press("p")
        await until(pilot, "fixation 0 of 2")
        await pilot.press("i")
        await until(pilot, "You are searching a scene")
        await pilot.press("escape")

        await choose(pilot, "a", "temperature")
        await answer(pilot, "0.1")
        await until(pilot, "space next")
        await choose(pilot, "a", "temperature")
        await answer(pilot, "9")
        await until(pilot, "“temperature” takes 0 to 5")
        await pilot.press("escape")
        for number, wording in enumerate(["Seek {target}.", "Hunt {target}."], 5):
            await choose(pilot, "a", "prompt  ")
            await until(pilot, "Save as")
            pilot.app.screen.query_one(TextArea).text, pilot.app.screen.query_one(Input).value = wording, "own"
            await pilot.press("ctrl+s")
            if number == 6:
                await until(pilot, "own.txt exists")
                await pilot.press("y")
            await until(pilot, lambda number=number: len(list(read_records(study))) == number)
            await until(pilot, "space next")
            assert text_of(server.requests[-1]["messages"][0]) == wording.format(target=worst.trial.target)
        await pilot.press("escape")
        await until(pilot, lambda: pilot.app.state == before)
    again = list(read_records(study))[3]
    assert (again.trial, again.condition, again.rater) == (worst.trial, "crop", "3")
    assert again.searcher.settings == worst.searcher.settings | {"temperature": 0.1, "watched": True}


def test_a_local_model_is_loaded_again_only_for_a_larger_context(tiny_models, tmp_path):
    (tmp_path / "own.txt").write_text("Find the {target}.")
    spec, options = str(tiny_models / "qwen35"), ModelOptions(threads=1, glimpse_size=128, thinking_budget=500)
    searcher = open_searcher(Origin(spec, options))
    try:
        pid = searcher.engine.pid
        for change in (
            {"prompt": tmp_path / "own.txt"},
            {"temperature": 0},
            {"thinking": False, "thinking_budget": None},
        ):
            changed = retuned(searcher, Origin(spec, replace(options, **change)), None)
            assert changed.engine.pid == pid and changed.identity != searcher.identity
        assert retuned(changed, Origin(spec, options), None).identity == searcher.identity
        for change in {"thinking_budget": 20_000}, {"glimpse_size": 256}:
            assert retuned(searcher, Origin(spec, replace(options, **change)), None) is None
        with pytest.raises(InputError, match="does not exist"):
            retuned(searcher, Origin(spec, replace(options, prompt=tmp_path / "gone.txt")), None)
    finally:
        searcher.close()


class Recorded(RandomSearcher):
    """A guided model's steps, as a study holds them."""

    identity = Identity(
        "m-guided", "model", {"model_sha256": "ab", "guided": 1, "temperature": 0.6, "glimpse_size": 1024}
    )

    def decide(self, turn):
        directive, read, evidence = [(look(0.7, 0.3), "bow, ribbon", -4.2), (found(0.79, 0.26), "car, red", 6.5)][
            len(turn.steps)
        ]
        detail = {"evidence": evidence, "threshold": 1.5} | priority_detail([[0, 0, 1], [0, 0, 0]])
        return Step(directive, answer=f"reads {read}", detail=detail)


@SIZES
async def test_a_guided_step_shows_its_gauge_its_words_and_its_map(study, size, snap):
    async with running(study, Screen, size, condition="crop") as pilot:
        pilot.app.host.searcher = Recorded()
        pilot.app.push_screen(watch.WatchScreen())
        await until(pilot, "space next")
        await snap(pilot, "watch-guided")
        picture = pilot.app.screen.query_one("#main")
        glowing = picture.content.source().tobytes()
        await pilot.press("h")
        await until(pilot, lambda: picture.content.source().tobytes() != glowing)
    assert repeat_of(study, 1).origin == Origin("m", ModelOptions(guided=True), "m-guided")


async def test_an_overlay_opens_on_the_group_and_its_reference(study, trial):
    def made(name, kind, condition, rater="1", outcome="absent"):
        return Record(Identity(name, kind), condition, trial, rater, Episode(outcome=outcome))

    others = [made("other", "model", "crop"), made("duel", "duel", "crop"), made("pilot", "pilot", "sharp")]
    own = [made("pilot", "pilot", "crop"), made("m", "model", "crop"), made("m", "model", "crop", "2", "failed")]
    add_records(study, others + own)
    async with running(study, lambda: OverlayScreen(list(read_records(study))[-1])) as pilot:
        await until(pilot, "3 scanpaths")
        assert {record.id for record in pilot.app.screen.shown} == {4, 5, 6}


async def test_a_long_list_is_paged_with_whole_columns(study, trial, monkeypatch):
    monkeypatch.setattr(episodes, "PAGE", 2)
    names = ["a-model-with-a-long-name (prompt=careful.txt)", "m", "m", "m", "m"]
    made = (
        Record(Identity(name, "model"), "crop", trial, str(n), Episode(outcome="cap")) for n, name in enumerate(names)
    )
    add_records(study, made)
    async with running(study, lambda: episodes.EpisodesScreen(), (80, 24)) as pilot:
        await until(pilot, "5 episodes")
        table = pilot.app.screen.query_one(DataTable)
        assert not any(column.auto_width for column in table.columns.values())
        await pilot.press("enter", "n", "n", "n", "n")
        await until(pilot, "episode 1")
        assert isinstance(pilot.app.screen, ReplayScreen)
        await pilot.press("escape")
        assert (table.cursor_row, table.row_count) == (4, 5)
        assert table.get_row_at(4)[0].plain.endswith("careful.txt)")
        assert sum(column.width for column in table.columns.values()) <= 80


async def test_more_thinking_than_the_context_holds_loads_the_model_again_and_less_does_not(study, tiny_models):
    options = ModelOptions(threads=1, glimpse_size=128, thinking=False)
    async with running(study, paused, model=str(tiny_models / "qwen35"), options=options, condition="crop") as pilot:
        await until(pilot, "paused")
        first = pilot.app.host.searcher.engine
        await choose(pilot, "a", "thinking budget")
        await answer(pilot, "9000")
        await until(pilot, "thinking     9,000 tokens")
        second = pilot.app.host.searcher.engine
        await choose(pilot, "a", "thinking  ")
        await until(pilot, "thinking     off")
        assert first is not second is pilot.app.host.searcher.engine and first.pid is None


async def test_a_model_tries_a_persons_trial_in_any_window(study, trial, empty_machine):
    episode = Episode().apply(Step(look(0.1, 0.1), detail={"replies": [1, None]})).apply(Step(absent()))
    add_records(study, [Record(Identity("pilot", "pilot"), "crop", trial, "ann", episode)])
    async with running(study, lambda: episodes.EpisodesScreen()) as pilot:
        await until(pilot, "1 episode")
        await pilot.press("enter")
        await until(pilot, "fixation 0 of 1")
        for size in (20, 5), (59, 15), (250, 30):
            await pilot.resize_terminal(*size)
        await choose(pilot, "a", "random")
        await until(pilot, "random · crop · seed 0")
        await until(pilot, "space next")
        await pilot.press("escape", "escape")
        await until(pilot, "2 episodes")
        assert pilot.app.screen.current.rater == "ann"
