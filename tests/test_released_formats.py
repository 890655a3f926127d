"""Studies of every released format open whole and resume, and no key ever changes.

Every value here was written by commit dbbdccf or 045121d. A failure means that users' studies would split or lose
data: fix the code, not the value.
"""

import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

import fovtui
from tests.support.data import FORMAT_1, FORMAT_2
from tests.support.mock_server import MockServer


def column(path, sql):
    with closing(sqlite3.connect(path)) as db:
        return [value for (value,) in db.execute(sql)]


def keys(path, table):
    return set(column(path, f"SELECT key FROM {table}"))


def lines(text):
    """The items of a JSON Lines export, without the number of the format that each one carries."""
    items = [json.loads(line) for line in text.split("\n") if line]
    return [{name: value for name, value in item.items() if name != "fovtui"} for item in items]


def assert_holds(new, old, where=""):
    """Everything in `old` is in `new`, whose objects may have gained fields."""
    if isinstance(old, dict):
        assert old.keys() <= new.keys(), where
        for name, value in old.items():
            assert_holds(new[name], value, f"{where}.{name}")
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for index, value in enumerate(old):
            assert_holds(new[index], value, f"{where}[{index}]")
    else:
        assert new == (pytest.approx(old, rel=1e-9) if isinstance(old, float) else old), where


@pytest.fixture
def exported():
    """The stored export, without the server's address, which exports no longer hold."""
    return lines(
        (FORMAT_1 / "study.jsonl").read_text(encoding="utf-8").replace("http://127.0.0.1:45429/v1", "[address]")
    )


def test_the_study_opens_whole(format_1, quick_cli, exported):
    assert sum(item["type"] == "episode" for item in exported) == 136
    assert_holds(lines(quick_cli("export", "--format", "jsonl").out), exported)


def test_its_json_lines_import_whole_under_the_same_keys(format_1, quick_cli, exported):
    stored = {table: keys(format_1, table) for table in ("searchers", "trials")}
    quick_cli("import", FORMAT_1 / "study.jsonl", "--study", "new.db")
    assert {table: keys("new.db", table) for table in stored} == stored
    assert_holds(lines(quick_cli("export", "--format", "jsonl", "--study", "new.db").out), exported)


def is_comparable(measure):
    """Intervals depend on how resamples are drawn. The stored report's accuracy counts the decision, not the place."""
    return not measure.endswith("_ci") and measure != "accuracy"


def test_its_groups_keep_their_labels_and_measures(format_1, quick_cli):
    quick_cli("report", "--output", "report.json")
    new, old = (json.loads((folder / "report.json").read_bytes()) for folder in (format_1.parent, FORMAT_1))
    for table in "groups", "one_shot", "raters":
        rows = [{name: value for name, value in row.items() if is_comparable(name)} for row in old[table]]
        assert_holds(new[table], rows, table)


def test_its_designs_resume_with_nothing_to_do(format_1, quick_cli, tiny_models):
    def contents():
        counts = [column(format_1, f"SELECT count(*) FROM {table}") for table in ("episodes", "answers")]
        return keys(format_1, "searchers"), keys(format_1, "trials"), counts

    before = contents()
    quick_cli("run", "--model", "random", "--limit", 12, "--seeds", 3)
    # The study knows these weights as `tiny`. Neither the name nor the threads and context are part of a key.
    local = ["--model", tiny_models / "qwen3vl", "--grammar", "--threads", 2, "--context", 4096]
    quick_cli("run", *local, "--limit", 2, "--seeds", 2, "-c", "gist-16")
    with MockServer().follow({}) as server:
        quick_cli("run", "--model", "m", "--server", server.url, "--thinking", "--limit", 4, "--seeds", 2, "-c", "crop")
    with pytest.raises(fovtui.FovtuiError, match="does not repeat"):
        fovtui.run(lambda turn: fovtui.absent(), "wanderer", format_1, seeds=2, limit=9)
    assert fovtui.run(lambda turn: fovtui.absent(), "wanderer", format_1, seeds=2, limit=8, resume=True) == 0
    assert contents() == before


