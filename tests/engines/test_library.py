"""Finding, checking, downloading and removing models, against a small hub on this machine."""

import hashlib
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fovtui.cli.commands import models
from fovtui.engines.weights import catalog, library
from fovtui.engines.weights.gguf import file_identity, metadata
from fovtui.errors import InputError
from tests.engines.talk import write_model, write_projector

QWEN = "Qwen/Qwen3-VL-2B-Instruct-GGUF"


pytestmark = pytest.mark.usefixtures("empty_machine")


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Serves the folders under tmp_path/hub as repositories, and keeps the paths asked for."""
    root, asked = tmp_path / "hub", []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            path = self.path.partition("?")[0]
            found = root / path.removeprefix("/api/models").replace("/resolve/main", "").lstrip("/")
            files = [{"rfilename": file.relative_to(found).as_posix()} for file in found.rglob("*.*")]
            body = found.read_bytes() if found.is_file() else json.dumps({"id": "it", "siblings": files}).encode()
            self.send_response(200 if found.exists() else 404)
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    write_model(root / QWEN / "Qwen3VL-2B-Instruct-Q4_K_M.gguf", name="four")
    write_model(root / QWEN / "Qwen3VL-2B-Instruct-Q8_0.gguf", name="eight")
    for label in ("F16", "Q8_0"):
        write_projector(root / QWEN / f"mmproj-Qwen3VL-2B-Instruct-{label}.gguf", name=label)
    for name in ("a-Q4_K_M-MTP.gguf", "mtp-a-Q4_K_M.gguf", "a-MTP-Q4_0.gguf", "MTP/a-Q4_K_S.gguf", "a-Q8_0.gguf"):
        write_model(root / "some/drafts" / name, name=name)
    write_projector(root / "some/drafts/mmproj-F16.gguf")
    write_model(root / "some/text" / "text-Q4_0.gguf", "llama")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        server.asked = asked
        yield server
        server.shutdown()


@pytest.mark.parametrize(("usable", "name", "too_large"), [(50, "qwen3-vl-2b", 0), (2.2, "qwen3.5-0.8b", 7)])
def test_the_catalog_recommends_a_model_that_fits(capsys, monkeypatch, usable, name, too_large):
    monkeypatch.setattr("fovtui.engines.machine.usable_memory", lambda: usable * 1e9)
    models.list_()
    listed = capsys.readouterr().out
    assert [line.split()[0] for line in listed.splitlines() if "Recommended." in line] == [name]
    assert listed.count("Too large") == too_large


def test_the_catalog_has_two_starters():
    assert [entry.name for entry in catalog.entries() if entry.starter] == ["smolvlm-500m", "smolvlm-256m"]
    assert all(entry.thinking == (entry.thinking_budget > 0) for entry in catalog.entries())


def test_a_pull_suggests_a_command_in_which_the_model_can_search(quick_cli, tmp_path):
    folder = tmp_path / "FOVTUI_CACHE" / "smolvlm-500m"
    write_model(folder / "smolvlm-500m-Q8_0.gguf")
    write_projector(folder / "mmproj-F16.gguf")
    write_model(tmp_path / "my models" / "own.gguf")
    write_projector(tmp_path / "my models" / "mmproj.gguf")
    said = quick_cli("models", "pull", "smolvlm-500m", "my models").err
    assert "--model smolvlm-500m --guided --condition geisler-perry`" in said and "--model 'my models'`" in said


def test_pull_list_and_rm(cli, hub, tmp_path):
    assert "qwen3-vl-2b is ready" in cli("models", "pull", "qwen3-vl-2b", f"{QWEN}:q8_0").stderr
    hub.asked.clear()

    files = library.resolve("qwen3-vl-2b")
    assert (files.model.name, files.projector.name) == (
        "Qwen3VL-2B-Instruct-Q4_K_M.gguf",
        "mmproj-Qwen3VL-2B-Instruct-Q8_0.gguf",
    )
    assert library.resolve(QWEN.lower()) == library.resolve(f"https://huggingface.co/{QWEN}") == files
    assert [model.name for model in library.installed()] == ["qwen3-vl-2b", f"{QWEN}:Q8_0"]
    assert library.resolve(f"{QWEN}:Q8_0", download=False).entry.coordinates == "0-1000"
    assert f"{QWEN}:Q8_0" in cli("models", "list").stdout
    cli("models", "pull", "qwen3-vl-2b")
    assert not hub.asked

    with pytest.raises(InputError, match="several quantizations"):
        library.remove(QWEN)
    cli("models", "rm", "qwen3-vl-2b")
    assert (library.is_installed("qwen3-vl-2b"), library.is_installed(f"{QWEN}:Q8_0")) == (False, True)
    library.remove(f"{QWEN}:Q8_0")
    assert not list((tmp_path / "HF_HUB_CACHE").glob("models--*/blobs/*"))
    with pytest.raises(InputError, match="not installed"):
        library.remove("qwen3-vl-2b")


def test_a_draft_head_is_never_the_model(cli, hub, tmp_path):
    assert "some/drafts:Q8_0 is ready" in cli("models", "pull", "some/drafts").stderr
    for name in ("a-Q8_0.gguf", "a-Q8_0-MTP.gguf"):
        write_model(tmp_path / "pair" / name)
    write_projector(tmp_path / "pair/mmproj.gguf")
    assert library.resolve("pair").model.name == "a-Q8_0.gguf"


def test_rm_spares_what_another_repository_shares(tmp_path):
    cache = tmp_path / "HF_HUB_CACHE"
    shared = [write_model(cache / "blobs/a-Q8_0.gguf"), write_projector(cache / "blobs/mmproj-F16.gguf")]
    for name in ("one", "two"):
        blobs, snapshot = (cache / f"models--some--{name}" / part for part in ("blobs", f"snapshots/{'a' * 40}"))
        blobs.mkdir(parents=True)
        snapshot.mkdir(parents=True)
        for file in shared:
            (blobs / file.stem).symlink_to(file)
            (snapshot / file.name).symlink_to(blobs / file.stem)
    library.remove("some/one")
    assert [model.name for model in library.installed()] == ["some/two:Q8_0"]


@pytest.mark.parametrize(
    ("spec", "code", "message"),
    [("some/text", 2, "text-only"), (f"{QWEN}:Q2_K", 2, "Q4_K_M, Q8_0"), ("qwen3-vl-4b", 1, "HTTP 404")],
)
def test_a_failed_pull_says_why(cli, hub, spec, code, message):
    assert message in cli("models", "pull", spec, code=code).stderr
    assert library.installed() == []


def test_without_a_network_a_pull_fails_in_one_line(cli, hub):
    hub.shutdown()
    hub.server_close()
    [line] = cli("models", "pull", "smolvlm-256m", code=1).stderr.splitlines()
    assert "Check the network" in line


def test_dropped_files_are_found_by_name_and_never_deleted(tmp_path):
    folder = tmp_path / "FOVTUI_MODELS"
    for name in ("mine/model.gguf", "Qwen3VL-2B-Instruct-Q4_K_M.gguf", "other-Q8_0.GGUF", "._other-Q8_0.gguf"):
        write_model(folder / name)
    for name in ("mine/mmproj.gguf", "mmproj-Qwen3VL-2B-Instruct-Q8_0.gguf", "other.mmproj-f16.gguf"):
        write_projector(folder / name)

    found = {model.name: library.resolve(model.name, download=False) for model in library.installed()}

    assert {name: files.projector.name for name, files in found.items()} == {
        "qwen3-vl-2b": "mmproj-Qwen3VL-2B-Instruct-Q8_0.gguf",
        "mine": "mmproj.gguf",
        "other-Q8_0": "other.mmproj-f16.gguf",
    }
    assert found["qwen3-vl-2b"].entry is catalog.entry("qwen3-vl-2b")
    with pytest.raises(InputError, match="your own file"):
        library.remove("mine")


@pytest.mark.parametrize(
    ("model", "projector", "message"),
    [
        ({}, None, "is missing its projector"),
        ({"architecture": "llama"}, None, "text-only"),
        ({}, {"kind": "glm4v"}, "does not match.*glm4v projector"),
        ({}, {"width": 32}, "does not match.*32 values"),
        ({}, {"vision": False}, "no vision encoder"),
        ({"name": "Qwen3.5-2B"}, {"name": "Qwen3.5 35B A3B"}, "made for Qwen3.5 35B"),
    ],
)
def test_a_bad_pair_is_named(tmp_path, model, projector, message):
    path = write_model(tmp_path / "pair" / "model.gguf", **model)
    if projector:
        write_projector(path.with_name("mmproj-F16.gguf"), **projector)
    with pytest.raises(InputError, match=message):
        library.resolve("pair")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("qwen3vl-2b", "Did you mean qwen3-vl-2b"),
        ("qwen3-vl-2b", "fovtui models pull qwen3-vl-2b"),
        ("gone/model.gguf", "no file at"),
        ("two/typo", "no model called"),
        ("", "no model called"),
        ("~nobody-here/" + "x" * 5000, "no model called"),
        (".", "holds no GGUF model"),
        ("two", "several models: a.gguf, b.gguf"),
        ("two/a.gguf", "Several projectors"),
        ("two/mmproj-x.gguf", "is a projector"),
        ("page.txt", "not a GGUF file"),
        ("part/big-00001-of-00002.gguf", "00002-of-00002.gguf is missing"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_name_or_file_is_named(tmp_path, spec, message):
    for name in ("two/a.gguf", "two/b.gguf", "part/big-00001-of-00002.gguf"):
        write_model(tmp_path / name)
    for name in ("two/mmproj-x.gguf", "two/mmproj-y.gguf"):
        write_projector(tmp_path / name)
    (tmp_path / "page.txt").write_bytes(b"<html>")
    with pytest.raises(InputError, match=message):
        library.resolve(spec, download=False)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(share=st.floats(0.001, 0.999), damage=st.binary(min_size=1, max_size=8), at=st.integers(4, 250))
def test_a_truncated_file_is_always_caught_and_a_damaged_one_never_crashes(tmp_path, share, damage, at):
    whole = write_model(tmp_path / "whole.gguf").read_bytes()
    path = tmp_path / f"{share}-{damage.hex()}-{at}.gguf"
    path.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(InputError, match="truncated"):
        metadata(path)
    path.write_bytes(whole[:at] + damage + whole[at + len(damage) :])
    with suppress(InputError):
        metadata(path)


def test_identity_follows_the_contents(tmp_path):
    model = write_model(tmp_path / "pair" / "model.gguf")
    write_projector(tmp_path / "elsewhere.gguf")

    def identity(path):
        return file_identity(library.resolve(str(path), "elsewhere.gguf"))

    first = identity(model)
    assert (first["model_sha256"], first["quantization"]) == (hashlib.sha256(model.read_bytes()).hexdigest(), "Q4_K_M")
    renamed = model.rename(model.with_name("renamed-Q8_0.gguf"))
    assert identity(renamed) == first
    assert identity(write_model(renamed, name="Tina"))["model_sha256"] != first["model_sha256"]
