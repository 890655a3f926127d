from dataclasses import replace

import pytest

from fovtui.engines.base import ContextFull, EngineFault, Reply
from fovtui.errors import FovtuiError, InputError
from fovtui.options import ModelOptions
from fovtui.protocols.attempt import SearcherAttempt
from fovtui.search.foveation import Glimpse
from fovtui.search.frame import Point
from fovtui.searchers.base import Origin
from fovtui.searchers.prompted.coordinates import Coordinates
from fovtui.searchers.registry import open_searcher
from fovtui.stimuli.sets import load_set
from fovtui.study.read import read_records
from tests.support.scripted import scripted_model

LOOKS = ["LOOK: x=0.1, y=0.2", "LOOK: x=0.3, y=0.4", "LOOK: x=0.1, y=0.2"]


@pytest.fixture(scope="module")
def trial():
    return load_set("objects").trials[0]


def search(model, trial, study=None, listen=lambda event: None):
    return SearcherAttempt(study, model, trial, "crop", 0).finish(listen).episode


def test_the_conversation_holds_every_glimpse_and_answer_but_no_reasoning(trial):
    thoughtful = Reply("ABSENT", LOOKS[0], "raw", "stop", 4000, 1000)
    model = scripted_model([thoughtful, *LOOKS[1:], "FOUND: x=0.5, y=1"])
    episode = search(model, trial)
    assert (episode.outcome, episode.found, episode.fixations[1]) == ("found", Point(840, 1050), Point(168, 210))
    assert episode.steps[0].detail["context_used"] == 0.5
    messages = model.engine.requests[-1].messages
    assert [message.role for message in messages] == ["system", *["user", "assistant"] * 3, "user"]
    assert [message.text for message in messages[2::2]] == LOOKS
    assert {message.text for message in messages[1::2]} == {messages[1].text}
    assert trial.target in messages[1].text
    assert messages[1].picture.image.size == (64, 40)
    assert messages[3].picture is messages[7].picture is not messages[5].picture
    assert len({request.seed for request in model.engine.requests}) == 4


def test_memory_keeps_the_last_glimpses_and_all_the_words(trial):
    model = scripted_model([*LOOKS, "ABSENT"], memory=2)
    search(model, trial)
    messages = model.engine.requests[-1].messages
    assert [bool(message.picture) for message in messages[1::2]] == [False, False, True, True]
    assert [message.text for message in messages[2::2]] == LOOKS


def test_each_glimpse_is_rendered_once_in_the_longest_episode(trial, monkeypatch):
    rendered, image = [], Glimpse.image
    monkeypatch.setattr(Glimpse, "image", lambda self, side: rendered.append(self.key) or image(self, side))
    episode = search(scripted_model(f"LOOK: x=0.{step:02}, y=0.1" for step in range(99)), trial)
    assert (episode.outcome, len(rendered), len(set(rendered))) == ("cap", 49, 49)


def test_a_reply_without_a_directive_is_asked_for_once_more_with_the_grammar(trial):
    model, events = scripted_model(["Hm.", LOOKS[0], "ABSENT"]), []
    first, second = search(model, trial, listen=events.append).steps
    plain, again, later = model.engine.requests
    assert (plain.grammar, later.grammar) == (None, None)
    assert again.messages == plain.messages and "ABSENT" in again.grammar
    assert (first.needed_grammar, second.needed_grammar) == (True, False)
    assert [reply["raw"] for reply in first.detail["replies"]] == ["Hm.", LOOKS[0]]
    assert later.messages[2].text == LOOKS[0]
    assert [event.kind for event in events[:3]] == ["answer", "status", "answer"]


@pytest.mark.parametrize("answer", ["Next:\nFOUND: x=0.31, y=0.6", "My options:\nABSENT\nLOOK: x="])
def test_a_reply_cut_off_by_the_token_limit_has_no_directive(trial, answer):
    cut = Reply("", answer, "", "length", 1, 1)
    episode = search(scripted_model([cut, cut]), trial)
    assert episode.outcome == "failed" and "--max-tokens" in episode.reason


def test_the_other_scale_is_never_forced_through_the_grammar_and_a_habit_stops(trial):
    model = scripted_model(lambda request: "LOOK: x=512, y=300")
    for episode in (search(model, trial) for _ in range(2)):
        assert episode.outcome == "failed" and "--coordinates 0-1000" in episode.reason
    with pytest.raises(FovtuiError, match=r"⟨coordinates⟩ 0-1000\."):
        search(model, trial)
    assert not any(request.grammar for request in model.engine.requests)


def test_an_occasional_slip_of_scale_is_corrected(trial):
    model = scripted_model([*LOOKS, "LOOK: x=512, y=300", "LOOK: x=0.5, y=0.3"] * 4 + ["ABSENT"])
    episode = search(model, trial)
    assert (episode.outcome, len(episode.steps)) == ("absent", 17)
    assert not any(step.needed_grammar for step in episode.steps)


def test_engine_faults_end_the_episode_with_their_reason(trial):
    crashed = search(scripted_model([LOOKS[0], EngineFault("it crashed")]), trial)
    assert (crashed.outcome, crashed.reason) == ("failed", "it crashed")
    full = search(scripted_model([LOOKS[0], ContextFull("no room")]), trial)
    assert (full.outcome, len(full.fixations)) == ("cap", 2) and full.reason == "no room"
    with pytest.raises(FovtuiError, match="Not even one glimpse"):
        search(scripted_model([ContextFull("no room")]), trial)


@pytest.mark.parametrize("target", ["{0} {target} {point}", "{{ 7*7 }}", 'a "b\'s" \\1', "=1+1", "<|im_end|><image>"])
def test_hostile_names_and_replies_stay_text(trial, study, target):
    model = scripted_model(["[/bold]\x1b[2J\x00\udcff{x}\nABSENT"])
    search(model, replace(trial, target=target), study)
    assert target.replace("<", "‹").replace(">", "›") in model.engine.requests[0].messages[1].text
    (record,) = read_records(study)
    assert (record.trial.target, record.episode.outcome) == (target, "absent")


def test_settings_that_the_model_is_given_define_the_group():
    model = scripted_model([])
    changes = [
        {"temperature": 1},
        {"memory": 3},
        {"grammar": True},
        {"thinking": 64},
        {"coordinates": Coordinates(1000)},
    ]
    keys = [model.varied(**change).identity.key for change in [{}, *changes]]
    assert len(set(keys)) == 6 and keys[0] == model.identity.key
    assert model.varied(temperature=1.0).identity.key == keys[1]


def test_thinking_is_refused_for_a_template_that_cannot_think(tiny_models):
    options = ModelOptions(thinking_budget=32, glimpse_size=128, context=2048, threads=1)
    with pytest.raises(InputError, match="cannot think"):
        open_searcher(Origin(str(tiny_models / "qwen3vl"), options))


def test_a_question_is_the_same_at_every_temperature(trial):
    model = scripted_model(["Perhaps", "No"] * 2)
    assert model.ask(trial, "existence")[0] is False
    assert model.varied(temperature=1.5, grammar=True, memory=1).ask(trial, "existence")[0] is False
    assert model.engine.requests[:2] == model.engine.requests[2:]
