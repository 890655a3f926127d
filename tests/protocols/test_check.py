import json
import re
import threading
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from fovtui.cli.commands.check import flagged
from fovtui.engines.base import EngineFault
from fovtui.errors import Cancelled
from fovtui.options import CheckOptions, ModelOptions
from fovtui.protocols.check.evidence import Share
from fovtui.protocols.check.procedure import Budget, _in_turn, ask, by_picture, examine
from fovtui.search.episode import Directive, Step
from fovtui.search.frame import CENTER
from fovtui.searchers.base import Model, Origin
from fovtui.searchers.identity import Identity
from fovtui.searchers.prompted.coordinates import Coordinates
from fovtui.searchers.registry import open_searcher
from fovtui.stimuli.drawn.objects import ObjectsRecipe, layout
from fovtui.stimuli.sets import SceneSet, load_set
from fovtui.stimuli.trial import balanced
from tests.support.mock_server import MockServer, error, is_probe, searching
from tests.support.scripted import ScriptedEngine, scripted_model


@pytest.fixture(scope="module")
def trials():
    """Named so that a script can tell which one it is asked about. That is all it needs, so four pictures do."""
    chosen = _in_turn(balanced(load_set("objects").trials, 36))
    return [
        replace(trial, target=f"thing{number}", picture=chosen[number // 9].picture, source=chosen[number // 9].source)
        for number, trial in enumerate(chosen)
    ]


def seeing(trials, spell):
    def script(request):
        asked = " ".join(message.text for message in request.messages)
        trial = trials[int(re.search(r"thing(\d+)", asked)[1])] if "thing" in asked else trials[0]
        if "yes or no" in asked:
            return "Yes" if trial.present else "No"
        if not trial.present:
            return "ABSENT"
        return ("" if "Point at" in asked else "FOUND: ") + spell(*trial.boxes[0].center.fractions)

    return script


def examined(model, trials, seconds=600, limit=200):
    scenes, options = SceneSet("test", "test", tuple(trials)), CheckOptions(condition="sharp", limit=limit)
    with Budget(seconds, threading.Event(), lambda doing: None) as budget:
        return {finding.topic: flagged(finding.facts) for finding in examine(model, scenes, options, budget)}


def check(script, trials, seconds=600, **settings):
    return examined(scripted_model(script, **settings), trials, seconds)


@pytest.mark.parametrize(
    ("spell", "asked", "uses"),
    [
        (lambda x, y: f"x={x:.2f}, y={y:.2f}", "0-1", "0-1"),
        (lambda x, y: f"x={x * 1000:.0f}, y={y * 1000:.0f}", "0-1", "0-1000"),
        (lambda x, y: f"x={x * 100:.1f}, y={y * 100:.1f}", "0-1", "0-100"),
        (lambda x, y: f"x={x * 100:.0f}, y={y * 100:.0f}", "0-1000", "0-100"),
        (lambda x, y: f"({y:.2f}, {x:.2f})", "0-1", "0-1-yx"),
        (lambda x, y: f"[{y * 1000:.0f}, {x * 1000:.0f}]", "0-1", "0-1000-yx"),
        (lambda x, y: f"({x:.2f}, {y:.2f})", "0-1000-yx", "0-1"),
    ],
)
def test_a_model_that_points_well_is_recognised_in_its_own_coordinates(trials, spell, asked, uses):
    found = check(seeing(trials, spell), trials, coordinates=Coordinates.named(asked))
    assert (found["verdict"]["answer"], found["coordinates"]["uses"]) == ("can", uses)
    assert found["verdict"]["options"] == ([] if asked == uses else [f"--coordinates {uses}"])
    assert (found["localization"]["share"], found["format"]["share"], found["existence"]["yes_bias"]["share"]) == (
        1,
        1,
        0,
    )
    endings = [(episode["right"], episode["on_target"]) for episode in found["episodes"]["episodes"]]
    assert endings == [(True, True), (True, True), (True, True), (True, None)] * 2
    assert found["context"]["glimpse_tokens"] == 100 and "test scenes" in found["verdict"]["text"]


def test_labels_that_are_swapped_are_recognised(trials):
    found = check(seeing(trials, lambda x, y: f"x={y:.2f}, y={x:.2f}"), trials)
    assert found["coordinates"]["option"] == "--coordinates 0-1-yx"


def test_pixels_are_not_mistaken_for_thousandths(trials):
    found = check(seeing(trials, lambda x, y: f"({x * 1024:.0f}, {y * 640:.0f})"), trials, glimpse_size=1024)
    assert (found["verdict"]["answer"], found["coordinates"]["in_pixels"], found["verdict"]["options"]) == (
        "can",
        True,
        ["--coordinates pixels"],
    )


def test_a_model_that_always_points_at_one_place_cannot_point(trials):
    found = check(seeing(trials, lambda x, y: "x=0, y=0"), trials)
    assert "cannot point" in found["verdict"]["text"] and found["coordinates"]["uses"] is None
    same_place = [replace(trial, boxes=trials[0].boxes or trials[1].boxes) for trial in trials if trial.present]
    same_place = [replace(trial, target=f"thing{number}") for number, trial in enumerate(same_place)]
    assert not check(seeing(same_place, "x={:.2f}, y={:.2f}".format), same_place)["localization"]["above_chance"]


def test_a_model_that_always_says_yes_and_needs_the_grammar(trials):
    sees = seeing(trials, "x={:.2f}, y={:.2f}".format)
    found = check(lambda request: "Yes" if not request.grammar else sees(request), trials)
    assert (found["existence"]["yes_bias"]["share"], found["format"]["share"]) == (1, 0)
    assert "say no when the target is not there" in found["verdict"]["text"] and found["verdict"]["options"] == [
        "--grammar"
    ]


def test_too_few_trials_is_a_verdict(trials):
    script = seeing(trials, "x={:.2f}, y={:.2f}".format)
    unlabelled = [replace(trial, present=None, boxes=()) for trial in trials[:2]]
    for found in (check(script, balanced(trials, 2)), check(script, unlabelled), check(script, trials, seconds=0)):
        assert found["verdict"]["answer"] == "too-few-trials"
    assert "have no labels" in check(script, unlabelled)["verdict"]["advice"][0]


def test_unreadable_answers_are_not_blamed_on_the_models_eyes(trials):
    found = check(lambda request: "Let me see", trials)
    assert (
        found["existence"]["unreadable"] == 36
        and "it cannot give answers that can be read." in found["verdict"]["text"]
    )


def test_an_engine_that_always_fails_is_not_blamed_on_the_models_aim(trials):
    found = check(lambda request: EngineFault("it crashed"), trials)["verdict"]
    assert "it cannot give answers that can be read." in found["text"] and "it crashed" in found["advice"][-1]


def test_the_command_prints_a_page_or_json_and_writes_nothing(quick_cli, tmp_path):
    with MockServer() as server:
        done = quick_cli("check", "served", "--server", server.url, "--limit", 2, "--condition", "sharp", "--json")
    found = json.loads(done.out)
    assert found["verdict"]["scenes"] == "objects" and found["context"]["glimpse_tokens"] == 200
    assert re.search(r"Verdict +On the objects scenes, served", done.err)
    assert "--limit" in done.out and "--limit" in done.err and done.out.isascii() and "⟨" not in done.err
    assert not list(tmp_path.glob("*.db"))


@pytest.mark.parametrize(
    ("present", "absent", "limit", "answer"),
    [
        ("right", "ABSENT", 36, "can"),
        ("right", "ABSENT", 2, "too-few-trials"),
        ("elsewhere", "ABSENT", 36, "cannot"),
        ("right", "FOUND", 36, "cannot"),
    ],
)
def test_guided_episodes_are_judged_by_the_place_and_by_false_alarms(trials, present, absent, limit, answer):
    class Eye(Model):
        identity, engine = Identity("eye", "model"), ScriptedEngine([])

        def decide(self, turn):
            trial = trials[int(turn.target.removeprefix("thing"))]
            if trial.present:
                return Step(Directive("FOUND", trial.boxes[0].center if present == "right" else CENTER))
            return Step(Directive(absent, CENTER if absent == "FOUND" else None))

    found = examined(Eye(), trials, limit=limit)
    assert found["verdict"]["answer"] == found["verdict"]["guided"] == answer
    assert len(found["episodes"]["episodes"]) == limit and found["verdict"]["options"] == ["--guided"]


def test_a_guided_model_is_named_as_guided(tiny_models, quick_cli, monkeypatch):
    monkeypatch.setattr("fovtui.searchers.guided.model.threshold", lambda *_: -1000.0)  # it then ends in three looks
    small = "--glimpse-size", 64, "--threads", 1, "--limit", 1
    found = json.loads(quick_cli("check", tiny_models / "qwen35", "--guided", *small, "--json").out)
    assert found["model"].endswith("-guided") and found["model"] in found["verdict"]["text"]
    assert found["guided"]["found"]["n"] == 1 and found["guided"]["condition"] == "geisler-perry"
    assert found["speed"]["seconds_per_step"] and found["loads"]["memory_bytes"]


def test_random_weights_cannot_and_are_pointed_to_guided_search(tiny_models, quick_cli):
    small = "--glimpse-size", 64, "--threads", 1, "--max-tokens", 32, "--limit", 36
    verdict = json.loads(quick_cli("check", tiny_models / "qwen3vl", *small, "--json").out)["verdict"]
    assert (verdict["answer"], verdict["points"], verdict["guided"]) == ("cannot", False, None)
    assert f"`fovtui check {tiny_models / 'qwen3vl'} --guided`" in " ".join(verdict["advice"])


def test_a_check_can_be_cancelled(trials):
    cancel, scenes = threading.Event(), SceneSet("test", "test", tuple(trials))
    with pytest.raises(Cancelled), Budget(600, cancel, lambda doing: (cancel.set(), budget.over.wait())) as budget:
        list(examine(scripted_model(lambda request: "Yes"), scenes, CheckOptions(), budget))


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        ("Hmm", "finish its episodes"),
        (EngineFault("it crashed"), "finish its episodes"),
        ("ABSENT", "find most targets"),
    ],
)
def test_a_model_that_answers_well_but_cannot_search_does_not_pass(trials, reply, text):
    sees = seeing(trials, "x={:.2f}, y={:.2f}".format)
    found = check(lambda request: reply if request.messages[0].role == "system" else sees(request), trials)
    assert found["verdict"]["answer"] != "can" and text in found["verdict"]["text"]
    assert found["verdict"]["points"] and found["speed"]["seconds_per_step"]


