import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from fovtui.cli import main
from fovtui.study.store import Study
from tests.support.data import FORMAT_1, FORMAT_2

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

# The tests start the program many times, and it would be compiled anew for each.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

NO_SHARED = "needs other people's data in a `shared` folder beside the checkout"


def pytest_addoption(parser):
    parser.addoption("--update-snapshots", action="store_true", help="Save the screens in tests/snapshots.")


def forbid_skips(report):
    """With CI=true, a test may skip only for want of other people's data."""
    skipped = report.skipped and not hasattr(report, "wasxfail")
    if skipped and os.environ.get("CI") == "true" and NO_SHARED not in (reason := report.longrepr[2]):
        report.outcome, report.longrepr = "failed", f"With CI=true, this may not skip. {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return forbid_skips((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return forbid_skips((yield))


@pytest.fixture(autouse=True)
def no_pulled_scenes(monkeypatch, tmp_path_factory):
    """A developer's own copy of the paper's set must not become the reference in tests."""
    monkeypatch.setenv("FOVTUI_SCENES_DIR", str(tmp_path_factory.mktemp("scenes")))


@pytest.fixture(scope="session")
def shared():
    """Other people's photographs, eye movements and chat templates, which are not part of the repository."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip(NO_SHARED)
    return folder


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory):
    """A folder with a model of each family, such as `tiny_models / "qwen3vl"`. Copy one before changing it."""
    from tests.support.tiny import write_models

    # Each worker's temporary folder lies in that of the whole run.
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "tiny-models"
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            write_models(draft := folder.with_suffix(".draft"))
            draft.rename(folder)
    return folder


@pytest.fixture
def empty_machine(tmp_path, monkeypatch):
    """No model is installed or cached, and the current folder is tmp_path."""
    for name in ("FOVTUI_CACHE", "FOVTUI_MODELS", "HF_HUB_CACHE"):
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "HF_HUB_CACHE"))
    monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def format_1(tmp_path):
    """The path of a copy of the format-1 study, which is the default study of `cli`."""
    return shutil.copyfile(FORMAT_1 / "study.db", tmp_path / "fovtui.db")


@pytest.fixture
def format_2(tmp_path):
    """Likewise for the format-2 study."""
    return shutil.copyfile(FORMAT_2 / "study.db", tmp_path / "fovtui.db")


@pytest.fixture
def study(tmp_path):
    with Study(tmp_path / "fovtui.db") as opened:
        yield opened


@pytest.fixture
def cli(tmp_path):
    """Runs the real command in tmp_path, where the `study` fixture is its default study."""

    def run(*arguments, code=0, env=None):
        environment = {name: value for name, value in os.environ.items() if name != "FOVTUI_STUDY"} | (env or {})
        command = [sys.executable, "-m", "fovtui", *map(str, arguments)]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8"
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stderr
        return done

    return run


@pytest.fixture
def quick_cli(tmp_path, monkeypatch, capfd):
    """Like `cli`, but in this process, which saves a second a call. Gives what was printed, as `out` and `err`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FOVTUI_STUDY", raising=False)

    def run(*arguments, code=0):
        monkeypatch.setattr(sys, "argv", ["fovtui", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capfd.readouterr()
        assert (ended.value.code or 0) == code, printed.err
        return printed

    return run


@pytest.fixture
def snap(request):
    """`await snap(pilot, name)` compares the screen with its file in tests/snapshots."""
    from tests.support.snapshots import UPDATE, Snapshots

    snapshots = Snapshots(request.config.getoption("--update-snapshots"))
    yield lambda pilot, name: snapshots.take(pilot.app, name)
    if snapshots.differences:
        pytest.fail("\n".join([f"Screens changed. If you meant it: {UPDATE}", *snapshots.differences]), pytrace=False)
