"""`fovtui report` in each of its formats."""

import base64
import json
import re
from dataclasses import replace
from io import BytesIO
from xml.etree import ElementTree

import pandas as pd
import pytest
from PIL import Image

from fovtui.errors import InputError
from fovtui.reporting.contents import sections
from fovtui.reporting.facts import facts
from fovtui.reporting.figures.catalog import FIGURES, draw_png
from fovtui.reporting.html import render_html
from fovtui.reporting.methods import methods
from fovtui.reporting.report import build_report
from fovtui.reporting.tables import detail_tables
from fovtui.reporting.terminal import render_text
from fovtui.search.episode import Step, absent
from fovtui.search.frame import CENTER
from fovtui.searchers.identity import Identity
from fovtui.stimuli.sets import load_set
from fovtui.study.participants import enrol, set_excluded
from fovtui.study.records import Answer
from fovtui.study.write import add_answers, add_records
from tests.analysis.making import ELSEWHERE, MODEL, ON_TARGET, PILOT, TRACKED, experiment, record, trial, wandering

HOSTILE = "=1+1 <script>$\\bad$ [/red] \x1b[2J 模型"


@pytest.fixture
def small(study):
    trials = [trial(n, n % 2 == 0) for n in range(12)]
    add_records(study, [*wandering(TRACKED, trials), *wandering(Identity(HOSTILE, "model"), trials)])
    return study


def test_the_table_leads_with_the_three_questions_and_obeys_no_name(small, cli):
    text = cli("report", env={"PYTHONIOENCODING": "ascii"}).stdout
    titles = ["too early to say", "decide like", "find like", "gaze like", "Finding the target", "--all adds"]
    places = [text.index(title) for title in titles]
    assert places == sorted(places)
    assert "too few trials to say" in text
    assert "[/red]" in text
    assert "\x1b" not in text


@pytest.mark.parametrize("width", [60, 80, 120])
def test_a_narrow_terminal_loses_no_number(small, width):
    report = build_report(small, mixed_models=True, all=True)
    narrow = render_text(report, width)
    assert max(line.cell_len for line in narrow.split()) <= width
    assert sorted(re.findall(r"\d+\.\d+", narrow.plain)) == sorted(re.findall(r"\d+\.\d+", str(report)))


def test_json_and_csv_hold_the_same_values_as_the_api(small, quick_cli, tmp_path):
    options = ["--found-fixation", "ALWAYS", "--mixed-models"]
    printed = json.loads(quick_cli("report", "--format", "json", *options).out)
    report = build_report(small, found_fixation="always", mixed_models=True)
    assert printed == report.as_dict()

    report.save(tmp_path / "tables", "csv")
    assert quick_cli("report", "--format", "csv", *options[:2]).out == (tmp_path / "tables/groups.csv").read_text(
        "utf-8"
    )
    table, row = pd.read_csv(tmp_path / "tables/groups.csv"), printed["groups"][1]
    assert list(table) == list(row)
    assert table["searcher"][1].startswith("'=1+1")
    assert table["d_prime"][1] == pytest.approx(row["d_prime"])
    assert json.loads(table["delta_length_deg_ci"][1]) == row["delta_length_deg_ci"]
    sizes = {file.stem: len(pd.read_csv(file)) for file in (tmp_path / "tables").iterdir()}
    assert sizes == {name: len(printed[name]) for name in printed.keys() - {"settings", "notes"}} | {
        "episode_measures": 72
    }


