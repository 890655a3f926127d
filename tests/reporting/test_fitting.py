"""The report says what is true of its study, and nothing that would mislead."""

import re
from dataclasses import replace

import pytest

from fovtui.reporting.effects import contrasts_tables
from fovtui.reporting.figures.catalog import FIGURES
from fovtui.reporting.html import render_html
from fovtui.reporting.methods import methods
from fovtui.reporting.numbers import Cell
from fovtui.reporting.report import build_report
from fovtui.reporting.tables import Table, named
from fovtui.reporting.terminal import render_text, table_lines
from fovtui.search.episode import Step, absent
from fovtui.searchers.identity import BASELINE_NAMES, Identity
from fovtui.searchers.registry import BASELINES
from fovtui.study.write import add_records
from tests.analysis.making import MODEL, ON_TARGET, PILOT, TRACKED, experiment, record, trial, wandering


def test_a_contrast_shows_when_few_trials_had_a_right_answer(study):
    for condition in ("sharp", "crop"):
        outcomes = ["found"] * 2 + ["absent"] * 8
        add_records(study, [record(MODEL, trial(n), [], end, condition=condition) for n, end in enumerate(outcomes)])
    assert contrasts_tables(build_report(study))[0].rows[0][3].value == "2–10"


def test_factors_are_described_and_only_those_that_vary_are_suggested(study):
    trials = [trial(n, factors={"display": "feature", "set_size": 4.0 * (1 + n % 2)}) for n in range(4)]
    add_records(study, wandering(MODEL, trials, 1, "own-view"))
    report = build_report(study)
    assert "The factor display was feature. The factor set_size was 4 or 8." in methods(report)[0]
    assert "Of the viewing conditions" not in methods(report)[0]
    assert "contrasts of set_size." in " ".join(str(report).split())


def test_figures_show_the_shared_trial_the_whole_of_a_name_and_each_participant(study):
    people = Identity("a_long_name_without_any_space_in_it_that_goes_on_and_on_split1", "eye-tracker")
    add_records(study, wandering(people, [trial(n) for n in range(12)], 4))
    add_records(study, wandering(MODEL, [trial(n) for n in range(11, 24)], 1))
    report = build_report(study)
    assert "cup · 11.jpg" in [text.get_text() for text in FIGURES["scanpaths"].draw(report).axes[0].texts]
    assert "split1" in FIGURES["density-maps"].draw(report).axes[0].texts[0].get_text()
    points = [line for line in FIGURES["summary"].draw(report).axes[0].lines if line.get_marker() == "."]
    assert [len(line.get_ydata()) for line in points] == [4]


def test_html_leaves_out_what_a_reviewer_would_strike(study):
    trials = [trial(n) for n in range(6)]
    for name in BASELINES:
        for each in wandering(Identity(name, "program"), trials, 1):
            add_records(study, [replace(each, episode=replace(each.episode, steps=(Step(absent(), answer="a coin"),)))])
    study.set_note("shard:abc:1", {"design": "abc", "index": 1, "count": 2, "complete": True})
    report = build_report(study, all=True)
    text = re.sub(r"<style.*</style>|base64,[^>]*", "", render_html(report), flags=re.DOTALL)
    assert "Shard 2 of 2 is missing." in text and "Import it" in str(report)
    assert len(report.rows["pca"]) == len(BASELINE_NAMES) and {*BASELINES} == {*BASELINE_NAMES}
    for struck in (
        "a coin",
        "PCA",
        "Import it",
        "--",
        "ScanMatch within is",
        "positive criterion",
        "Times and",
        "duration",
    ):
        assert struck not in text
    figures = filter(None, (drawing.draw(report) for drawing in FIGURES.values()))
    assert all(len(axes.get_xticks()) != 1 for figure in figures for axes in figure.axes)


def test_a_slope_figure_has_present_and_absent_together_with_their_slopes(study):
    add_records(study, experiment(PILOT, 3))
    report = build_report(study)
    [axes] = FIGURES["slopes"].draw(report).axes
    assert [line.get_linestyle() for line in axes.lines] == ["-", "--"] * 2
    slopes = [row["slope"] for row in report.rows["slopes"] if row["measure"] == "response_ms"]
    assert [text.get_text() for text in axes.texts[1:]] == [
        "sharp: {:.1f} present, {:.1f} absent".format(*slopes[:2]),
        "crop: {:.1f} present, {:.1f} absent".format(*slopes[2:]),
    ]


def test_an_eye_trackers_fixation_durations_are_summarised(study):
    durations = [(200, 300), (0, 400), (100, 140), ()]
    for who in TRACKED, PILOT:
        add_records(study, [record(who, trial(n), [ON_TARGET], durations_ms=each) for n, each in enumerate(durations)])
    report = build_report(study)
    for table in "groups", "raters":
        assert [row["fixation_ms"] for row in report.rows[table]] == [250, None]
    assert "duration (ms)" in str(report)


def test_html_has_the_mixed_models_when_asked_and_a_programs_directives(study):
    trials, program = [trial(n) for n in range(6)], Identity("program", "program")
    add_records(study, wandering(TRACKED, trials))
    for each in wandering(program, trials, 2):
        add_records(study, [replace(each, episode=replace(each.episode, steps=(Step(absent(), answer="a guess"),)))])
    page = render_html(build_report(study, mixed_models=True))
    for words in ("<h3>Mixed models</h3>", "are REML fits", "a guess</pre><pre><b>ABSENT"):
        assert words in page


@pytest.mark.parametrize("width", [50, 64, 80])
def test_a_line_of_prose_never_breaks_an_interval(study, width):
    add_records(study, experiment(PILOT, 3))
    for line in render_text(build_report(study), width).plain.splitlines():
        assert line.count("[") == line.count("]")
        assert not line.startswith(("[", "  ["))


def test_watched_episodes_alone_are_called_picked_by_hand(study):
    add_records(study, wandering(Identity("model", "model", {"watched": True}), [trial(n) for n in range(6)], 1))
    assert "were picked by hand" in " ".join(str(build_report(study)).split())


def test_the_methods_say_what_a_server_did_not_apply(study):
    add_records(study, wandering(Identity("m", "model", {"served": True, "not_applied": "thinking"}), [trial(1)], 1))
    assert methods(build_report(study))[1].endswith("under sharp. The server did not apply the setting for thinking.")


def test_in_a_narrow_terminal_intervals_go_under_their_values():
    cells = [Cell("10.25*", " [+9.00, +11.50]"), Cell("0.5", " [0.4, 0.6]")]
    table = Table(
        "T", "T", "", ["searcher"], ["first", "second"], [[Cell("model [a]"), *cells], named("other", "1.00", "–")]
    )
    assert [line.plain for line in table_lines(table, 40)] == [
        "searcher             first      second",
        "model [a]           10.25*         0.5",
        "           [+9.00, +11.50]  [0.4, 0.6]",
        "other                 1.00           –",
    ]
    assert [line.plain for line in table_lines(table, 60)][2] == "other        1.00                    –"
