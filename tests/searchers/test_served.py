"""Whole runs against servers that refuse or leave out what others take."""

import pytest

from fovtui.errors import FovtuiError, InputError
from fovtui.options import ModelOptions
from fovtui.protocols.design import Design
from fovtui.protocols.run.loop import Run
from fovtui.search.frame import Point
from fovtui.searchers.base import Origin
from fovtui.searchers.registry import find_searchers
from fovtui.stimuli.sets import load_set
from fovtui.study.read import read_records
from tests.support.mock_server import MockServer, is_probe, text_of

ON_THOUSANDTHS = ["--model", "m", "--coordinates", "0-1000", "--glimpse-size", 64, "-c", "sharp", "--seeds", 1]


@pytest.fixture
def server():
    with MockServer() as running:
        yield running


@pytest.fixture
def find(server):
    def find(spec, **options):
        return find_searchers(
            Origin("m", ModelOptions(server=server.follow(spec).url, **{"glimpse_size": 128} | options))
        )[0]

    return find


@pytest.fixture
def run(find, study):
    trial = next(trial for trial in load_set("objects").trials if trial.present)

    def run(spec, **options):
        searcher = find(spec, **options)
        planned = Run(Design({"condition": ["sharp"], "seeds": 1}))
        planned.trials, planned.models = (trial,), [[searcher]]
        planned.start(study)
        (record,) = (record for record in read_records(study) if record.searcher.key == searcher.identity.key)
        assert (record.episode.outcome, record.episode.found) == ("found", Point(1344, 630))
        return record

    return run


@pytest.mark.parametrize(
    ("spec", "refused", "not_applied"),
    [
        ({"refuse": ["max_tokens"], "refusal": "Send 'max_completion_tokens', not 'max_tokens'."}, ["max_tokens"], []),
        (
            {"refuse": ["top_p", "temperature"], "refusal": "Unsupported parameter: '{k}'."},
            ["temperature", "top_p"],
            ["temperature", "top_p"],
        ),
        (
            {"refuse": ["reasoning_effort"], "refusal": "Reasoning is mandatory here and cannot be disabled."},
            ["reasoning_effort"],
            ["thinking"],
        ),
        ({"refuse": ["chat_template_kwargs"], "refusal": "Unknown: {k}"}, ["chat_template_kwargs"], []),
        ({"no_system": "Roles have to alternate, beginning with user."}, ["system"], ["system"]),
        ({"models_status": 401}, [], []),
        ({"finish": None}, [], []),
        ({"thought": "left?", "thought_as": "parts", "text_parts": True}, [], ["thinking"]),
    ],
)
def test_a_group_claims_only_what_applied(run, server, spec, refused, not_applied):
    record = run(spec)
    settings, last = record.searcher.settings, server.requests[-1]
    assert record.provenance["refused"] == refused
    assert settings.get("not_applied", "") == ", ".join(not_applied) and not settings.keys() & not_applied
    assert record.episode.steps[0].reasoning == spec.get("thought", "")
    assert last.get("max_tokens", last.get("max_completion_tokens")) == 512
    assert "single eye" in text_of(last["messages"][0])


def test_a_refused_temperature_cannot_be_swept(find):
    with pytest.raises(InputError, match="refuses a temperature"):
        find_searchers(find({"refuse": ["temperature"], "refusal": "No."}).origin, [0, 1])


@pytest.mark.parametrize("listing", [{"max_model_len": 8000}, {}])
def test_a_request_asks_only_for_the_room_that_is_left(run, server, listing):
    last = run({"context": 8000, "listing": listing}, thinking=True).episode.steps[-1]
    assert server.requests[-1]["max_tokens"] == 8000 - last.detail["replies"][0]["prompt_tokens"]


def test_a_server_that_does_not_read_pictures_is_refused(run, study):
    with pytest.raises(FovtuiError, match="not reading the pictures") as refused:
        run({"image_tokens": 0})
    assert not isinstance(refused.value, InputError) and not list(read_records(study))


def test_two_models_under_one_name_are_two_groups(run, find):
    one, two = (run({"listing": {"root": root}}) for root in ("/home/ann/one/final", "/home/ann/two/final"))
    assert one.searcher.key != two.searcher.key and "/home/ann" not in repr((one, two))
    metas = [{"n_params": 2, "n_ctx": 4096}, {"n_params": 2, "n_ctx": 8192}, {"n_params": 4, "n_ctx": 4096}]
    small, roomier, large = (find({"listing": {"meta": meta}}).identity for meta in metas)
    assert small == roomier != large


def test_a_model_swapped_before_its_turn_is_noticed(find, server):
    searcher = find({"listing": {"root": "a/one"}})
    server.follow({"listing": {"root": "b/two"}})
    with pytest.raises(FovtuiError, match="another model"):
        searcher.load()


def test_a_dry_run_counts_what_a_run_then_does_and_guesses_nothing_of_a_server_that_is_down(quick_cli, server):
    spec = {"listing": {"root": "a/one"}, "refuse": ["top_p"], "refusal": "No top_p.", "steps": ["ABSENT"]}
    options = [*ON_THOUSANDTHS, "--server", server.follow(spec).url, "--limit", 1, "--memory", 1, "--memory", 2]
    planned = quick_cli("run", *options, "--dry-run").out.splitlines()
    assert not server.headers
    said = quick_cli("run", *options).err
    assert set(planned) < set(said.splitlines()) and "does not apply: top_p." in said
    server.follow({"models_status": 503})
    assert quick_cli("run", *options, "--dry-run").out.count("to run (at most: its server is down") == 2
    assert "not answering" in quick_cli("run", *options, "--retries", 0, code=1).err
    server.follow(spec | {"listing": {"root": "b/two"}})
    assert "already" not in quick_cli("run", *options, "--dry-run").out


@pytest.mark.parametrize("more", [[], ["--jobs", 2]])
def test_whole_percentages_stop_the_run(quick_cli, server, more):
    server.follow({"steps": ["FOUND: x=80, y=60"], "point": "x=80, y=60"})
    options = [*ON_THOUSANDTHS, "--server", server.url, "--limit", 8, *more]
    assert "it needs --coordinates 0-100." in quick_cli("run", *options, code=1).err


def test_percentages_are_advised_their_own_scale(run):
    spec = {"steps": ["LOOK: x=20.5, y=30.5", "FOUND: x=80.0, y=60.0"]}
    with pytest.raises(FovtuiError, match=r"--coordinates 0-100\b"):
        run(spec)
    assert run(spec, coordinates="0-100").episode.fixations[1].fractions == pytest.approx((0.205, 0.305))


def test_pixels_are_those_of_the_glimpse(run, server):
    run({"steps": ["FOUND: x=256, y=120"]}, coordinates="pixels", glimpse_size=320)
    assert "320 at the right edge, and y from 0 at the top to 200" in text_of(server.requests[-1]["messages"][0])


def test_an_empty_answer_is_asked_again_on_resume(run, server):
    run({"exists": "", "point": ""})
    for questions in (2, 0):
        server.requests.clear()
        run({})
        assert sum(not is_probe(body) for body in server.requests) == questions
