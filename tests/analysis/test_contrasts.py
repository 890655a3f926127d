"""Contrasts and slopes against SciPy, on data with a planted effect."""

from dataclasses import replace

import pytest
from scipy import stats

from fovtui.analysis.stats.intervals import t_quantile, t_tail
from fovtui.errors import InputError
from fovtui.reporting.report import build_report
from fovtui.study.write import add_records
from tests.analysis.making import MODEL, PILOT, experiment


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
        own = episodes.pivot_table("response_ms", "rater", "condition")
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
    add_records(study, experiment(MODEL, 3))
    report = build_report(study, by="set_size")
    episodes, contrasts = right_answers(report), report.tables["contrasts"]
    assert "response_ms" not in set(contrasts["measure"])
    own = episodes.pivot_table("fixations", "image", "condition").dropna()
    row = one(contrasts, factor="condition", present=True, measure="fixations")
    assert_same(row, stats.ttest_rel(own["crop"], own["sharp"]))

    own = episodes.groupby(["set_size", "image"])["fixations"].mean()
    row = one(contrasts, a=12, b=3, present=True, measure="fixations")
    assert_same(row, stats.ttest_ind(own[12], own[3], equal_var=False))

    own = episodes[episodes["condition"] == "crop"].groupby("image")[["set_size", "fixations"]].mean()
    line = stats.linregress(own["set_size"], own["fixations"])
    row = one(report.tables["slopes"], condition="crop", present=True, measure="fixations")
    reach = line.stderr * stats.t.isf(0.025, len(own) - 2)
    assert (row["slope"], row["ci_high"]) == pytest.approx((line.slope, line.slope + reach))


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
