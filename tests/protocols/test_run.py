import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fovtui.engines.base import EngineFault
from fovtui.errors import Cancelled, FovtuiError
from fovtui.options import RunOptions
from fovtui.protocols.design import Design
from fovtui.protocols.run.loop import Run
from fovtui.protocols.run.tasks import RunListener, staggered
from fovtui.protocols.run.work import work_left
from fovtui.reporting.report import build_report
from fovtui.searchers.baselines.blind import RandomSearcher
from fovtui.searchers.prompted.coordinates import Coordinates
from fovtui.stimuli.trial import Trial
from fovtui.study.read import read_answers, read_records
from fovtui.study.searchers import searcher_labels
from tests.support.mock_server import MockServer
from tests.support.scripted import Heard, run_searchers, scripted_model


@pytest.fixture
def design():
    return {"limit": 2, "condition": ("crop", "sharp"), "seeds": 2}


def working(request):
    asked = request.messages[-1].text
    return "Yes" if "yes or no" in asked else "x=0.25, y=0.5" if "Point at" in asked else "ABSENT"


def run(study, design, script, temperatures=(0.6,), **options):
    model = scripted_model(script)
    run_searchers(study, [model.varied(temperature=each) for each in temperatures], **design | options)
    return model.engine.requests


def outcomes(study):
    return dict(study.query("SELECT outcome, count(*) FROM episodes GROUP BY 1"))


def test_each_trial_has_its_questions_once_and_then_its_sharp_episodes(study, design):
    requests = run(study, design, working, temperatures=(0.6, 1))
    assert outcomes(study) == {"absent": 16}
    asked = 1 + Run(Design(design)).trials[0].present
    assert [len(request.messages) for request in requests[: asked + 8]] == [1] * asked + [2] * 8
    assert len({id(request.messages[-1].picture) for request in requests[: asked + 4]}) == 1
    answers = sorted((answer.question, answer.yes, answer.point) for answer in read_answers(study))
    assert answers == [("existence", True, None)] * 2 + [("localization", None, (420, 525))]
    assert run(study, design, working, temperatures=(1, 0.6)) == []
    assert len(run(study, design, working, temperatures=(0,))) == 8


def test_a_question_that_the_engine_fails_on_is_no_wrong_answer_and_is_asked_again(study, design):
    run(study, design, lambda request: EngineFault("it crashed") if len(request.messages) == 1 else "ABSENT")
    assert outcomes(study) == {"absent": 8} and not read_answers(study)
    assert len(run(study, design, working)) == len(read_answers(study)) == 3


def test_even_a_false_start_keeps_its_label(study, design):
    with pytest.raises(FovtuiError):
        run(study, design, lambda request: "Hm.", temperatures=(2,))
    run(study, design, working)
    assert sorted(searcher_labels(study).values()) == ["scripted", "scripted (temperature=0.6)"]


def test_there_is_news_from_inside_an_episode(study, design):
    run(study, design, working, listener=(heard := Heard()))
    assert "scripted: 0 of 8 episodes; existence question: answering (3 characters)" in heard.news
    assert "scripted: 0 of 8 episodes; glimpse 1: answering (6 characters)" in heard.news


@pytest.mark.parametrize("failure", ["Hm.", EngineFault("out of memory")])
@pytest.mark.parametrize("jobs", [1, 4])
def test_a_model_that_always_fails_stops_the_run_and_leaves_nothing_in_the_way(study, design, failure, jobs):
    with pytest.raises(FovtuiError, match=r"failed every episode \(5 in a row\).*(no directive twice|out of memory)"):
        run(study, design, lambda request: failure, jobs=jobs)
    assert set(outcomes(study)) == {"interrupted"} and not read_answers(study)
    run(study, design, working, jobs=jobs)
    assert outcomes(study) == {"absent": 8} and len(read_answers(study)) == 3


def test_failed_episodes_are_finished_work_until_asked_for_again(study, design):
    run(study, design, lambda request: "Hm.", keep_going=True)
    assert run(study, design, working) == [] and outcomes(study) == {"failed": 8}
    run(study, design, working, retry_failed=True)
    assert outcomes(study) == {"absent": 8}
    assert all(answer.yes or answer.point for answer in read_answers(study))
    assert run(study, design, working, retry_failed=True) == []


def test_one_trial_that_always_fails_does_not_stop_a_model_that_works(study, design):
    design = design | {"condition": ["sharp"], "seeds": 12, "questions": False}
    run(study, design, ["ABSENT"] * 12 + [EngineFault("no")] * 12)
    assert outcomes(study) == {"absent": 12, "failed": 12}
    assert {record.episode.reason for record in read_records(study)} == {None, "no"}


