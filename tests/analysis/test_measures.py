"""Cases small enough to work out on paper."""

import math
from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest

from fovtui.reporting.report import build_report
from fovtui.search.frame import Box, Point
from fovtui.searchers.identity import Identity
from fovtui.stimuli.sets import SceneSet
from fovtui.study.records import Answer
from fovtui.study.write import add_answers, add_records, add_trials
from tests.analysis.making import BOX, ELSEWHERE, MODEL, ON_TARGET, PILOT, TRACKED, groups, record, trial, wandering


def test_decision_counts_capped_episodes_and_leaves_out_failed_ones(study):
    present = [record(MODEL, trial(n), outcome=o) for n, o in enumerate(["found"] * 3 + ["cap", "failed", None])]
    absent = [record(MODEL, trial(n, False), outcome=o) for n, o in enumerate(["absent", "absent", "found", "cap"], 9)]
    row = groups(study, [*present, *absent, record(MODEL, trial(20), role="practice")])["model"]
    z_hit, z_false = NormalDist().inv_cdf(3.5 / 5), NormalDist().inv_cdf(1.5 / 5)
    assert (row["d_prime"], row["criterion"]) == pytest.approx((z_hit - z_false, -(z_hit + z_false) / 2))
    assert (row["declared_absent"], row["false_present"], row["capped"]) == (0.5, 0.25, 0.25)
    assert [row[f"n_{name}"] for name in ("present", "absent", "failed", "capped", "interrupted")] == [4, 4, 1, 2, 1]


def test_the_curve_weighs_trials_equally_and_a_hit_includes_the_margins_edge(study):
    one = [record(MODEL, trial(1), looks, rater=n) for n, looks in enumerate([[(230, 70)], [(230.1, 70)], [ELSEWHERE]])]
    second_box = record(MODEL, trial(2, boxes=(Box(0, 900, 9, 9), BOX)), [ELSEWHERE, ON_TARGET])
    too_late = record(MODEL, trial(3), [ELSEWHERE] * 15 + [ON_TARGET])
    row = groups(study, [*one, second_box, too_late])["model"]
    assert row["tfp_curve"] == pytest.approx([0, 1 / 9] + [4 / 9] * 14)
    assert row["fixations_to_target"] == 2
    tolerance = build_report(study).rows["tolerance"][0]
    assert [tolerance[key] for key in ("tfp_1_0.5deg", "tfp_1_1.5deg", "range")] == pytest.approx([0, 2 / 9, 2 / 9])


@pytest.mark.parametrize(
    ("rule", "fixations", "tfp_end", "pointed"),
    [("moved", [2, 2, 2], 2 / 3, 0.5), ("always", [3, 2, 3], 2 / 3, 0.5), ("never", [2, 1, 2], 1 / 3, 0)],
)
def test_when_the_found_point_is_a_fixation(study, rule, fixations, tfp_end, pointed):
    confirms = record(MODEL, trial(1), [ON_TARGET], found=ON_TARGET)
    points = record(MODEL, trial(2), found=ON_TARGET)
    one_degree_off = record(MODEL, trial(3), [ELSEWHERE], found=(1530, 900))
    row = groups(study, [confirms, points, one_degree_off], found_fixation=rule)["model"]
    assert (row["tfp_end"], row["pointed_share"], row["found_on_target"]) == pytest.approx((tfp_end, pointed, 2 / 3))
    assert build_report(study, found_fixation=rule).tables["episode_measures"]["fixations"].tolist() == fixations


def test_gaze_round_a_rectangle(study):
    row = groups(study, [record(TRACKED, trial(1), [(1080, 525), (1080, 345), (840, 345), (840, 525)])])["humans"]
    expected = {
        "entropy_bits": math.log2(5) - 0.4,
        "amplitude_deg": 7,
        "length_deg": 28,
        "refixation_rate": 0.25,
        "center_bias_deg": 24 / 5,
        "turn_angle_deg": 90,
        "hull_area_deg2": 48,
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected)
    tables = build_report(study).rows
    assert [bin["direction_deg"] for bin in tables["directions"] if bin["count"]] == [0, 90, 180, 270]
    assert [(bin["turn_deg"], bin["count"]) for bin in tables["turns"] if bin["count"]] == [(90, 3)]


