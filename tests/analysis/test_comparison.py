"""Who is compared with whom, and what is concluded, on tidy studies and messy ones."""

import json

import pytest

from fovtui.errors import InputError
from fovtui.reporting.report import build_report
from fovtui.search.frame import Box
from fovtui.searchers.identity import Identity
from fovtui.study.write import add_records
from tests.analysis.making import DUEL, ELSEWHERE, MODEL, ON_TARGET, PILOT, TRACKED, groups, record, trial, wandering

VERDICTS = ("verdict_decide", "verdict_find", "verdict_gaze")


def test_the_default_reference_is_the_best_human_data_on_the_same_trials(study):
    model = [record(MODEL, trial(1), condition=condition) for condition in ("sharp", "crop")]
    steps = [
        (model, (None, None)),
        ([record(DUEL, trial(1))], ("duel", None)),
        ([record(PILOT, trial(2)), record(TRACKED, trial(3))], ("duel", None)),
        ([record(PILOT, trial(1))], ("pilot", None)),
        ([record(TRACKED, trial(1))], ("humans", "humans")),
    ]
    for records, expected in steps:
        rows = groups(study, records)
        assert (rows["model", "sharp"]["reference"], rows["model", "crop"]["reference"]) == expected
    assert (rows["pilot"]["reference"], rows["humans"]["reference"]) == ("humans", None)

    rows = groups(study, reference="PILOT ")
    assert [rows[key]["reference"] for key in (("model", "sharp"), ("model", "crop"), "pilot")] == ["pilot", None, None]
    assert "pilot has no episodes to report under this condition" in rows["model", "crop"]["blanks"][-1]
    assert not any(row["reference"] for row in groups(study, reference="none").values())


def test_a_reference_that_shares_enough_trials_comes_before_one_of_a_better_kind(study):
    searches = [record(who, trial(n)) for who in (MODEL, PILOT) for n in range(24)]
    for shared, expected in {1: "pilot", 9: "pilot", 10: "humans"}.items():
        tracked = [record(TRACKED, trial(n)) for n in (*range(shared), *range(50, 90))]
        assert groups(study, searches + tracked)["model"]["reference"] == expected


def test_eye_tracker_data_with_several_conditions_is_matched_by_condition(study):
    people = [record(TRACKED, trial(1), looks, condition=c) for c, looks in {"sharp": [], "crop": [ON_TARGET]}.items()]
    rows = groups(study, [*people, *(record(MODEL, trial(1), [ON_TARGET], condition=c) for c in ("crop", "gist-8"))])
    assert (rows["model", "crop"]["tfp_mismatch"], rows["model", "gist-8"]["reference"]) == (0, None)


def test_data_with_no_trial_in_common_changes_none_of_a_groups_numbers(study):
    def rows_of_the_pilot():
        tables = build_report(study).rows
        return {name: [row for row in rows if row.get("searcher") == "pilot"] for name, rows in tables.items()}

    add_records(study, wandering(PILOT, [trial(n, boxes=(Box(60 * n, 300, 40 + 17 * n % 90, 60),)) for n in range(12)]))
    before = rows_of_the_pilot()
    add_records(study, wandering(TRACKED, [trial(n, boxes=(Box(700, 400, 300, 300),)) for n in range(20, 60)]))
    assert rows_of_the_pilot() == before


def test_a_reference_that_is_unknown_or_ambiguous_is_refused_with_the_choices(study):
    add_records(study, [record(Identity("m", "model", {"memory": k}), trial(1)) for k in (1, 2)])
    with pytest.raises(InputError, match=r"no searcher 'x'.*m \(memory=1\)"):
        build_report(study, reference="x")
    with pytest.raises(InputError, match="Several searchers are called 'm'"):
        build_report(study, reference="m")
    assert groups(study, reference="m (memory=2)")["m (memory=1)"]["scanmatch_reference"] == 1


