import json
from pathlib import Path

import pytest

import fovtui
from fovtui.errors import InputError
from fovtui.options import MODEL_OPTIONS
from fovtui.protocols.design import design_text, last_design, read_design
from fovtui.protocols.watch import repeat_of
from fovtui.study.groups import list_groups
from fovtui.ui.widgets.form import Field
from tests.support.mock_server import MockServer

SMALL = ["--limit", 2, "--seeds", 1, "-c", "crop", "--no-questions", "--glimpse-size", 64]
DESIGN = """
conditions = ["crop"]
seeds = 1
limit = 2
questions = false
glimpse-size = 64

[searchers.careful]
model = "m"
server = "{url}"
prompt = "careful.txt"
memory = [1, 3]

[searchers.floor]
model = "random"

[pilot]
trials = 40
consent = "consent.txt"
"""


@pytest.fixture
def server():
    with MockServer().follow({"steps": ["ABSENT"]}) as running:
        yield running


@pytest.fixture
def design(tmp_path, server):
    (folder := tmp_path / "lab").mkdir()
    for name in "careful", "hasty", "consent":
        (folder / f"{name}.txt").write_text(f"Be {name}. {{scale}}", encoding="utf-8")
    (folder / "study.toml").write_text(DESIGN.format(url=server.url), encoding="utf-8-sig", newline="\r\n")
    return folder / "study.toml"


def sizes(study):
    return {group.label: group.episodes for group in list_groups(study)}


def test_a_design_runs_under_its_labels_resumes_and_is_kept(quick_cli, study, design, tmp_path):
    assert "careful (memory=3): 2 episodes to run" in quick_cli("run", design, "--dry-run").out
    quick_cli("run", design)
    assert sizes(study) == {"careful (memory=1)": 2, "careful (memory=3)": 2, "floor": 2}
    quick_cli("groups", "rename", "floor", "chance")
    assert "knows floor as chance" in quick_cli("run", design, "--seeds", 2).err
    assert sizes(study) == {"careful (memory=1)": 4, "careful (memory=3)": 4, "chance": 4}
    (kept := tmp_path / "kept.toml").write_text(quick_cli("groups", "design").out, encoding="utf-8")
    assert read_design(kept).options.seeds == 2
    with pytest.warns(UserWarning, match="chance"):
        assert fovtui.run_design(kept) == 0
    assert fovtui.run_design(design, "other.db") == 6


def test_what_the_study_keeps_of_paths_and_servers_is_not_exported(quick_cli, design, server):
    quick_cli("run", design)
    notes = [line for line in quick_cli("export", "--format", "jsonl").out.splitlines() if '"type":"note"' in line]
    assert notes == []