def test_empty_replies_are_not_wrong_answers(trials):
    sees = seeing(trials, "x={:.2f}, y={:.2f}".format)
    found = check(lambda request: "" if "thing5 " in request.messages[0].text else sees(request), trials)
    assert (found["existence"]["accuracy"]["count"], found["existence"]["accuracy"]["n"]) == (35, 35)
    silent = check(lambda request: "", trials)
    assert silent["existence"]["accuracy"]["n"] == 0 and "cannot give answers" in silent["verdict"]["text"]


def test_a_server_that_is_down_is_not_retried_for_longer_than_the_budget(quick_cli):
    with MockServer(lambda body: error(503, "out of memory")) as server:
        done = quick_cli("check", "served", "--server", server.url, "--minutes", 0.13, code=1)
    assert "out of memory" in done.err and len(server.requests) == 3


def test_a_servers_error_is_shown_when_the_time_runs_out_before_it_is_asked_again(trials):
    budget = Budget(600, threading.Event(), lambda doing: "failed" in doing and budget.over.set())
    with (
        MockServer(lambda body: searching(body) if is_probe(body) else error(503, "out of memory")) as server,
        closing(open_searcher(Origin("served", ModelOptions(server=server.url)))) as model,
    ):
        *_, verdict = examine(model, SceneSet("test", "test", tuple(trials)), CheckOptions(), budget)
    assert verdict.facts["answer"] == "too-few-trials" and "out of memory" in verdict.lines[-1]