def test_one_shot_answers_and_the_gate(study):
    trials = [trial(1), trial(2), trial(3), trial(4), trial(5, False), trial(6, False)]
    asked = MODEL.for_questions()
    said = {0: True, 1: False, 2: None, 4: True, 5: False}  # trial 4 was never asked
    add_answers(study, [Answer(asked, trials[n], "existence", yes) for n, yes in said.items()])
    places = [Point(200, 200), Point(201, 200), None]
    add_answers(study, [Answer(asked, t, "localization", point=p) for t, p in zip(trials, places, strict=False)])
    searches = [record(MODEL, t, [ON_TARGET], rater=seed) for t in trials for seed in (0, 1)]
    people = [record(TRACKED, t, [ELSEWHERE if t is trials[1] else ON_TARGET]) for t in trials]
    row = groups(study, [*searches, *people])["model"]
    scores = [row[key] for key in ("existence_present", "existence_absent", "yes_bias", "localization", "n_unreadable")]
    assert scores == pytest.approx([1 / 3, 0.5, 0.5, 1 / 3, 2])
    assert (row["n_present"], row["n_gated"]) == (8, 0)

    report = build_report(study, gate=True)
    humans, row = report.rows["groups"]
    assert [row[f"n_{name}"] for name in ("present", "absent", "gated", "gated_trials")] == [4, 2, 6, 3]
    assert humans["n_present"] == 4
    assert row["tfp_mismatch"] == pytest.approx(15 * 0.25)  # people keep the gated trial that they missed
    assert report.notes == ["The gate removed 3 trials from model."]


def test_answers_without_a_search_are_reported(study):
    add_answers(study, [Answer(MODEL.for_questions(), trial(1, False), "existence", True)])
    (row,) = build_report(study).rows["one_shot"]
    assert (row["searcher"], row["yes_bias"]) == ("model (no search)", 1)


def test_a_present_trial_without_boxes_borrows_them_and_others_keep_their_own(study):
    elsewhere = Identity("other", "eye-tracker")
    add_trials(study, [trial(2, picture="pixels")])
    rows = groups(
        study,
        [
            record(TRACKED, trial(1), [ON_TARGET]),
            *(record(MODEL, trial(n, boxes=()), [ON_TARGET]) for n in (1, 2, 3)),
            record(elsewhere, trial(1, boxes=(Box(1400, 800, 200, 200),)), [ON_TARGET]),
        ],
    )
    assert [rows[name]["tfp_1"] for name in ("humans", "other")] == [1, 0]
    assert "Finding measures leave out 1 of the present episodes" in " ".join(rows["model"]["blanks"])


def test_pictures_that_share_a_name_are_different_trials_until_an_import_meets_both(study):
    a, b = trial(1, picture="a"), trial(1, picture="b")
    rows = groups(study, [record(MODEL, a, rater=0), record(MODEL, b, rater=1), record(PILOT, trial(1, picture="c"))])
    assert [rows["model"][key] for key in ("n_trials", "scanmatch_within", "reference")] == [2, None, None]
    row = groups(study, [record(TRACKED, trial(1))])["model"]
    assert (row["n_trials"], row["reference"], row["scanmatch_reference"]) == (2, "humans", 1)


def test_strata_split_at_the_medians_unless_the_set_has_labels(study):
    boxes = [Box(700, 500, 10, 10), Box(600, 500, 50, 50), Box(0, 0, 20, 20), Box(0, 900, 60, 60), Box(0, 0, 50, 50)]
    trials = [trial(n, boxes=(box,), eccentricity="near" if n == 2 else None) for n, box in enumerate(boxes)]
    add_records(study, [record(MODEL, t, [t.boxes[0].center] * (n > 0)) for n, t in enumerate(trials)])
    found = {row["stratum"]: (row["n_trials"], row["tfp_1"]) for row in build_report(study).rows["strata"]}
    assert found == {"near-small": (2, 0.5), "near-large": (2, 1), "far-small": (0, None), "far-large": (1, 1)}
    text = " ".join(str(build_report(study, all=True)).split())
    assert "2.8 30.2" in text  # the area of the second box, the fourth's distance