def test_json_needs_none_of_the_slow_libraries(small, cli):
    imported = cli("report", "-o", "report.json", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "Wrote report.json." in imported
    assert " numpy\n" in imported
    assert not re.findall(r" (pandas|scipy|matplotlib|textual)\n", imported)


def test_html_has_every_table_and_figure_and_stands_alone(study, tmp_path):
    trials = load_set("objects").trials[:12]
    add_records(study, wandering(TRACKED, trials))
    for temperature, conditions in {0.6: ("sharp", "geisler-perry", "gist-8"), 1.0: ("sharp",)}.items():
        model = Identity(HOSTILE, "model", {"temperature": temperature, "top_k": 20})
        add_records(study, [made for condition in conditions for made in wandering(model, trials, 2, condition)])
    add_answers(study, [Answer(model.for_questions(), trials[0], "existence", True)])
    add_records(study, experiment(PILOT, 2))
    report = build_report(study, found_fixation="never", by="set_size", field=True, all=True)
    page = report.save(tmp_path / "report.html")[0].read_text("utf-8")
    for item in (*(table for table in detail_tables(report) if table.name != "Published"), *FIGURES.values()):
        assert f"<h3>{item.title}</h3>" in page
    assert "(temperature 0.6, top k 20)" in page
    assert "never counted as a fixation" in page
    assert not re.findall(r'<script|\x1b|(?:src|href)="(?!data:|#)', page)
    for drawing in re.findall(r"svg\+xml;base64,([^\"]+)", page):
        assert ElementTree.fromstring(base64.b64decode(drawing)).tag.endswith("svg")


@pytest.mark.parametrize(("form", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_figures_are_saved_as_far_as_the_data_allows(study, tmp_path, form, start):
    add_records(study, [record(PILOT, trial(1, boxes=()))])
    files = build_report(study).save(tmp_path / "figures", form)
    assert [file.name for file in files] == [
        f"{name}.{form}" for name in ("effects", "scanpaths", "gaze-distributions")
    ]
    assert all(file.read_bytes().startswith(start) for file in files)


def test_html_of_nothing_but_failures_says_so(study, tmp_path):
    assert "no finished episodes" in build_report(study).save(tmp_path / "empty.html")[0].read_text("utf-8")
    add_records(study, [record(MODEL, trial(1), outcome="failed")])
    page = build_report(study).save(tmp_path / "failed.html")[0].read_text("utf-8")
    assert "every episode failed" in page
    assert "<figure" not in page


def test_scenes_limit_the_report_to_their_own_pictures(study):
    first, second = load_set("objects").trials[:2]
    namesake = type(first)(second.image, second.target, True, picture="other pixels")
    add_records(study, [record(MODEL, on) for on in (first, namesake, trial(1))])
    assert build_report(study, scenes="objects").tables["episode_measures"]["image"].tolist() == [first.image]
    assert "No episode of this study is on the trials of paper" in str(build_report(study, scenes="paper"))


@pytest.mark.parametrize(
    ("name", "form", "message"),
    [
        ("fovtui.db", "json", "never overwritten"),
        ("report.docx", None, "Say which format"),
        ("missing/report.html", None, "There is no folder"),
        ("one.pdf", None, "Name a folder"),
        (".", "html", "is a folder"),
    ],
)
def test_a_bad_destination_is_refused(study, tmp_path, name, form, message):
    with pytest.raises(InputError, match=message):
        build_report(study).save(tmp_path / name, form)


def test_a_missing_study_is_not_created(quick_cli, tmp_path):
    assert "There is no study at" in quick_cli("report", code=2).err
    assert not list(tmp_path.iterdir())


def test_a_folder_of_tables_replaces_only_an_earlier_report(study, tmp_path):
    add_records(study, wandering(MODEL, [trial(0)]))
    report = build_report(study)
    assert report.save(tmp_path, "csv") == report.save(tmp_path, "csv")
    (tmp_path / "groups.csv").write_bytes(b"subject,group\n")
    with pytest.raises(InputError, match="would be lost"):
        report.save(tmp_path, "csv")
    assert (tmp_path / "groups.csv").read_bytes() == b"subject,group\n"


def test_a_folder_of_tables_is_replaced_whole_or_not_at_all(study, tmp_path):
    add_records(study, wandering(MODEL, [trial(0)]))
    *files, last = build_report(study).save(tmp_path / "tables", "csv")
    before = {file: file.read_bytes() for file in files}
    last.unlink()
    last.mkdir()
    add_records(study, wandering(MODEL, [trial(1)]))
    with pytest.raises(InputError, match="is a folder"):
        build_report(study).save(tmp_path / "tables", "csv")
    assert {file: file.read_bytes() for file in last.parent.iterdir() if file != last} == before


def test_the_report_says_which_target_it_kept(study):
    add_records(study, wandering(MODEL, load_set("objects").trials, 1))
    assert "Narrowed to objects and cup." in facts(build_report(study, scenes="objects", target="cup"))


def test_a_prompted_model_that_repeats_one_look_is_stuck(study):
    guided = Identity("model guided", "model", {"guided": 1, "temperature": 0.6})
    paths = [[ELSEWHERE, *[ON_TARGET] * 3], [CENTER] * 2, [ON_TARGET] * 2, [ON_TARGET, ON_TARGET, ELSEWHERE, ON_TARGET]]
    for who in (PILOT, MODEL, guided):
        add_records(study, [record(who, trial(n), looks, found=ON_TARGET) for n, looks in enumerate(paths)])
    report = build_report(study, found_fixation="always")
    assert {row["searcher"]: row["n_stuck"] for row in report.rows["groups"]} == {
        "pilot": 0,
        "model": 1,
        guided.name: 0,
    }
    assert "model was stuck in 1 of 4 episodes, repeating one LOOK 3 or more times in a row." in str(report)
    prompted, _, rest = methods(report)[1].partition("“model guided”")
    assert "guided" not in prompted
    assert "(edition 1 of the rule, temperature 0.6). Its search was guided, which is not the paper's" in rest


def test_no_report_holds_a_path_or_an_address(study, tmp_path):
    (folder := tmp_path / "secret-folder").mkdir()
    Image.new("RGB", (160, 100)).save(folder / "a.png")
    (folder / "mine.csv").write_text("image,target,present\na.png,cup,no\n", "utf-8")
    for name in ("/home/secret/a/m.gguf", "/home/secret/b/m.gguf"):
        for temperature in (0, 1):
            who = Identity(name, "model", {"temperature": temperature})
            add_records(study, wandering(who, load_set(str(folder / "mine.csv")).trials, 1))
    report = build_report(study, scenes=folder / "mine.csv")
    assert len({row["searcher"] for row in report.rows["groups"]}) == 4
    assert "Narrowed to mine.csv." in str(report)
    assert "secret" not in " ".join([str(report), json.dumps(report.as_dict()), *methods(report)])


def test_a_report_on_people_alone_speaks_of_no_model_and_no_reference(study, quick_cli):
    add_records(study, experiment(PILOT))
    study.set_note("pilot", {"present": "ab", "absent": "cd", "conditions": "xy", "order": "blocked", "time_limit": 9})
    set_excluded(study, enrol(study, "7"), True)
    study.query("UPDATE participants SET reason = 'fell asleep'")
    text = quick_cli("report", "--by", "set_size", "--condition", "sharp,crop", "--max-response-ms", "9000").out
    assert text.startswith("Under sharp, for each further item, people took 3") and "(7 participants)" in text
    assert "Left out: 1 excluded participant." in text and "asleep" not in text + render_html(build_report(study))
    assert "removed 0 of people's 336 episodes" in text
    report = build_report(study)
    assert [section.title for section in sections(report)] == [
        "Slopes",
        "Conditions",
        "Outcomes",
        "Gaze",
        "Participants",
    ]
    told = " ".join(methods(report))
    assert "came in blocks" in told
    assert "ended after 9 s" in told
    assert not re.findall("(?i)reference|grammar|models| – ", text + told)


def test_html_shows_the_prompt_and_a_transcript_as_text(study, tmp_path):
    who = Identity("m", "model", {"served": True, "prompt": "Find <b>{target}</b>. " + "Look well. " * 20})
    made = record(who, trial(1, False), outcome="absent")
    steps = (Step(absent(), reasoning=HOSTILE, answer="Nothing there.\nABSENT"),)
    add_records(study, [replace(made, episode=replace(made.episode, steps=steps))])
    page = build_report(study).save(tmp_path / "report.html")[0].read_text("utf-8")
    assert "“m” ran on a server with 1 seed under sharp." in page
    assert "Find &lt;b&gt;{target}&lt;/b&gt;. " + "Look well. " * 20 in page
    assert "Nothing there.\nABSENT" in page
    assert not re.findall("<script|\x1b", page)


@pytest.mark.parametrize(("name", "size"), [("summary", (1201, 333)), ("scanpaths", (300, 500)), ("effects", (80, 40))])
def test_a_figure_is_drawn_at_a_given_size_on_a_dark_background(small, name, size):
    picture = Image.open(BytesIO(draw_png(lambda: FIGURES[name].draw(build_report(small)), size, "#101214", 20)))
    assert (picture.size, picture.getpixel((0, 0))[:3]) == (size, (16, 18, 20))


def test_a_figure_of_means_may_have_an_empty_panel(study):
    add_records(study, [record(PILOT, trial(1), [ON_TARGET]), record(PILOT, trial(2, False))])  # no right absent answer
    figure = FIGURES["effects"].draw(build_report(study))
    assert figure.axes[0].get_ylim() == figure.axes[2].get_ylim() == pytest.approx((-0.069, 2.3))
