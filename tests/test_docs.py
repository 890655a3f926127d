"""The manual's examples and links stay true."""

import random
import re
import shlex
from dataclasses import replace
from pathlib import Path

import pytest
import typer
from PIL import Image

from fovtui.cli import build
from fovtui.protocols.pilot.design import fix_design
from fovtui.protocols.pilot.session import join
from fovtui.search.episode import Directive, Episode, Step, absent, look
from fovtui.study.store import Study
from fovtui.study.write import add_records

ROOT = Path(__file__).parents[1]
PAGES = sorted(
    page for place in ("*.md", "docs/*.md", "benchmarks/*.md", "fovtui/**/*.md") for page in ROOT.glob(place)
)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_commands_use_real_options_and_links_lead_somewhere(page):
    program = typer.main.get_command(build())
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        words = shlex.split(line.removeprefix("uv run "), comments=True)
        if words[:1] == ["fovtui"]:
            command = program
            for word in words[1:]:
                command = getattr(command, "commands", {}).get(word, command)
            assert command is not program or len(words) == 1 or words[1].startswith("-"), line
            known = {flag for option in command.params for flag in (*option.opts, *option.secondary_opts)}
            assert {word for word in words if word.startswith("-")} <= known | {"--help"}, line
    for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / link if link else page
        assert linked.exists(), link
        assert not anchor or anchor in anchors(linked), f"{link}#{anchor}"


def test_the_api_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (64, 48)).save("photo.jpg")
    names = {}
    for code in blocks(ROOT / "docs/api.md", "python"):
        exec(code, names)
    assert names["report"].groups["searcher"].tolist() == ["my-model", "wanderer"]
    assert "wanderer" in Path("report.html").read_text(encoding="utf-8")


def simulated_search(record, stream):
    """Someone who is always right, and needs more looks under blur and without a target."""
    trial = record.trial
    looks = stream.randint(1, 3) + (0 if record.condition == "sharp" else stream.randint(1, 5))
    directives = [look(stream.random(), stream.random()) for _ in range(looks if trial.present else 2 * looks)]
    directives.append(Directive("FOUND", trial.boxes[0].center) if trial.present else absent())
    episode = Episode()
    for directive in directives:
        episode = episode.apply(Step(directive))
    durations = tuple(stream.uniform(600, 1200) for _ in directives)
    return replace(record, episode=episode, durations_ms=durations, response_ms=sum(durations))


def simulate_session(arguments):
    """Stands in for the person at `fovtui play`. The design and the order of trials are the real ones."""
    play = typer.main.get_command(build()).commands["play"]
    given, _, _ = play.make_parser(typer.Context(play)).parse_args(arguments)
    asked = {"conditions": given["condition"], "trials": int(given["trials"])} if "trials" in given else {}
    with Study(given["study"]) as study:
        design = fix_design(study, asked, "half-cells")
        stream = random.Random(given["participant"])
        add_records(study, [simulated_search(each, stream) for each in join(study, design, given["participant"])])


def test_the_tutorial_prints_what_it_shows(quick_cli):
    page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    printed = ""
    for language, block in re.findall(r"```(sh|text)\n(.*?)```", page, re.DOTALL):
        if language == "text":
            for passage in block.split("\n\n"):
                assert " ".join(passage.split()) in " ".join(printed.split()), printed
            continue
        for _, command, *arguments in map(shlex.split, block.splitlines()):
            if command == "play":
                simulate_session(arguments)
            elif "smolvlm-500m" not in arguments:  # it would be downloaded; its options are checked above
                printed = quick_cli(command, *arguments).out
    assert all(Path(name).exists() for name in ("pilot.html", "tables/episodes.csv", "scanpaths.png"))


def test_help_loads_no_slow_library(cli):
    imported = cli("--help", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert " typer\n" in imported
    assert not re.findall(r" (numpy|PIL|sqlite3|httpx|textual)\n", imported)