def test_a_written_plan_reads_back_after_its_folder_moves(design, tmp_path):
    plan = read_design(design)
    assert plan.pilot == {"trials": 40, "consent": design.with_name("consent.txt")}
    design.write_text(design_text(plan, design.parent), encoding="utf-8")
    assert read_design(design) == plan
    moved = design.parent.rename(tmp_path / "moved")
    assert read_design(moved / design.name).searchers[0]["prompt"] == [moved / "careful.txt"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed = 3", "Did you mean `seeds`"),
        ('[searchers.a]\nmodel = "m"\nmax-token = 64', "Did you mean `max-tokens`"),
        ('[searchers.a]\nmodel = "m"\nseeds = 2', "whole design"),
        ('[searchers.a]\nmodel = "m"\napi-key = "sk-secret"', "FOVTUI_API_KEY"),
        ('model = "m"\nserver = "https://me:sk-secret@lab/v1"', "FOVTUI_API_KEY"),
        ('model = "m"\nserver = ["a", "b"]', "`server` takes one value"),
        ('model = "m"\nmemory = [1, 99]', "`memory` takes 1 to 50"),
        ('model = "m"\ntemperature = nan', "`temperature` takes 0 to 5"),
        ('model = "m"\nmemory = true', "whole number"),
        ('model = "m"\nmemory = []', "whole number"),
        ("[searchers.a]\nmemory = 1", "a: Choose a `model`"),
        ("seeds = [1, 2]", "takes a whole number, not"),
        ("seeds = 0", "1 to 1,000"),
        ('searchers = "a"', "is a table"),
        ("model = m", "line 1"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (path := tmp_path / "study.toml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=message) as raised:
        read_design(path)
    assert "sk-secret" not in str(raised.value)


def test_one_searcher_of_a_design_runs_without_the_others_server(quick_cli, study, design, server):
    quick_cli("run", design, "--searcher", "floor")
    assert sizes(study) == {"floor": 2} and not server.headers
    assert "It has: careful, floor" in quick_cli("run", design, "--searcher", "flor", code=2).err


def test_a_label_may_have_dots_and_a_typo_is_not_taken_for_a_key(tmp_path):
    path = tmp_path / "study.toml"
    path.write_text("[searchers.qwen3]\nmodel = 'a'\n[searchers.qwen3.5-2b]\nmodel = 'b'\n", encoding="utf-8")
    assert [(each["name"], *each["model"]) for each in read_design(path).searchers] == [
        ("qwen3", "a"),
        ("qwen3.5-2b", "b"),
    ]
    path.write_text("model = 'a'\nmax_token = 64", encoding="utf-8")
    with pytest.raises(InputError, match="Did you mean `max-tokens`"):
        read_design(path)


def test_a_key_goes_to_one_host_only(quick_cli, server, monkeypatch):
    with MockServer() as other:
        there = other.url.replace("127.0.0.1", "localhost")
        tables = (
            f"[searchers.a]\nmodel = 'm'\nserver = '{server.url}'\n[searchers.b]\nmodel = 'served'\nserver = '{there}'"
        )
        Path("two.toml").write_text(tables, encoding="utf-8")
        monkeypatch.setenv("FOVTUI_API_KEY", "for-one")
        assert "FOVTUI_API_KEY_127_0_0_1, FOVTUI_API_KEY_LOCALHOST" in quick_cli("run", "two.toml", *SMALL, code=2).err
        assert not server.headers and not other.headers
        monkeypatch.setenv("FOVTUI_API_KEY_LOCALHOST", "for-other")
        quick_cli("run", "two.toml", *SMALL)
    sent = [{headers["Authorization"] for headers in each.headers} for each in (server, other)]
    assert sent == [{"Bearer for-one"}, {"Bearer for-other"}]


def test_two_names_for_one_searcher_are_refused(quick_cli):
    Path("a.toml").write_text('[searchers.a]\nmodel = "random"\n[searchers.b]\nmodel = "random"', encoding="utf-8")
    assert "a and b are the same" in quick_cli("run", "a.toml", code=2).err


def test_repeated_flags_are_a_sweep_and_a_prompt_is_named_by_its_file(quick_cli, study, design, server):
    prompts = ["--prompt", design.with_name("careful.txt"), "--prompt", design.with_name("hasty.txt")]
    quick_cli("run", "--model", "m", "--server", server.url, *SMALL, *prompts)
    quick_cli("run", "--model", "m", "--server", server.url, *SMALL)
    assert list(sizes(study)) == ["m (prompt=careful.txt)", "m (prompt=hasty.txt)", "m"]
    shown = quick_cli("groups", "show", "m (prompt=hasty.txt)", "m (prompt=careful.txt)").out
    assert "+Be hasty." in shown and "-Be careful." in shown and "[localization]" in shown and "top_k" in shown


def test_shards_that_do_not_fit_name_the_option(quick_cli, server):
    for index in 1, 2:
        quick_cli("run", "--model", "m", "--server", server.url, *SMALL, "--memory", index, "--shard", f"{index}/2")
    notes = json.loads(quick_cli("report", "--format", "json").out)["notes"]
    assert any("differ in memory (" in note for note in notes)


def test_a_baseline_is_not_taken_for_a_folder_of_its_name(quick_cli, study, tmp_path):
    (tmp_path / "ideal").mkdir()
    (tmp_path / "a.toml").write_text('model = "ideal"', encoding="utf-8")
    quick_cli("run", "a.toml", *SMALL[:6])
    assert sizes(study) == {"ideal": 2} and 'model = "ideal"' in quick_cli("groups", "design").out
    assert repeat_of(study, 1).origin.model == "ideal"


def test_a_memory_of_all_is_the_default_group_and_may_be_swept(quick_cli, study, server, tmp_path):
    quick_cli("run", "--model", "m", "--server", server.url, *SMALL)
    assert "nothing to do" in quick_cli("run", "--model", "m", "--server", server.url, *SMALL, "--memory", "All").err
    (tmp_path / "a.toml").write_text(f'model = "m"\nserver = "{server.url}"\nmemory = [1, "all"]', encoding="utf-8")
    quick_cli("run", "a.toml", *SMALL)
    assert sizes(study) == {"m": 2, "m (memory=1)": 2}
    assert last_design(study).searchers[0]["memory"] == [1, None]
    field = Field(MODEL_OPTIONS["memory"], {}, sweeps=True)
    field.read("1, all")
    assert field.value == [1, None]
