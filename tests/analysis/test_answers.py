"""The three answers, on made-up people whose truth is known. benchmarks/answers.py does the same on real ones."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from benchmarks.answers import Simulation
from fovtui.analysis.answers import Side, differences, judge
from fovtui.analysis.dataset import load
from fovtui.analysis.episodes import Episodes, Scanpaths, first_hit
from fovtui.analysis.measures.gaze import GAZE
from fovtui.analysis.stats.intervals import Mean, t_quantile, variances
from fovtui.options import ReportOptions
from fovtui.reporting.report import build_report
from fovtui.search.frame import Box
from fovtui.study.store import Study
from fovtui.study.write import add_records
from tests.analysis.making import ELSEWHERE, MODEL, ON_TARGET, PILOT, TRACKED, record, trial, wandering

TRIALS = [trial(n, boxes=(Box(20 + 3 * n, 100 + 9 * n, 90, 90),)) if n % 2 else trial(n, False) for n in range(80)]


def simulation(folder, directness):
    """One person for each chance of a look going straight to the target."""
    with Study(folder / "people.db") as study:
        for person, chance in enumerate(directness):
            made = wandering(TRACKED, TRIALS, 1, directness=chance, seed=person)
            add_records(study, [replace(one, rater=str(person)) for one in made])
        dataset = load(study, None, ReportOptions())
    return Simulation(dataset.groups[0].measured, dataset.trials)


def answers(study, records):
    add_records(study, records)
    (comparison,) = build_report(study).comparisons.values()
    return {question: str(verdict) for question, verdict in comparison.verdicts.items()}


def test_two_groups_of_the_same_varied_people_seldom_differ(tmp_path):
    rates = simulation(tmp_path, np.linspace(0.15, 0.75, 10)).rates((3, 3), 40, 100)
    for question in ("decide", "find", "gaze"):
        assert rates[question, None] == 0
        assert rates[question, "differs"] <= 0.05


def test_real_differences_are_found_and_never_called_alike(tmp_path):
    people = simulation(tmp_path, [0.6] * 10)
    assert people.rates((5, 5), 40, 10)["gaze", "alike"] >= 0.5
    assert people.rates((5, 5), 40, 10, people.mirrored)["gaze", "differs"] >= 0.9
    assert people.rates((5, 5), 40, 20, people.slower)["find", "alike"] <= 0.05
    straight = people.rates((5, 5), 24, 10, people.straight, is_model=True)
    assert min(straight["find", "differs"], straight["gaze", "differs"]) >= 0.9


def test_without_an_answer_the_report_says_what_it_needs(study):
    found = answers(study, [*wandering(PILOT, TRIALS[:15], 1), *wandering(MODEL, TRIALS, 1)])
    needs = "too few people and trials to say: needs 2 more people in pilot, 3 more present trials"
    assert found == {"decide": f"{needs}, 2 more absent trials", "find": needs, "gaze": needs}
    found = answers(study, wandering(PILOT, TRIALS, 2))
    assert set(found.values()) == {"too few people to say: needs 1 more person in pilot"}


@pytest.mark.parametrize(("trials", "expected"), [(12, "unclear: needs more trials"), (15, "alike")])
def test_a_few_trials_without_a_disagreement_are_not_enough_for_alike(study, trials, expected):
    same = [record(who, trial(n), [ON_TARGET], rater=r) for who in (PILOT, MODEL) for n in range(trials) for r in "abc"]
    assert answers(study, same)["find"] == expected


def test_a_model_at_95_percent_does_not_decide_like_three_people_at_99_and_a_half():
    stream, present = np.random.default_rng(0), np.arange(30) < 15

    def side(raters, accuracy, people):
        unit, rater = np.divmod(np.arange(30 * raters), raters)
        outcome = np.where((stream.random(len(unit)) < accuracy) == present[unit], "found", "absent")
        columns = dict.fromkeys([*GAZE, first_hit(), "found_on_target"], np.full(len(unit), np.nan))
        columns |= dict.fromkeys(["present", "decided_present"], present[unit])
        columns |= dict.fromkeys(["absent", "decided_absent"], ~present[unit])
        columns |= dict.fromkeys(["boxed", "pointed"], np.zeros(len(unit), bool))
        columns |= {"unit": unit, "rater_number": rater, "outcome": outcome}
        return Side(Episodes(columns, Scanpaths.of([[(0, 0)]] * len(unit))), people)

    for seeds in 1, 5:
        pairs = [(side(seeds, 0.95, None), side(3, 0.995, "in pilot")) for _ in range(80)]
        found = [judge(*pair, differences(*pair))["decide"].answer for pair in pairs]
        assert found.count("alike") <= 4 and None not in found


def test_gaze_is_not_alike_while_the_places_cannot_be_compared(study):
    people = [record(PILOT, trial(n), [ON_TARGET], rater=n % 4) for n in range(20)]
    found = answers(study, [*people, *(record(MODEL, trial(n), [(1530, 150)]) for n in range(20))])
    assert found["gaze"] == "unclear: needs more trials that two of the reference's raters both searched"


def test_a_delta_without_an_interval_is_not_marked(study, tmp_path):
    add_records(study, [record(MODEL, trial(1), [ELSEWHERE, ON_TARGET]), record(TRACKED, trial(1), [ON_TARGET])])
    report = build_report(study)
    assert "+1.00" in str(report)
    assert "0*" not in str(report)
    assert {row["notable"] for row in report.rows["deltas"]} == {None}


def test_the_jackknife_gives_the_textbook_variance_of_a_balanced_mean():
    values = np.random.default_rng(0).normal(size=(12, 5))
    trials, raters = np.indices(values.shape).reshape(2, -1)
    found = variances(lambda mean: mean, [Mean(values.ravel(), np.ones(60), {"trial": trials, "rater": raters})])
    assert found["trial"] == pytest.approx((stats.sem(values.mean(axis=1)) ** 2, 12))
    assert found["rater"] == pytest.approx((stats.sem(values.mean(axis=0)) ** 2, 5))


@pytest.mark.parametrize("alpha", [0.1, 0.05 / 9])
def test_the_t_quantile_is_scipys(alpha):
    freedom = [2, 3, 9, 140, 5000]
    assert [t_quantile(alpha, n) for n in freedom] == pytest.approx(stats.t.isf(alpha / 2, freedom), rel=1e-3)


def test_an_interval_stays_within_what_its_measure_can_be(study):
    add_records(
        study, [*wandering(MODEL, TRIALS[:24], 1, directness=0.95), *wandering(PILOT, TRIALS[:24], 3, directness=0.1)]
    )
    rows = [row for row in build_report(study).rows["questions"] if row["question"] != "decide"]
    assert max(abs(row[end] or 0) for row in rows for end in ("ci_low", "ci_high")) == 1
