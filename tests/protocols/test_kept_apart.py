"""What differs is never pooled or taken for done, and what is the same resumes."""

import threading
from contextlib import closing
from dataclasses import replace

import pytest

from fovtui.errors import InputError
from fovtui.protocols.design import Design
from fovtui.protocols.run.loop import Run
from fovtui.protocols.watch import Duel, repeat_of, trial_number, watched_attempt
from fovtui.reporting.figures.catalog import FIGURES
from fovtui.reporting.report import build_report
from fovtui.search.frame import Box
from fovtui.searchers.base import Origin
from fovtui.searchers.baselines.blind import RandomSearcher
from fovtui.searchers.registry import open_searcher
from fovtui.stimuli.sets import load_set
from fovtui.stimuli.trial import balanced
from fovtui.study.groups import list_groups
from fovtui.study.read import read_records
from fovtui.study.resume import shard_gaps
from fovtui.study.trials import read_trials
from fovtui.study.write import CORRECTED
from tests.support.mock_server import MockServer
from tests.support.scripted import Heard, run_searchers

ONE = ["--limit", 1, "--seeds", 1, "-c", "crop", "--glimpse-size", 64, "--no-questions"]


@pytest.fixture(scope="module")
def trials():
    return tuple(balanced(load_set("objects").trials, 2))


@pytest.fixture
def chance():
    return RandomSearcher()


def sizes(study):
    return {group.label: group.episodes for group in list_groups(study)}


def test_watched_and_duel_episodes_stay_apart_and_a_run_makes_its_own(study, trials, chance):
    watched_attempt(study, chance, trials[0], "crop", 0).finish()
    Duel(study, chance, "you", "crop", 1, "kitty").model_episode(trials[1], threading.Event())
    assert run_searchers(study, [chance], limit=2, condition=["crop"], seeds=2).made == 4
    assert sizes(study) == {"random (watched)": 2, "random": 4}


def test_a_repeat_is_named_after_its_group_and_left_out_of_the_headline(study):
    with MockServer() as server:
        served = {"model": "served", "server": server.url, "glimpse_size": 64}
        searchers = [served, served | {"name": "careful", "memory": [1, 2]}]
        with Run(Design({"limit": 2, "seeds": 1, "condition": ["crop"], "questions": False}, searchers)) as run:
            run.find_models()
            run.start(study)
        for episode, memory in (3, 5), (7, 6):
            again = repeat_of(study, episode, memory=memory)
            with closing(open_searcher(again.origin)) as searcher:
                watched_attempt(study, searcher, again.trial, again.condition, again.seed).finish()
    assert list(sizes(study))[3:] == ["careful (watched, memory=5)", "careful (watched, memory=6)"]
    report = build_report(study)
    for name in "summary", "tfp-curves":
        [legend] = FIGURES[name].draw(report).legends
        assert [text.get_text() for text in legend.get_texts()] == [
            "careful (memory=1)",
            "careful (memory=2)",
            "served",
        ]


def test_an_old_served_group_is_extended_only_by_a_model_with_its_key(format_1, quick_cli):
    def run(listing):
        with MockServer().follow({"listing": listing, "steps": ["ABSENT"]}) as server:
            old = ["--thinking", "--limit", 4, "--seeds", 3, "-c", "crop"]
            return quick_cli("run", "--model", "m", "--server", server.url, *old).err

    assert "12 episodes and 6 one-shot questions to run" in run({"root": "weights"})
    assert "4 episodes to run, 8 already done" in run({})


def test_episodes_that_filled_the_context_are_repeated_when_there_is_room(quick_cli, study):
    def run(context):
        steps = ["LOOK: x=0.2, y=0.3", "LOOK: x=0.7, y=0.3", "LOOK: x=0.7, y=0.8", "ABSENT"]
        with MockServer().follow({"steps": steps, "context": context, "listing": {"max_model_len": context}}) as server:
            quick_cli("run", "--model", "m", "--server", server.url, *ONE)
        return [(record.id, record.episode.outcome) for record in read_records(study)]

    assert run(2000) == run(2000) == [(1, "cap")]
    assert run(20_000) == run(2000) == [(2, "absent")]


def test_corrected_boxes_are_announced_and_the_earlier_kept(study, trials, chance):
    heard = Heard()
    told = heard.messages
    old = next(trial for trial in trials if trial.present)
    new = replace(old, boxes=(Box(1, 2, 30, 40),))
    for trial in old, old, new, new:
        run = Run(Design({"condition": ["crop"], "seeds": 1}))
        run.trials, run.models = (trial,), [[chance]]
        run.start(study, heard)
    assert len(told) == 1 and f"1 trial ({old.image}:{old.target})" in told[0]
    assert study.note(CORRECTED + old.key) == [{"present": True, "boxes": [list(box) for box in old.boxes]}]
    watched_attempt(study, chance, old, "crop", 0).finish()
    assert [trial.boxes for trial in read_trials(study).values()] == [new.boxes]


def test_an_episode_is_repeated_with_all_its_settings(quick_cli, study, tmp_path, monkeypatch, empty_machine):
    (prompt := tmp_path / "mine.txt").write_text("Look about. {scale}", encoding="utf-8")
    with MockServer() as server:
        settings = ["--prompt", prompt, "--memory", 2, "--temperature", 1, "--coordinates", "0-1-yx", "--thinking"]
        quick_cli("run", "--model", "served", "--server", server.url, *ONE, *settings)
        [first] = read_records(study)
        prompt.write_text("Edited since.", encoding="utf-8")
        again = repeat_of(study, 1)
        searcher = open_searcher(again.origin)
        second = watched_attempt(study, searcher, again.trial, again.condition, again.seed).finish()
        searcher.close()
    assert (second.searcher.as_run(), second.episode.fixations) == (first.searcher, first.episode.fixations)
    changed = replace(again.origin.options, memory=5, thinking=False, thinking_budget=None)
    assert repeat_of(study, 2, memory=5, thinking=False).origin == Origin("served", changed, "served")
    monkeypatch.setenv("FOVTUI_API_KEY", "sk-secret")
    with pytest.raises(InputError, match="send your API key"):
        repeat_of(study, 1)
    with pytest.raises(InputError, match="no episode 9"):
        repeat_of(study, 9)


def test_a_trial_is_found_by_name(trials):
    assert trial_number(trials, f"{trials[1].image}:{trials[1].target.upper()}") == 1
    with pytest.raises(InputError, match="has no trial"):
        trial_number(trials, "none.png")


def test_a_mistaken_shard_is_forgotten_with_its_group(quick_cli, study):
    with MockServer() as server:
        for memory in 1, 2:
            options = [*ONE[2:], "--limit", 2, "--shard", "1/2", "--memory", memory]
            quick_cli("run", "--model", "served", "--server", server.url, *options)
    assert "differ in memory" in [*map(" ".join, shard_gaps(study))][-1]
    quick_cli("groups", "rm", "served (memory=2)", "--yes")
    assert [*map(" ".join, shard_gaps(study))] == ["Shard 2 of 2 is missing. Import it for the whole design."]
