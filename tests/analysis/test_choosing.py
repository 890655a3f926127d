"""Which groups a report is about, and what each may be compared on."""

from dataclasses import replace

import pytest

from fovtui.errors import InputError
from fovtui.reporting.report import build_report
from fovtui.searchers.identity import Identity
from fovtui.study.read import read_records
from fovtui.study.write import add_records
from tests.analysis.making import MODEL, ON_TARGET, TRACKED, groups, record, trial, wandering

TRIALS = [trial(n, n % 2 == 0) for n in range(24)]


def test_a_chosen_group_keeps_its_reference_and_its_numbers(study):
    made = [*wandering(TRACKED, TRIALS), *wandering(MODEL, TRIALS), *wandering(MODEL, TRIALS, condition="gist-8")]
    whole = groups(study, made)["model", "gist-8"]
    report = build_report(study, searcher="MODEL", condition=["Gist_8"])
    assert report.rows["groups"] == [whole]
    stored = {each.id: (each.condition, each.trial.image, each.rater) for each in read_records(study)}
    for row in report.tables["episode_measures"].itertuples():
        assert stored[row.episode_id] == (row.condition, row.image, row.rater)
    with pytest.raises(InputError, match=r"no searcher 'modle'\. It has: humans; model"):
        build_report(study, searcher="modle")
    with pytest.raises(InputError, match=r"no condition 'crop'\. It has: eye-tracker; gist-8; sharp"):
        build_report(study, condition="crop")


def test_watched_episodes_get_no_answer_and_are_no_reference(study):
    watched = Identity("seen", "model", {"watched": True})
    add_records(study, [*wandering(TRACKED, TRIALS), *wandering(watched, TRIALS)])
    report = build_report(study, field=True)
    assert report.rows["questions"] == []
    assert {row["searcher"] for table in ("cells", "field") for row in report.rows[table]} == {"humans"}
    with pytest.raises(InputError, match="picked by hand"):
        build_report(study, reference=report.rows["groups"][1]["searcher"])


def test_predictions_have_finding_and_field_measures_but_no_decision(study):
    predictor = Identity("predictor", "program", {"origin": "predicted"})
    add_records(
        study, [*wandering(TRACKED, TRIALS), *(record(predictor, on, [ON_TARGET], "undecided") for on in TRIALS)]
    )
    report = build_report(study, field=True)
    row = report.rows["groups"][1]
    blank = ("accuracy", "d_prime", "criterion", "found_present", "false_present", "declared_absent", "verdict_decide")
    assert [row[key] for key in blank] == [None] * len(blank)
    assert (row["n_present"], row["tfp_1"], report.rows["field"][1]["tfp_auc"]) == (12, 1, pytest.approx(6))
    assert report.rows["field_published"] == []


def test_the_field_scores_a_copy_as_perfect_and_takes_no_edge_for_a_hit(study):
    made = [record(TRACKED, on, [(900, 900), ON_TARGET], rater=rater) for on in TRIALS[::2] for rater in (1, 2)]
    add_records(study, [*made, *(replace(each, searcher=MODEL, condition="sharp") for each in made)])
    add_records(study, [record(MODEL, on, [(100, 150)], condition="crop") for on in TRIALS[::2]])
    people, copy, edge = build_report(study, field=True).rows["field"]
    for row in (people, copy):
        assert [row[key] for key in ("sequence_score_cut", "multimatch_vector", "edit_distance_whole")] == [1, 1, 0]
    assert (edge["tfp_auc"], edge["probability_mismatch"]) == pytest.approx((0, 5))