def test_both_sides_are_cut_down_to_the_trials_in_common(study):
    same = [record(who, trial(1), [ON_TARGET]) for who in (MODEL, TRACKED)]
    apart = [record(MODEL, trial(2), [ELSEWHERE] * 3), record(TRACKED, trial(3), [ELSEWHERE, (0, 900)])]
    row = groups(study, same + apart)["model"]
    assert row["tfp_1"] == 0.5
    agreement = [row[key] for key in ("delta_length_deg", "tfp_mismatch", "density_kl", "density_cc")]
    assert agreement == pytest.approx([0, 0, 0, 1], abs=1e-9)
    assert groups(study, [record(MODEL, trial(3), outcome="failed")])["model"]["delta_length_deg"] == 0


@pytest.mark.parametrize(
    ("trials", "directness", "expected"),
    [(120, 0.4, ["alike"] * 3), (120, 0.05, ["differs"] * 3), (18, 0.98, [None] * 3)],
)
def test_verdicts_need_a_difference_and_enough_trials(study, trials, directness, expected):
    scenes = [trial(n, n % 2 == 0) for n in range(trials)]
    records = [*wandering(TRACKED, scenes, 10, directness=0.4), *wandering(MODEL, scenes, 10, directness=directness)]
    row = groups(study, records)["model"]
    assert [row[key] for key in VERDICTS] == expected


def test_a_flawless_searcher_is_not_less_sensitive_for_having_fewer_episodes(study):
    def flawless(who, raters):
        trials = [trial(n, n % 2 == 0) for n in range(30)]
        return [record(who, t, outcome="found" if t.present else "absent", rater=r) for t in trials for r in raters]

    rows = groups(study, flawless(TRACKED, range(10)) + flawless(MODEL, [0]))
    assert rows["humans"]["d_prime"] - rows["model"]["d_prime"] > 1
    assert rows["model"]["verdict_decide"] == "unclear"  # 15 trials cannot tell two ceilings apart
    assert "unclear: needs harder trials" in str(build_report(study))
    d_prime = build_report(study).rows["questions"][0]
    assert d_prime["value"] == d_prime["reference_value"] == rows["model"]["d_prime"]


MESSY = {
    "one seed": ([record(MODEL, trial(1), [ON_TARGET])], "scanmatch_within", "two seeds or participants"),
    "no absent trials": ([record(MODEL, trial(1))], "d_prime", "no target-absent episodes"),
    "no present trials": ([record(MODEL, trial(1, False))], "entropy_bits", "no target-present episodes"),
    "no boxes": ([record(MODEL, trial(1, boxes=()))], "tfp_1", "no target boxes"),
    "no truth": ([record(MODEL, trial(1, None), found=ON_TARGET)], "fixations_present", "Nothing is scored"),
    "no saccade": ([record(MODEL, trial(1)), record(TRACKED, trial(1))], "density_cc", "never moved"),
    "one trial": ([record(MODEL, trial(1)), record(TRACKED, trial(1))], "delta_length_deg_ci", "No intervals"),
    "nothing shared": ([record(MODEL, trial(1)), record(TRACKED, trial(2))], "delta_length_deg", "No comparison"),
    "all failed": ([record(MODEL, trial(1), outcome="failed"), record(TRACKED, trial(1))], "tfp_1", "episode failed"),
    "people failed": (
        [record(MODEL, trial(1)), record(TRACKED, trial(1), outcome="failed")],
        "density_kl",
        "No compar",
    ),
}


@pytest.mark.parametrize("name", MESSY)
def test_a_messy_study_has_blanks_with_reasons_and_no_conclusions(study, name):
    records, blank, reason = MESSY[name]
    add_records(study, records)
    for reference in {None, "humans" if len(records) > 1 else None}:
        report = build_report(study, reference=reference, mixed_models=True, gate=True, all=True)
        row = json.loads(json.dumps(report.as_dict(), allow_nan=False))["groups"][-1]
        assert [row[key] for key in (blank, *VERDICTS)] == [None] * 4
        assert reason in " ".join(row["blanks"])
        assert reason in " ".join(str(report).split())
        if reason.startswith("No compar"):  # the short report says this too
            assert reason in " ".join(str(build_report(study, reference=reference)).split())
        assert all(fit["estimate"] is None and fit["note"] for fit in report.mixed_models)
        assert len(report.tables["episode_measures"]) == len(records)