def test_participants_are_listed_and_an_excluded_one_is_only_mentioned(study):
    answers = {("P2", 1): "found", ("P2", 2): "absent", ("P10", 1): "found", ("gone", 1): "found"}
    add_records(
        study, [record(PILOT, trial(n), outcome=o, rater=p, response_ms=n * 100) for (p, n), o in answers.items()]
    )
    study.query("INSERT INTO participants (id, excluded) VALUES ('gone', 1)")
    report = build_report(study)
    listed = [(row["rater"], row["n_episodes"], row["accuracy"], row["response_ms"]) for row in report.rows["raters"]]
    assert listed == [("P2", 2, 0.5, 150), ("P10", 1, 1, 100)]
    assert report.notes[-1] == "Left out: 1 excluded participant."


def test_accuracy_needs_the_place_where_one_was_given(study):
    records = [
        record(PILOT, trial(1), found=(230, 70)),
        record(PILOT, trial(2), found=ELSEWHERE),
        record(PILOT, trial(3, boxes=()), found=ELSEWHERE),
        record(PILOT, trial(4, False), outcome="absent"),
        record(PILOT, trial(5, False), outcome="cap"),
        record(PILOT, trial(6, None), found=ON_TARGET),
        record(PILOT, trial(7), outcome="failed"),
    ]
    add_records(study, records)
    report = build_report(study)
    assert report.rows["groups"][0]["accuracy"] == report.rows["raters"][0]["accuracy"] == 0.6
    episodes = report.tables["episode_measures"]
    assert episodes["correct"].tolist() == [True, True, True, True, False, pd.NA, pd.NA]
    assert episodes["right"].tolist() == [True, False, True, True, False, pd.NA, pd.NA]


def test_a_set_with_corrected_boxes_is_scored_by_them(study):
    old, imported = trial(1, picture="pixels"), trial(1)
    add_records(study, [record(MODEL, old, [ELSEWHERE], found=ELSEWHERE), record(TRACKED, imported, [ON_TARGET])])
    assert groups(study)["model"]["accuracy"] == 0
    corrected = SceneSet("mine", "mine.csv", (replace(old, boxes=(Box(1450, 850, 100, 100),)),))
    rows = groups(study, scenes=corrected)
    assert (rows["model"]["accuracy"], rows["model"]["tfp_1"], rows["humans"]["tfp_1"]) == (1, 1, 1)
    assert "differ from the study's on 1 trial." in build_report(study, scenes=corrected).notes[0]
    unlabelled = SceneSet("folder", "folder", (replace(old, present=None, boxes=()),))
    assert groups(study, scenes=unlabelled)["model"]["accuracy"] == 0


def test_curves_across_groups_and_the_pca(study):
    trials = [trial(n) for n in range(6)]
    for temperature in (1.0, 0):
        for condition in ("gist-16", "crop", "geisler-perry", "sharp"):
            add_records(study, wandering(Identity("m", "model", {"temperature": temperature}), trials, 2, condition))
    tables = build_report(study).tables
    measured = tables["groups"]
    assert measured["condition"][:4].tolist() == ["sharp", "geisler-perry", "gist-16", "crop"]
    assert tables["ladder"]["k"].tolist() == [1, 16, 1, 16]
    assert tables["temperature"][["model", "temperature"]].values.tolist() == [["m", 0], ["m", 1]] * 4
    change = tables["sharp_vs_geisler_perry"].query("measure == 'length_deg'")["difference"].iloc[0]
    assert change == pytest.approx(measured["length_deg"][1] - measured["length_deg"][0])

    loadings = tables["pca_loadings"].set_index("component")
    varying = [name for name in loadings.columns[1:] if measured[name].round(9).nunique() > 1]
    values, vectors = np.linalg.eigh(measured[varying].corr())
    assert loadings["variance_share"].tolist() == pytest.approx(values[:-3:-1] / len(varying))
    assert abs(loadings.loc["pc1", varying] @ vectors[:, -1]) == pytest.approx(1)
    assert tables["pca"]["pc1"].var(ddof=0) == pytest.approx(values[-1])
