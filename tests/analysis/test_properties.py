"""The array code against plain loops, SciPy and statsmodels."""

import random
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks import plain_report as plain
from fovtui.analysis.episodes import Scanpaths
from fovtui.analysis.measures.density import density_map, fixated_pixels
from fovtui.analysis.measures.gaze import GAZE
from fovtui.analysis.measures.similarity import scanmatch, scanmatch_pairs
from fovtui.analysis.stats.bootstrap import cliffs_deltas, trial_weights
from fovtui.analysis.stats.reml import fit_crossed
from fovtui.reporting.report import build_report
from fovtui.search.frame import Box
from fovtui.study.store import Study
from fovtui.study.write import add_records
from tests.analysis.making import MODEL, TRACKED, groups, trial, wandering

# A coarse lattice gives repeats, straight lines and cell edges; both kinds stray outside the frame.
lattice = st.tuples(st.integers(-1, 5).map(lambda n: n * 360), st.integers(-1, 4).map(lambda n: n * 350))
anywhere = st.tuples(st.integers(-900, 18000).map(lambda n: n / 10), st.integers(-900, 12000).map(lambda n: n / 10))
scanpaths = st.lists(st.lists(lattice | anywhere, min_size=1, max_size=12), min_size=1, max_size=6)
TRIALS = [trial(n, n % 3 > 0, boxes=(Box(70 * n, 30 * n, 90, 60),) * (n % 3 > 0)) for n in range(21)]


@given(scanpaths)
def test_gaze_measures(paths):
    for name, measure in GAZE.items():
        expected = np.array([plain.gaze(path)[name] for path in paths], float)
        assert measure(Scanpaths.of(paths)) == pytest.approx(expected, abs=1e-8, nan_ok=True), name


@given(scanpaths, scanpaths)
def test_scanmatch(ours, theirs):
    a, b = np.indices((len(ours), len(theirs))).reshape(2, -1)
    found = scanmatch_pairs(Scanpaths.of(ours), a, Scanpaths.of(theirs), b)
    assert found == pytest.approx([plain.scanmatch(ours[i], theirs[j]) for i, j in zip(a, b, strict=True)])
    assert scanmatch(ours[0], ours[0]) == 1
    assert 0 <= scanmatch(theirs[0], ours[0]) == pytest.approx(found[0])


samples = st.lists(st.tuples(st.sampled_from([0.1 + 0.2, 0.3, 1.0, 2.5, -4.0]), st.integers(0, 5)), min_size=1)


@given(samples, samples)
def test_cliffs_delta_ties_equal_values_and_changes_sign_with_the_sides(ours, theirs):
    a, b = (tuple(map(np.array, zip(*side, strict=True))) for side in (ours, theirs))
    forward, backward = (next(cliffs_deltas([x], y, trial_weights(6))) for x, y in ((a, b), (b, a)))
    assert forward.value == pytest.approx(np.sign(a[0].round(9)[:, None] - b[0].round(9)).mean()) == -backward.value
    if forward.interval:
        assert forward.interval == pytest.approx([-bound for bound in reversed(backward.interval)])


def test_density_is_scipys_filter_up_to_the_edges():
    paths = [[(840, 525), (-40, 3), (1679.6, 2000), (100.5, 1001.5), (100.5, 1001.5)], [(0, 0), (1600, 119)]]
    assert np.abs(density_map(fixated_pixels(Scanpaths.of(paths))) - plain.density(paths)).max() < 1e-15


def test_a_whole_comparison_with_its_intervals(study):
    ours, theirs = list(wandering(MODEL, TRIALS, directness=0.6)), list(wandering(TRACKED, TRIALS, 4, directness=0.3))
    side, reference = (plain.Side(map(plain.episode_of, records)) for records in (ours, theirs))
    row = groups(study, ours + theirs)["model"]
    for key, value in (side.row | side.against(reference)).items():
        assert row[key] == pytest.approx(value, abs=1e-8), key


def test_the_order_of_storing_and_the_speed_of_the_machine_change_nothing(tmp_path):
    records = [*wandering(TRACKED, TRIALS), *wandering(MODEL, TRIALS), *wandering(MODEL, TRIALS[5:], condition="crop")]
    reports = []
    for seed in (1, 2):
        random.Random(seed).shuffle(records)
        records = [replace(made, response_ms=seed) if made.searcher == MODEL else made for made in records]
        with Study(tmp_path / f"{seed}.db") as study:
            add_records(study, records)
            reports.append(build_report(study, mixed_models=True))
    assert reports[0].as_dict() == reports[1].as_dict()
    first, second = (report.tables["episode_measures"].drop(columns="episode_id") for report in reports)
    assert first.equals(second)


@pytest.mark.filterwarnings("ignore")
def test_mixed_models_agree_with_statsmodels(study):
    from statsmodels.formula.api import mixedlm

    for rater in range(8):  # raters who differ, on trials that only partly overlap
        who, condition = (TRACKED, None) if rater < 4 else (MODEL, "sharp")
        made = wandering(who, TRIALS[rater:], 4, condition, 0.15 + rater % 4 / 4)
        add_records(study, [record for record in made if record.rater == str(rater % 4)])
    add_records(study, wandering(MODEL, TRIALS[2:15], 3, "crop", 0.2))
    report = build_report(study, mixed_models=True)
    episodes = report.tables["episode_measures"].query(
        "present and image != '1.jpg'"
    )  # which the model never attempted
    episodes = episodes.assign(rater=episodes["searcher"] + episodes["rater"], everyone=1)
    components = {"trial": "0 + C(image)", "rater": "0 + C(rater)"}
    formula = "entropy_bits ~ C(condition, Treatment('eye-tracker'))"
    theirs = mixedlm(formula, episodes, groups="everyone", re_formula="0", vc_formula=components).fit(method="powell")
    ours = [row for row in report.mixed_models if row["measure"] == "entropy_bits"][::-1]
    assert [row["estimate"] for row in ours] == pytest.approx(theirs.fe_params.tolist()[1:], abs=0.002)
    assert [row["se"] for row in ours] == pytest.approx(theirs.bse_fe.tolist()[1:], abs=0.002)
    assert ours[0]["ci"] == pytest.approx(stats.t.interval(0.95, 8 - 2, ours[0]["estimate"], ours[0]["se"]), abs=1e-4)


def test_a_fit_without_a_residual_does_not_converge():
    trial, rater = np.indices((8, 4)).reshape(2, -1)
    fixed = np.column_stack([np.ones(32), rater > 1])
    assert not fit_crossed(trial + fixed[:, 1], fixed, trial, rater).converged
