"""`fovtui run` as a process, against a mock server: resuming, shards, and everything that can stop it."""

import json
import os
import random
import signal
import subprocess
import sys
import threading
import time

import pytest

from fovtui.study.read import read_answers, read_records
from fovtui.study.store import Study
from tests.support.mock_server import MockServer, error, is_probe, searching, stream, tokens_in

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")
KILLS = int(os.environ.get("FOVTUI_KILLS", "4"))


@pytest.fixture
def server():
    with MockServer() as running:
        yield running


def arguments(server, seeds=3, limit=2):
    design = ["--limit", str(limit), "--seeds", str(seeds), "-c", "sharp", "--glimpse-size", "64", "--jobs", "3"]
    return ["run", "--model", "served", "--server", server.url, *design]


def start(folder, *words, **options):
    command = [sys.executable, "-m", "fovtui", *words, "--study", "fovtui.db"]
    return subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, encoding="utf-8", **options)


def contents(path):
    with Study(path, create=False) as study:
        assert study.query("PRAGMA integrity_check") == [("ok",)]
        episodes = [
            (r.trial.key, r.rater, r.episode.outcome, r.episode.fixations, [step.answer for step in r.episode.steps])
            for r in read_records(study)
        ]
        return sorted(episodes), sorted((a.trial.key, a.question, a.yes, a.point) for a in read_answers(study))


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    """What the usual design leaves in a study when nothing goes wrong."""
    folder = tmp_path_factory.mktemp("undisturbed")
    with MockServer() as server, start(folder, *arguments(server)) as process:
        assert "6 episodes (" in process.communicate()[1]
    return contents(folder / "fovtui.db")


def test_a_dry_run_counts_what_is_left_and_touches_nothing(quick_cli, server, tmp_path):
    counted = quick_cli(*arguments(server), "--temperature", 0, "--temperature", 1, "--dry-run").out
    assert "2 trials × 1 condition × 3 seeds × 2 searchers\nserved: 12 episodes and 3 one-shot questions" in counted
    assert not server.headers and not list(tmp_path.glob("*.db"))
    quick_cli("run", "-m", "random", "--limit", 2, "--seeds", 1)
    assert (
        "random: 36 episodes to run, 4 already done" in quick_cli("run", "-m", "random", "--limit", 4, "--dry-run").out
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--shard", "0/4"], "from 1 to N"),
        (["--jobs", "2"], "--jobs needs --server"),
        (["--temperature", "nan"], "--temperature takes"),
        (["--model", "qwen3-vl-2"], "Did you mean"),
    ],
)
def test_bad_usage_is_refused_before_any_work(quick_cli, tmp_path, words, message):
    assert message in quick_cli("run", "--model", "random", *words, code=2).err
    assert not list(tmp_path.glob("*.db"))


def test_a_mistyped_second_served_model_is_refused_before_the_first_runs(quick_cli, server):
    assert "no model called 'typo'" in quick_cli(*arguments(server), "--model", "typo", code=2).err
    assert all(map(is_probe, server.requests))


def test_merged_shards_give_the_unsharded_report(quick_cli, server):
    def report(study):
        return json.loads(quick_cli("report", "--format", "json", "--study", study).out)["groups"]

    design = arguments(server, limit=3)
    quick_cli(*design, "--study", "whole.db")
    for index in (1, 2):
        quick_cli(*design, "--shard", f"{index}/2", "--study", f"{index}.db")
    assert "shard 1" in quick_cli("import", "2.db").err.lower()
    assert "shard 1" not in quick_cli("import", "1.db").err.lower()
    assert report("fovtui.db") == report("whole.db") != []


def test_a_server_that_goes_down_stops_the_run_resumably(cli, server, tmp_path, undisturbed):
    key = "sk-very-secret"
    server.respond = lambda body: searching(body) if len(server.requests) < 9 else error(503, f"down, dear {key}")
    done = cli(*arguments(server), "--retries", 1, code=1, env={"FOVTUI_API_KEY": key})
    assert "is not answering" in done.stderr and key not in done.stderr
    assert "failed" not in [outcome for _, _, outcome, *_ in contents(tmp_path / "fovtui.db")[0]]
    server.respond = searching
    cli(*arguments(server), env={"FOVTUI_API_KEY": key})
    assert contents(tmp_path / "fovtui.db") == undisturbed
    assert not any(key.encode() in file.read_bytes() for file in tmp_path.glob("fovtui.db*"))


def test_a_server_that_drops_glimpses_stops_the_run_before_an_episode_is_spoilt(cli, server, tmp_path):
    server.respond = lambda body: stream(body, "LOOK: x=0.1, y=0.1", tokens=tokens_in(body["messages"][-4:]))
    assert "dropping earlier glimpses" in cli(*arguments(server), code=1).stderr
    assert {outcome for _, _, outcome, *_ in contents(tmp_path / "fovtui.db")[0]} == {"interrupted"}


def test_two_writers_double_nothing(server, tmp_path, undisturbed):
    for writer in [start(tmp_path, *arguments(server)) for _ in range(2)]:
        assert "Traceback" not in writer.communicate()[1] and writer.returncode == 0
    assert contents(tmp_path / "fovtui.db") == undisturbed


@posix
def test_ctrl_c_while_the_server_is_silent(cli, server, tmp_path, undisturbed):
    stuck, released = threading.Event(), threading.Event()
    server.respond = lambda body: (
        searching(body) if len(server.requests) < 9 else stuck.set() or (released.wait() and "")
    )
    # A shell's background jobs inherit an ignored SIGINT.
    with start(
        tmp_path, *arguments(server), preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        assert stuck.wait(60)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=60)[1]
    released.set()
    assert process.returncode == 130 and "resumes" in said and "Traceback" not in said
    server.respond = searching
    cli(*arguments(server))
    assert contents(tmp_path / "fovtui.db") == undisturbed


@posix
def test_a_full_disk(cli, server, tmp_path, undisturbed):
    import resource

    Study(tmp_path / "fovtui.db").close()
    with start(
        tmp_path, *arguments(server), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000,) * 2)
    ) as process:
        said = process.communicate()[1]
    assert process.returncode == 1 and "disk is full" in said and "Traceback" not in said
    assert contents(tmp_path / "fovtui.db")[0]
    cli(*arguments(server))
    assert contents(tmp_path / "fovtui.db") == undisturbed


def test_kill_9_at_random_moments_loses_and_doubles_nothing(cli, server, tmp_path):
    moments, words, finished = random.Random(0), arguments(server, seeds=3 * KILLS), []
    for _ in range(KILLS):
        until = len(server.requests) + moments.randrange(12)
        with start(tmp_path, *words) as process:
            while process.poll() is None and not (len(server.requests) >= until and (tmp_path / "fovtui.db").exists()):
                time.sleep(0.001)
            time.sleep(moments.uniform(0, 0.01))
            process.kill()
        now = [episode for episode in contents(tmp_path / "fovtui.db")[0] if episode[2] != "interrupted"]
        assert all(episode in now for episode in finished)
        finished = now
    assert 0 < len(finished) < 6 * KILLS
    cli(*words)
    cli(*words, "--study", "calm.db")
    assert contents(tmp_path / "fovtui.db") == contents(tmp_path / "calm.db")