def test_format_2_opens_whole_and_imports_whole(format_2, quick_cli):
    # Without a field that was always null, and no part of the format.
    exported = lines((FORMAT_2 / "study.jsonl").read_text(encoding="utf-8").replace(',"prompt_name":null', ""))
    assert sum(item["type"] == "episode" for item in exported) == 87
    assert_holds(lines(quick_cli("export", "--format", "jsonl").out), exported)
    for number, source in enumerate([FORMAT_2 / "study.jsonl", format_2]):
        quick_cli("import", source, "--study", copy := f"{number}.db")
        assert keys(copy, "searchers") == keys(format_2, "searchers")
        assert_holds(lines(quick_cli("export", "--format", "jsonl", "--study", copy).out), exported)


def test_format_2_keeps_its_report(format_2, quick_cli):
    """But for the intervals, which have grown wider, and the notes' words."""
    new, old = (
        json.loads(quick_cli("report", "--format", "json").out),
        json.loads((FORMAT_2 / "report.json").read_bytes()),
    )
    for table in old.keys() - {"settings", "notes"}:
        rows = [{name: row[name] for name in row if not re.search(r"_ci$|^ci_|^p$", name)} for row in old[table]]
        assert_holds(new[table], rows, table)


def test_the_designs_that_format_2_kept_resume_with_nothing_to_do(format_2, quick_cli, tmp_path):
    before = keys(format_2, "searchers"), column(format_2, "SELECT id FROM episodes")
    for design in quick_cli("groups", "design", "--all").out.split("# ----")[:2]:
        (tmp_path / "kept.toml").write_text(design, encoding="utf-8")
        assert "nothing to do" in quick_cli("run", "kept.toml").err
    assert (keys(format_2, "searchers"), column(format_2, "SELECT id FROM episodes")) == before


def test_a_function_of_format_2_goes_on_under_its_checksum(format_2):
    settings = {"code_sha256": "f9a56e03d711e43ffe664028"}
    assert (
        fovtui.run(lambda turn: fovtui.absent(), "wanderer", format_2, seeds=1, limit=4, settings=settings, resume=True)
        == 0
    )


ONE_EPISODE = ["--limit", 1, "--seeds", 1, "-c", "sharp"]

# Options: the key of the episodes, and that of the one-shot answers.
SERVED_KEYS = {
    "": ("234be6f8de39674c48948dcd", "555be969c39c22e912c0e555"),
    "--temperature 0.6 --max-tokens 512 --coordinates 0-1 --no-thinking --timeout 90 --retries 1": (
        "234be6f8de39674c48948dcd",
        "555be969c39c22e912c0e555",
    ),
    "--temperature 1 --memory 3 --grammar": ("3ff8bb8443ee345f6e8b4ded", "555be969c39c22e912c0e555"),
    "--temperature 0 --thinking-budget 100 --max-tokens 64 --glimpse-size 256": (
        "12e3289461ac4092e076c1e4",
        "9ddd098e83d0dc5612164b14",
    ),
    "--coordinates 0-1000-yx --prompt prompt.txt": ("cf923086a74ccdf933318cc0", "63827d39e2e5593b77b8166b"),
}


def keys_in_use(path):
    used = "SELECT DISTINCT key FROM searchers JOIN {} ON searcher_id = searchers.id"
    return tuple(key for table in ("episodes", "answers") for key in column(path, used.format(table)))


@pytest.mark.parametrize("options", SERVED_KEYS)
def test_the_keys_of_a_served_model(quick_cli, tmp_path, options):
    (tmp_path / "prompt.txt").write_text("Search the café. {scale}\n", encoding="utf-8")
    with MockServer().follow({"steps": ["ABSENT"]}) as server:
        quick_cli("run", "--model", "m", "--server", server.url, *ONE_EPISODE, *options.split())
    assert keys_in_use("fovtui.db") == SERVED_KEYS[options]


def test_the_keys_of_a_local_model_hold_its_checksums_and_the_catalogs_coordinates(quick_cli, tiny_models):
    model = shutil.copyfile(tiny_models / "qwen3vl/model.gguf", "Qwen3VL-2B-Instruct-Q4_K_M.gguf")
    small = ["--grammar", "--glimpse-size", 64, "--max-tokens", 32, "--context", 4096, "--threads", 1]
    quick_cli("run", "--model", model, "--mmproj", tiny_models / "qwen3vl/mmproj.gguf", *ONE_EPISODE, *small)
    assert keys_in_use("fovtui.db") == ("e679563877e182f0611219d6", "4c12712f9b68f94bfbdd3877")
