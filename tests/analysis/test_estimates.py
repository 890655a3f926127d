"""A group's own intervals: their coverage where the truth is known, and that no estimate goes without one."""

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from fovtui.analysis.answers import Side
from fovtui.analysis.episodes import Episodes, Scanpaths
from fovtui.analysis.estimates import median_interval, share_interval
from fovtui.analysis.measures.group import Sample
from fovtui.reporting.contents import sections
from fovtui.reporting.report import build_report
from fovtui.search.frame import Box
from fovtui.study.write import add_records
from tests.analysis.making import MODEL, ON_TARGET, PILOT, TRACKED, groups, record, trial, wandering


@pytest.mark.parametrize(("trials", "raters", "between_people"), [(12, 1, 0), (24, 5, 0), (24, 6, 0.5), (100, 3, 0.5)])
def test_an_interval_covers_the_truth(trials, raters, between_people):
    stream, size = np.random.default_rng(0), trials * raters
    unit, rater = np.divmod(np.arange(size), raters)
    episodes = Episodes({"unit": unit, "rater_number": rater}, Scanpaths.of([[(0, 0)]] * size))
    side, covered = Side(episodes, "in pilot" if between_people else None), []
    for _ in range(400):
        values = stream.normal(0, 0.7, trials)[unit] + stream.normal(0, between_people, raters)[rater]
        values = (values + stream.normal(0, 0.7, size)) / np.hypot(0.7 * 2**0.5, between_people)
        found = [(0, median_interval(side, values)), (0, median_interval(side, np.round(values + 0.4)))]
        for share in (0.5, 0.9, 0.98, 0.995):
            found.append((share, share_interval(side.mean(Sample(values < stats.norm.ppf(share), np.arange(size))))))
        covered.append([low <= truth <= high for truth, (low, high) in found])
    assert np.mean(covered, axis=0).min() >= 0.93


def test_accuracy_has_one_interval_in_every_table(study):
    add_records(study, wandering(TRACKED, [trial(n) for n in range(30)], 5, directness=0.3))
    rows = build_report(study).rows
    [group], [mean] = rows["groups"], [row for row in rows["means"] if row["measure"] == "accuracy"]
    assert group["accuracy"] < 1
    assert [mean["mean"], mean["ci_low"], mean["ci_high"]] == pytest.approx([group["accuracy"], *group["accuracy_ci"]])


def test_a_perfect_score_is_uncertain_too(study):
    searches = [record(MODEL, trial(n, n < 20), [ON_TARGET], "found" if n < 20 else "absent") for n in range(40)]
    row = groups(study, searches)["model"]
    bounds = proportion_confint(20, 20, method="agresti_coull")
    assert row["tfp_1_ci"] == pytest.approx(bounds)
    assert row["d_prime_ci"][0] < row["d_prime"] - 1
    means = build_report(study).tables["means"].query("measure == 'accuracy'")
    assert means[["ci_low", "ci_high"]].to_numpy().ravel() == pytest.approx([*bounds, *bounds])


@pytest.mark.parametrize(("who", "trials", "raters"), [(PILOT, 20, 1), (MODEL, 4, 5)])
def test_one_person_or_four_trials_give_no_interval_and_say_so(study, who, trials, raters):
    row = groups(study, wandering(who, [trial(n) for n in range(trials)], raters))[who.name]
    assert not any(value for key, value in row.items() if key.endswith("_ci"))
    assert "take 5 trials and, for people, two participants" in " ".join(str(build_report(study)).split())


def test_the_tables_give_every_estimate_its_interval(study):
    boxes = [Box(30 * n, 17 * n, 90 + 37 * n % 100, 80) for n in range(48)]
    trials = [trial(n, boxes=(box,)) for n, box in enumerate(boxes)] + [trial(n, False) for n in range(48, 60)]
    for who, condition in [(TRACKED, None), (MODEL, "gist-8"), (MODEL, "gist-16")]:
        add_records(study, wandering(who, trials, 3, condition))
    report = build_report(study, field=True)
    tables = [table for each in sections(report) for table in each.tables]
    tables += [table for each in sections(report) for table in each.more_tables if table.name in ("Strata", "Decision")]
    bare = {
        heading
        for table in tables
        for row in table.rows
        for heading, cell in zip(table.headings, row[len(table.row_names) :], strict=True)
        if "[" not in cell.aside
    }
    counts_and_words = {"trials", "episodes", "n", "answer", "large from (°²)", "near up to (°)"}
    assert bare - counts_and_words == {"probability mismatch"}
    for row in report.rows["groups"] + report.rows["field"] + report.rows["ladder"] + report.rows["strata"]:
        for key in (key for key in row if row.get(f"{key}_ci") and key != "tfp_curve"):
            assert row[f"{key}_ci"][0] <= row[key] <= row[f"{key}_ci"][1], key
    assert all(row["tfp_1_ci"] and row["declared_absent_ci"] for row in report.rows["ladder"])
