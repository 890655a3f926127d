"""Contrasts and slopes against SciPy, on data with a planted effect."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy import stats

from benchmarks.coverage import coverage
from fovtui.analysis.stats.intervals import t_quantile, t_tail
from fovtui.errors import InputError
from fovtui.reporting.figures.catalog import FIGURES
from fovtui.reporting.opening import opening
from fovtui.reporting.report import build_report
from fovtui.study.write import add_records
from tests.analysis.making import MODEL, ON_TARGET, PILOT, experiment, record, trial


def one(table, **wanted):
    (row,) = table.query(" and ".join(f"{key} == {value!r}" for key, value in wanted.items())).to_dict("records")
    return row


def right_answers(report, present=True):
    episodes = report.tables["episode_measures"]
    return episodes[episodes["right"] & (episodes["present"] == present)]


def assert_same(row, test):
    assert (row["ci_low"], row["ci_high"], row["p"]) == pytest.approx((*test.confidence_interval(), test.pvalue), 1e-7)


@pytest.mark.parametrize("freedom", [1, 1.2, 2, 7.5, 40, 5000, 400_000])
def test_the_t_distribution(freedom):
    for t in (0, 0.3, 2, 6, 30):
        assert t_tail(t, freedom) == pytest.approx(2 * stats.t.sf(t, freedom), rel=1e-7, abs=0)
    for alpha in (0.1, 0.05, 0.005):
        assert t_quantile(alpha, freedom) == pytest.approx(stats.t.isf(alpha / 2, freedom), rel=1e-7)


def test_people_are_contrasted_by_their_own_means_and_slopes(study):
    add_records(study, experiment(PILOT))
    report = build_report(study, by=["Set size"])
    for present, planted in ((True, 30), (False, 60)):
        episodes = right_answers(report, present)
        own = episodes.pivot_table("response_ms", ["rater", "set_size"], "condition").groupby("rater").mean()
        row = one(report.tables["contrasts"], factor="condition", present=present, measure="response_ms")
        assert (row["a"], row["b"], row["n"]) == ("crop", "sharp", 8)
        assert row["ci_low"] < 400 < row["ci_high"]
        assert_same(row, stats.ttest_rel(own["crop"], own["sharp"]))

        raters = episodes[episodes["condition"] == "sharp"].groupby("rater")
        slopes = [stats.linregress(each["set_size"], each["response_ms"]).slope for _, each in raters]
        row = one(report.tables["slopes"], condition="sharp", present=present, measure="response_ms")
        assert (row["ci_low"], row["ci_high"]) == pytest.approx(stats.ttest_1samp(slopes, 0).confidence_interval())
        assert row["slope"] == pytest.approx(planted, abs=6)
    cells = report.tables["cells"]
    assert list(cells)[:6] == ["searcher", "rater", "condition", "set_size", "present", "n"]
    assert cells["n"].tolist() == [4] * 96
    cell = one(cells, rater="3", condition="crop", set_size=6, present=False)
    own = episodes.query("rater == '3' and condition == 'crop' and set_size == 6")
    assert (cell["accuracy"], cell["response_ms"]) == pytest.approx((len(own) / 4, own["response_ms"].mean()))
    blocks = {(row["first_trial"], row["last_trial"]) for row in report.rows["learning"]}
    assert sorted(blocks) == [(1, 10), (11, 20), (21, 30), (31, 40), (41, 48)]


def test_a_model_is_paired_on_the_same_trials_and_otherwise_welch(study):
    add_records(study, [replace(each, trial=replace(each.trial, factors={})) for each in experiment(MODEL, 3)])
    report = build_report(study)
    own = right_answers(report).pivot_table("fixations", "image", "condition").dropna()
    assert "response_ms" not in set(report.tables["contrasts"]["measure"])
    assert_same(
        one(report.tables["contrasts"], present=True, measure="fixations"), stats.ttest_rel(own["crop"], own["sharp"])
    )

    add_records(study, [record(MODEL, trial(99), [ON_TARGET], condition="crop")])
    report = build_report(study)
    own = right_answers(report).groupby(["condition", "image"])["fixations"].mean()
    row = one(report.tables["contrasts"], present=True, measure="fixations")
    assert_same(row, stats.ttest_ind(own["crop"], own["sharp"], equal_var=False))


def test_a_models_slope_is_a_line_through_its_trials(study):
    add_records(study, experiment(MODEL, 3))
    report = build_report(study)
    own = right_answers(report).query("condition == 'crop'").groupby("image")[["set_size", "fixations"]].mean()
    line = stats.linregress(own["set_size"], own["fixations"])
    row = one(report.tables["slopes"], condition="crop", present=True, measure="fixations")
    reach = line.stderr * stats.t.isf(0.025, len(own) - 2)
    assert (row["slope"], row["ci_high"]) == pytest.approx((line.slope, line.slope + reach))


def timed(rows):
    """From tuples of a person, a condition, factors, a number of episodes and their response time."""
    return [
        record(
            PILOT, trial(f"{row}-{n}", factors=factors), [ON_TARGET], rater=person, condition=condition, response_ms=ms
        )
        for row, (person, condition, factors, episodes, ms) in enumerate(rows)
        for n in range(episodes)
    ]


def times(study, table, **options):
    return build_report(study, **options).tables[table].query("measure == 'response_ms'")


def test_one_person_who_did_both_does_not_outvote_twenty_who_did_one(study):
    apart = [
        (f"{name}{n}", name, {}, 2, ms + 20 * n) for name, ms in (("bright", 600), ("dim", 1000)) for n in range(10)
    ]
    add_records(study, timed([*apart, ("both", "bright", {}, 2, 900), ("both", "dim", {}, 2, 663)]))
    row = one(times(study, "contrasts"), a="dim")
    assert [row[key] for key in ("difference", "paired", "n", "n_a", "n_b", "n_left_out")] == [
        400,
        False,
        20,
        10,
        10,
        1,
    ]
    own = [600 + 20 * n for n in range(10)]
    assert_same(row, stats.ttest_ind([ms + 400 for ms in own], own, equal_var=False))
    said = opening(build_report(study))[0]
    assert "400\xa0ms longer" in said.sentence and "(10 participants against 10 others)" in said.sentence
    assert said.caveats[0].text == "This compares different people, which leaves out 1 participant."


@pytest.mark.parametrize("by", [[], ["set_size"]])
@pytest.mark.parametrize("paired", [True, False])
def test_unequal_cells_cannot_reverse_a_contrast(study, by, paired):
    cells = {("bright", 4): 2, ("bright", 16): 10, ("dim", 4): 10, ("dim", 16): 2}
    add_records(
        study,
        timed(
            (
                person if paired else f"{condition}{person}",
                condition,
                {"set_size": size},
                n,
                500 + 30 * person + 50 * size + 100 * (condition == "dim"),
            )
            for person in range(4)
            for (condition, size), n in cells.items()
        ),
    )
    assert times(study, "contrasts", by=by)["difference"].tolist() == pytest.approx([100, 600][: 1 + len(by)])
    bright, dim = times(study, "means", by=by).query("factor == 'condition'")["mean"]
    assert dim - bright == pytest.approx(100)


def test_a_missing_cell_does_not_let_a_slow_person_bias_a_contrast(study):
    cells = [(person, condition, size) for person in range(4) for condition in ("bright", "dim") for size in (4, 16)]
    cells.remove((3, "dim", 16))
    add_records(
        study, timed((p, c, {"set_size": s}, 2, 500 * (1 + p) + 50 * s + 100 * (c == "dim")) for p, c, s in cells)
    )
    assert times(study, "contrasts")["difference"].tolist() == pytest.approx([100])


@pytest.mark.parametrize("by", [[], ["display", "set_size"]])
def test_each_display_has_its_own_slope(study, by):
    planted = {"conjunction": 10, "feature": 0, "t-among-l": 40}
    add_records(
        study,
        timed(
            (person, "sharp", {"display": display, "set_size": size}, 1, 500 + 30 * person + slope * size)
            for person in range(3)
            for display, slope in planted.items()
            for size in (4, 8, 16)
        ),
    )
    slopes = times(study, "slopes", by=by)
    assert dict(zip(slopes["display"], slopes["slope"], strict=True)) == pytest.approx(planted, abs=1e-9)
    panels = FIGURES["slopes"].draw(build_report(study, by=by)).axes
    assert [axes.texts[1].get_text() for axes in panels] == [f"sharp: {ms:.1f} present" for ms in planted.values()]


def test_a_condition_that_always_comes_with_its_own_display_has_no_contrast(study):
    pairs = ("sharp", "feature"), ("crop", "conjunction")
    add_records(study, timed((n, name, {"display": display}, 2, 500 + n) for n in range(3) for name, display in pairs))
    report = build_report(study)
    assert report.rows["contrasts"] == []
    assert report.notes == ["pilot has no contrast of condition: whenever that changes, so does display."]


@pytest.mark.parametrize("errors", [0, 1])
def test_three_people_who_agree_exactly_prove_nothing(study, errors):
    for person, condition, n in product(range(3), ("bright", "dim"), range(12)):
        looks, outcome = (
            [ON_TARGET] * (1 + (condition == "dim")),
            "absent" if condition == "dim" and n < errors else "found",
        )
        add_records(study, [record(PILOT, trial(n), looks, outcome, rater=person, condition=condition)])
    accuracy, fixations = build_report(study).rows["contrasts"]
    assert accuracy["ci_low"] < -errors / 12 - 0.1 and accuracy["ci_high"] > 0.02 and accuracy["p"] > 0.1
    assert (fixations["difference"], fixations["ci_low"], fixations["p"]) == (1, None, None)


@pytest.mark.parametrize(
    "design",
    [
        ((3, 0, 0), "equal", (1, 0.97)),
        ((10, 0, 0), "unequal", (0.9, 0.7)),
        ((0, 2, 8), "unequal", (1, 1)),
        ((4, 3, 3), "sparse", (0.95, 0.95)),
        ((5, 0, 0), "unequal", (0.95, 0.95), True),
    ],
)
def test_intervals_cover_what_was_planted(design):
    """benchmarks/coverage.py has every design, and enough repeats to judge each kind of interval by itself."""
    covered = coverage(80, *design)
    assert len(covered) >= 6
    assert np.concatenate([*covered.values()]).mean() >= 0.95
    assert min(map(np.mean, covered.values())) >= 0.88


def test_one_participant_has_a_difference_and_no_interval(study):
    add_records(study, experiment(PILOT, 1))
    rows = build_report(study).rows["contrasts"]
    assert {(row["n"], row["ci_low"], row["p"]) for row in rows} == {(1, None, None)}


def test_an_episodes_own_level_comes_before_its_trials(study):
    add_records(study, [replace(made, factors={"n": "ab"[made.number % 2]}) for made in experiment(PILOT, 2)])
    assert {row["factor_n"] for row in build_report(study, by="n").rows["cells"]} == {"a", "b"}
    with pytest.raises(InputError, match=r"no factor 'size'.*n, set_size, condition"):
        build_report(study, by="size")


def test_limits_on_response_time_remove_only_when_asked_and_say_how_many(study):
    made = list(experiment(PILOT, 2))
    add_records(study, made)
    assert sum(row["n"] for row in build_report(study).rows["cells"]) == len(made)
    report = build_report(study, min_response_ms=1100, max_response_ms=1800)
    fast, slow = sum(each.response_ms < 1100 for each in made), sum(each.response_ms > 1800 for each in made)
    assert sum(row["n"] for row in report.rows["cells"]) == len(made) - fast - slow
    assert f"{fast} under 1,100 ms and {slow} over 1,800 ms." in report.notes[0]
    with pytest.raises(InputError, match="must be less than"):
        build_report(study, min_response_ms=900, max_response_ms=200)