def test_a_drawn_scene_is_asked_about_what_it_holds_and_lacks():
    own = load_set("objects").trials[:6]
    pictures = list(by_picture(own, 200, other_objects=True))
    assert {trial for trials in pictures for trial in trials} >= set(own)
    for trials in pictures:
        slots = layout(ObjectsRecipe.parse(trials[0].source))
        assert [trial.present for trial in trials] == [True, False] * 9 and len({trial.key for trial in trials}) == 18
        for trial in trials:
            centres = [(slot.x, slot.y) for slot in slots if slot.name == trial.target]
            assert trial.present == bool(centres)
            assert [box.center for box in trial.boxes] == [pytest.approx(centre, abs=1) for centre in centres]
    assert [len(trials) for trials in by_picture(own, 200, other_objects=False)] == [1] * 6


def test_the_plan_is_the_same_whatever_the_answers_but_for_a_useless_first_try():
    pictures = list(by_picture(load_set("objects").trials, 54, other_objects=True))
    model = scripted_model(
        lambda request: "Hmm" if not request.grammar else "Yes" if "Yes" in request.grammar else "x=0, y=0"
    )
    with Budget(3600, threading.Event(), lambda doing: None) as budget:
        answers = ask(model, pictures, budget)
    assert (len(answers.existence), len(answers.localization), len(model.engine.requests)) == (54, 27, 85)
    assert {request.max_tokens for request in model.engine.requests if not request.grammar} == {48}


@pytest.mark.parametrize(("pictures", "each"), [(1, 18), (2, 9), (2, 18), (11, 18), (20, 3), (3, 1), (8, 1), (48, 1)])
@pytest.mark.parametrize("correlation", [0, 0.3])
def test_intervals_hold_when_answers_share_pictures(pictures, each, correlation):
    stream, spread = np.random.default_rng(0), correlation and 1 / correlation - 1
    for truth in 0.05, 0.3, 0.5, 0.7, 0.85, 0.98, 1:
        alike = spread and truth < 1
        chances = stream.beta(truth * spread, (1 - truth) * spread, (500, pictures)) if alike else truth
        checks = stream.binomial(each, chances, (500, pictures)).tolist()
        intervals = [Share(tuple((right, each) for right in counts)).interval for counts in checks]
        assert sum(low <= truth <= high for low, high in intervals) >= 0.93 * 500, truth
