"""Runs on real llama.cpp: the local engine, and llama-server on loopback."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import closing

import httpx
import pytest

from fovtui.options import ModelOptions
from fovtui.protocols.attempt import SearcherAttempt
from fovtui.searchers.base import Origin
from fovtui.searchers.registry import find_searchers, open_searcher
from fovtui.stimuli.sets import load_set
from fovtui.study.read import read_answers, read_records
from tests.support.scripted import run_searchers


def raw_replies(episode):
    return [reply["raw"] for step in episode.steps for reply in step.detail["replies"]]


@pytest.mark.parametrize("name", ["qwen35", "qwen3vl", "gemma4", "gemma4-noncausal", "glm4v"])
def test_a_seed_gives_the_same_episode_alone_and_inside_a_study(tiny_models, study, name):
    spec = str(tiny_models / name)
    options = ModelOptions(max_tokens=32, glimpse_size=128, context=4096, threads=1, thinking=False)
    run_searchers(
        study, find_searchers(Origin(spec, options), (1.0, 0.6)), limit=1, condition=["crop", "sharp"], seeds=2
    )
    records = list(read_records(study))
    assert len(records) == 8 and all(record.episode.outcome != "failed" for record in records)
    assert all(answer.yes is not None for answer in read_answers(study) if answer.question == "existence")
    with closing(open_searcher(Origin(spec, options))) as model:
        alone = SearcherAttempt(None, model, records[0].trial, "crop", 1).finish()
    assert alone.searcher == records[-1].searcher
    assert raw_replies(alone.episode) == raw_replies(records[-1].episode)


@pytest.fixture(scope="module")
def llama_server(tiny_models):
    program = os.environ.get("FOVTUI_LLAMA_SERVER") or shutil.which("llama-server")
    if not program:
        pytest.skip("needs llama-server on PATH or in FOVTUI_LLAMA_SERVER")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    folder, url = tiny_models / "qwen3vl", f"http://127.0.0.1:{port}"
    files = [
        "-m",
        folder / "model.gguf",
        "--mmproj",
        folder / "mmproj.gguf",
        "--alias",
        "tiny",
        "--api-key",
        "test-key",
    ]
    sizes = ["--host", "127.0.0.1", "--port", str(port), "-c", "4096", "--parallel", "2", "--threads", "1"]
    with subprocess.Popen([program, *files, *sizes], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while True:
                assert process.poll() is None, "llama-server did not start"
                try:
                    if httpx.get(f"{url}/health", trust_env=False).is_success:
                        break
                except httpx.TransportError:
                    time.sleep(0.1)
            yield url
        finally:
            process.kill()


def test_a_run_on_llama_server(cli, study, llama_server):
    design = ["--limit", 2, "--seeds", 2, "-c", "crop", "--glimpse-size", 256, "--max-tokens", 32, "--jobs", 2]
    words = ["run", "--model", "tiny", "--server", llama_server, *design, "--retries", 0]
    assert "FOVTUI_API_KEY" in cli(*words, code=1, env={"FOVTUI_API_KEY": "wrong"}).stderr
    cli(*words, "--grammar", env={"FOVTUI_API_KEY": "test-key"})
    records = list(read_records(study))
    assert len(records) == 4 and {record.episode.outcome for record in records} <= {"found", "absent"}
    replies = [reply for record in records for step in record.episode.steps for reply in step.detail["replies"]]
    assert any(reply["reuse"]["tokens_reused"] > 100 for reply in replies)


def test_llama_server_keeps_the_history_until_its_context_fills(llama_server, monkeypatch):
    monkeypatch.setenv("FOVTUI_API_KEY", "test-key")
    only_looks = 'root ::= "LOOK: x=0." [1-9] ", y=0." [1-9]'
    monkeypatch.setattr("fovtui.searchers.prompted.coordinates.Coordinates.directive_grammar", only_looks)
    with closing(
        open_searcher(Origin("tiny", ModelOptions(server=llama_server, grammar=True, glimpse_size=448)))
    ) as model:
        episode = SearcherAttempt(None, model, load_set("objects").trials[0], "crop", 0).finish().episode
    assert episode.outcome == "cap" and "context" in episode.reason and 2 < len(episode.steps) < 10
