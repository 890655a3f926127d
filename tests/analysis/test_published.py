"""Real eye movements, against the values of an independent implementation."""

import json
import re

import pytest

from fovtui.analysis.field import KEYS
from fovtui.reporting.report import build_report
from fovtui.study.store import Study
from tests.support.exchange import import_files

FILE = "data/coco-search18/coco_search18_fixations_TP_validation_split1.json"


@pytest.fixture(scope="module")
def expected(shared):
    return json.loads((shared / "data/expected.json").read_bytes())


def test_two_commands_give_the_papers_human_row(shared, cli, expected):
    cli("import", shared / FILE, "--as", "humans")
    rows = [re.sub(r"\[.*?\]", "", line).split() for line in cli("report", "--scenes", "paper").stdout.splitlines()]
    assert ["humans", "eye-tracker", "0.49", "0.93", "3"] in rows
    assert ["humans", "eye-tracker", "1.58", "8.57", "19.4", "10.0", "0.53"] in [row[:6] + row[7:] for row in rows]

    for name, options in {"whole_file": [], "paper_trials": ["--scenes", "paper"]}.items():
        report = json.loads(cli("report", "--format", "json", *options).stdout)
        assert {key: report["groups"][0][key] for key in expected[name]} == pytest.approx(expected[name], abs=1e-6)
    for row in report["strata"]:
        stratum = expected["paper_trials_strata"][row["stratum"]]
        assert (row["n_trials"], row["tfp_1"]) == pytest.approx((stratum["trials"], stratum["tfp_1"]), abs=1e-6)


def halves(shared, folder):
    records, study = json.loads((shared / FILE).read_bytes()), Study(folder / "halves.db")
    for name, subjects in {"first": range(1, 6), "second": range(6, 11)}.items():
        file = folder / f"{name}.json"
        file.write_text(json.dumps([record for record in records if record["subject"] in subjects]), "utf-8")
        import_files(study, [file])
    return study


def test_half_of_the_subjects_against_the_other_half(shared, expected, tmp_path):
    with halves(shared, tmp_path) as study:
        report = build_report(study, reference="first", scenes="paper", mixed_models=True)
    values = dict(expected["paper_trials_subjects_6_to_10_against_1_to_5"])
    fits, row = values.pop("mixed_models"), report.rows["groups"][1]
    assert {key: row[key] for key in values} == pytest.approx(values, abs=1e-6)
    assert (row["verdict_find"], row["verdict_gaze"]) == ("alike", "alike")
    assert {fit["measure"] for fit in report.mixed_models} == set(fits)
    for fit in report.mixed_models:
        assert {"estimate": fit["estimate"], "se": fit["se"]} == pytest.approx(fits[fit["measure"]], abs=0.002)
        assert fit["converged"]


def test_the_fields_measures(shared, tmp_path):
    expected = json.loads((shared / "data/expected-field.json").read_bytes())
    with Study(tmp_path / "all.db") as study:
        import_files(study, [shared / FILE])
        report = build_report(study, field=True)
    with halves(shared, tmp_path) as study:
        rows = build_report(study, reference="second", searcher="first", field=True).rows["field"]
    assert [(row["searcher"], row["reference"]) for row in rows] == [("second", "second"), ("first", "second")]
    for row, name in ((report.rows["field"][0], "people"), (rows[1], "subjects_1_to_5_against_6_to_10")):
        assert {key: row[key] for key in KEYS} == pytest.approx({key: expected[name][key] for key in KEYS}, abs=1e-6)
        assert (row["n_trials"], row["n_scanpaths"]) == (expected[name]["n_trials"], expected[name]["n_group"])
    assert {row["split"] for row in report.rows["field_published"]} == {"COCO-Search18 test"}