def test_jobs_are_in_flight_together(study, design):
    together = threading.Barrier(4, timeout=30)
    design = design | {"questions": False}
    run(study, design, lambda request: together.wait() < 4 and "ABSENT", jobs=4)
    assert outcomes(study) == {"absent": 8}


@given(st.integers(0, 30), st.integers(0, 30), st.integers(1, 9))
def test_shards_split_the_trials_evenly_whatever_their_order(present, absent, shards):
    trials = tuple(Trial(f"{number}.jpg", "cup", number < present) for number in range(present + absent))
    parts = [Run(Design({"shard": f"{index + 1}/{shards}"})) for index in [*range(shards), 0]]
    for part in parts:
        part.trials = trials
    backwards = parts.pop()
    backwards.trials = trials[::-1]
    assert sorted(trial.key for part in parts for trial in part.share) == sorted(trial.key for trial in trials)
    for kind in (True, False):
        sizes = [sum(trial.present is kind for trial in part.share) for part in parts]
        assert max(sizes) - min(sizes) <= 1
    assert backwards.share == parts[0].share[::-1]


def test_an_opening_prompt_is_sent_a_round_before_the_seeds_that_share_it():
    trials = [Trial(f"{number}.jpg", "cup") for number in range(9)]
    tasks = work_left(None, "", [RandomSearcher()], trials, RunOptions()).tasks
    order = staggered(tasks, 16)
    assert staggered(tasks, 1) == tasks and set(order) == set(tasks)
    assert all(
        order.index(task) - order.index(task._replace(seed=0, opens=True)) >= 12 for task in tasks[30:] if task.seed
    )


def test_each_searcher_has_its_own_options_and_nothing_is_printed(study, capsys):
    with MockServer() as server:
        served, sweep = {"model": "served", "server": server.url, "glimpse_size": 64}, {"temperature": [0, 1]}
        searchers = [served | sweep | {"memory": 1}, served, {"model": "random", "memory": [1, 2]} | sweep]
        with Run(Design({"limit": 1, "condition": ["sharp"], "seeds": 6, "jobs": 2}, searchers)) as run:
            run.find_models()
            assert run.start(study, heard := Heard()).made == 24
    assert [report.partition(" episodes")[0] for report in heard.reports[::2]] == [
        "served (memory=1): 12",
        "served (memory=all, temperature=0.6): 6",
        "random: 6",
    ]
    settings = [record.searcher.settings for record in read_records(study)]
    assert {(s.get("memory"), s.get("temperature")) for s in settings} == {(1, 0), (1, 1), (None, 0.6), (None, None)}
    assert {answer.searcher.name for answer in read_answers(study)} == {"served"}
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_cancelled_run_keeps_what_it_finished_and_resumes(study, design, jobs):
    cancel = threading.Event()

    class Stops(RunListener):
        def status(self, text, done=0, total=None):
            if done:
                cancel.set()

    with pytest.raises(Cancelled):
        run(study, design, working, jobs=jobs, listener=Stops(), cancel=cancel)
    assert 1 <= (kept := outcomes(study)["absent"]) <= 2 * jobs
    assert run_searchers(study, [scripted_model(working)], **design).made == 8 - kept


def thousandths(script):
    return [scripted_model(script, coordinates=Coordinates(1000))]


def test_an_episodes_outcome_depends_on_that_episode_alone(study):
    corner, elsewhere = "FOUND: x=90, y=95", "FOUND: x=700, y=300"
    model = thousandths([corner, elsewhere, corner, corner, corner])
    run_searchers(study, model, heard := Heard(), limit=5, seeds=1, condition=["sharp"], questions=False)
    assert outcomes(study) == {"found": 5} and not heard.messages and not build_report(study).notes


def test_a_group_that_keeps_to_the_top_left_tenth_stops_the_run_and_the_report_says_so(study):
    model, design = (
        thousandths(lambda request: "FOUND: x=45, y=100"),
        {"seeds": 2, "condition": ["sharp"], "questions": False},
    )
    run_searchers(study, model, heard := Heard(), limit=2, **design)
    assert len(heard.messages) == 1 and "top left tenth" in heard.messages[0]
    with pytest.raises(FovtuiError, match=r"top left tenth.*⟨coordinates⟩ 0-100.*⟨keep_going⟩"):
        run_searchers(study, model, limit=8, **design)
    assert outcomes(study) == {"found": 5}
    [note] = build_report(study).notes
    assert "top left tenth" in note and "--coordinates 0-100" in note
    assert run_searchers(study, model, limit=8, keep_going=True, **design).made == 11
