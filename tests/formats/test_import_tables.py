"""Eye trackers' tables, other screens, and the predictions of scanpath models."""

import random
from dataclasses import replace
from pathlib import Path

import pytest

from fovtui.errors import InputError
from fovtui.formats.exporter import tables, write
from fovtui.formats.outputs import Export
from fovtui.study.store import Study
from tests.support.exchange import CUP, fill, import_files, records, save, scanpath

CASES = Path(__file__).parents[1] / "data/cases"
HEADER = "subject,image,target,x,y"


@pytest.fixture
def table(study, tmp_path):
    def imported(*lines, **options):
        (tmp_path / "lab.csv").write_text("\n".join(lines), encoding="utf-8")
        return " ".join(import_files(study, [tmp_path / "lab.csv"], **options).notes)

    return imported


def test_data_viewers_report(study):
    assert import_files(study, [CASES / "scanpath-fixation-table/fix.txt"]).notes == []
    [stored] = records(study)
    assert (stored.episode.fixations, stored.durations_ms) == (((838.5, 520.1), (1210, 300.4)), (212, 305))
    assert (stored.rater, stored.number, stored.episode.outcome, stored.condition) == ("p1", 1, "absent", "eye-tracker")


def test_predictions_are_a_program_that_makes_no_decision(study, tmp_path):
    path = CASES / "scanpath-predictions/pred.json"
    with pytest.raises(InputError, match="⟨frame⟩ 512x320"):
        import_files(study, [path])
    import_files(study, [path], frame=(512, 320))
    [stored] = records(study)
    assert (stored.searcher.kind, stored.episode.outcome) == ("program", "undecided")
    assert stored.episode.fixations == ((840, 525), (315, 210), (1365, 840))
    assert tables(study)["episodes"][["correct", "right"]].isna().all(axis=None)
    write(study, "coco-search18", Export(tmp_path / "out.json"))
    assert "correct" not in (tmp_path / "out.json").read_text(encoding="utf-8")
    assert import_files(study, [tmp_path / "out.json"]).known == 1


def test_samples_of_one_trial_are_raters_and_people_must_all_have_decided(study, tmp_path):
    sample = {"name": "a.jpg", "task": "cup", "X": [840, 900], "Y": [525, 900]}
    import_files(study, [save(tmp_path / "model.json", [sample, sample])])
    assert [each.rater for each in records(study)] == ["0", "1"]
    with pytest.raises(InputError, match="only some"):
        import_files(study, [save(tmp_path / "lab.json", [scanpath(), sample])])


def test_another_shape_must_be_said_to_be_fitted_or_stretched(quick_cli, study):
    path = CASES / "scanpath-stretched-frame/copy.json"
    with pytest.raises(InputError, match=r"⟨stretch⟩.*⟨fit⟩"):
        import_files(study, [path], frame=(512, 384))
    quick_cli("import", path, "--frame", "512x384", "--stretch")
    import_files(study, [path], "fitted", frame=(512, 384), stretch=False)
    stretched, fitted = (each.episode.fixations for each in records(study))
    assert stretched == ((840, 525), (105, 262.5), (1575, 787.5))
    assert fitted == ((840, 525), (227.5, 262.5), (1452.5, 787.5))


@pytest.mark.parametrize(
    ("name", "message"), [("other-screen/lab.json", "⟨frame⟩ 1024x768"), ("freeview/free.json", "no search")]
)
def test_what_is_refused(study, name, message):
    with pytest.raises(InputError, match=message):
        import_files(study, [CASES / f"scanpath-{name}"])


@pytest.mark.parametrize("size", [(1920, 1080), (1600, 900), (1280, 1024), (2560, 1440)])
def test_another_screen_is_noticed_in_noisy_starts(study, table, tmp_path, size):
    noise = random.Random(0)
    starts = [(noise.gauss(size[0] / 2, 50), noise.gauss(size[1] / 2, 50)) for _ in range(200)]
    paths = [scanpath(subject=n, X=[x, 900], Y=[y, 700]) for n, (x, y) in enumerate(starts)]
    rows = [f"{n},a.jpg,cup,{x},{y}" for n, (x, y) in enumerate(starts)]
    with pytest.raises(InputError, match="⟨frame⟩ {}x{}".format(*size)):
        import_files(study, [save(tmp_path / "lab.json", paths)])
    with pytest.raises(InputError, match="⟨frame⟩ {}x{}".format(*size)):
        table(HEADER, *rows)
    assert "fitted" in table(HEADER, f"1,a.jpg,cup,{size[0] / 2},{size[1] / 2}", frame=size)
    assert records(study)[0].episode.fixations[0] == pytest.approx((840, 525), abs=0.5)


def test_conditions_factors_and_unused_columns(study, table):
    said = table(
        "My experiment",
        "",
        "Who;Image;Target;GazeX;Y;Condition;set_size;pupil;present;correct;RT",
        "1;a.jpg;Cup;840,5;525;Dim Light;8;3,1;yes;0;900",
        "1;a.jpg;Cup;.;.;Dim Light;8;3,2;yes;0;900",
        "1;a.jpg;Cup;100;100;Dim Light;8;3,3;yes;0;900",
        "1;a.jpg;Cup;840;525;gist_16;16;3,3;yes;1;",
        columns={"subject": "who", "x": "GazeX"},
    )
    assert ["factors are set_size" in said, "not used: pupil" in said, "1 row without" in said] == [True] * 3
    dim, gist = records(study)
    assert (dim.condition, dim.factors, dim.response_ms) == ("dim light", {"set_size": 8}, 900)
    assert (dim.episode.fixations, dim.episode.outcome) == (((840.5, 525), (100, 100)), "absent")
    assert (gist.condition, gist.episode.outcome) == ("gist-16", "found")
    assert tables(study, conditions=["Dim light"])["fixations"]["set_size"].tolist() == [8, 8]


def test_a_set_gives_the_truth_and_the_boxes(study, table):
    lines = f"{HEADER},correct", "1,A,cup,840,525,1", "1,A,cup,150,150,1"
    with pytest.raises(InputError, match="⟨scenes⟩"):
        table(*lines)
    with pytest.raises(InputError, match="present in the file and absent in ⟨scenes⟩"):
        table(f"{HEADER},present", "1,a.png,cup,840,525,1", scenes=[replace(CUP, present=False, boxes=())])
    assert "lacks 1 trial" in table(*lines, "1,b.png,cup,840,525,", scenes=[CUP])
    assert [(each.trial.boxes, each.episode.outcome) for each in records(study)] == [
        (CUP.boxes, "found"),
        ((), "undecided"),
    ]


def test_a_search_is_not_split_by_how_its_rows_are_typed(study, table):
    table(f"{HEADER},condition", "P1,é.jpg,stop sign,840,525,dim", "p1,x/e\u0301.JPG,Stop_Sign.,9,900,Dim")
    assert [(each.rater, each.trial.image, len(each.episode.fixations)) for each in records(study)] == [
        ("P1", "é.jpg", 2)
    ]


def test_present_or_absent_as_the_condition_is_the_truth(study, table):
    table(f"{HEADER},condition,correct", "1,a.jpg,cup,840,525,Absent,0")
    [stored] = records(study)
    assert (stored.condition, stored.trial.present, stored.episode.outcome) == ("eye-tracker", False, "found")


def test_a_repeated_trial_stays_out_of_the_measures(study, table):
    lines = f"{HEADER},trial", *(f"1,a.jpg,cup,{830 + trial},525,{trial}" for trial in (9, 2, 5))
    assert "2 episodes repeated" in table(*lines)
    table(*lines)
    assert [(each.number, each.role) for each in records(study)] == [(2, "measured"), (5, "repeat"), (9, "repeat")]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["subject,image,target,gx,gy"], "lacks x, y: .*pass ⟨column⟩ x=HEADER.*gx, gy"),
        ([HEADER], "no fixations"),
        ([HEADER, "1,a,cup,840,left"], "row 2: y is 'left'"),
        ([f"{HEADER},duration", "1,a,cup,840,525,-5"], "row 2: duration is -5, which is negative"),
        ([f"{HEADER},duration", "1,a,cup,840,525,0.2"], "seconds"),
        ([HEADER, "1,a,cup,840,525", "1,b,cup,840,525", "1,a,cup,840,525"], "row 4.*began in row 2"),
        ([f"{HEADER},rt", "1,a,cup,840,525,500", "1,a,cup,840,525,700"], "response_ms differs"),
        ([f"{HEADER},fixation", "1,a,cup,840,525,1", "1,a,cup,900,525,1"], "one number"),
    ],
)
def test_an_unclear_table_is_refused(study, table, lines, message):
    with pytest.raises(InputError, match=message):
        table(*lines)
    assert records(study) == []


def test_our_own_fixations_come_back(study, tmp_path):
    fill(study)
    write(study, "csv", Export(tmp_path / "fixations.csv", everything=True))
    with Study(tmp_path / "copy.db") as copy:
        notes = import_files(copy, [tmp_path / "fixations.csv"], scenes=[CUP]).notes
        assert "4 episodes whose in_measures is false" in " ".join(notes)
        ours, theirs = (tables(each)["fixations"] for each in (copy, study))
    lost = ["episode_id", "trial_id", "first_key_ms", "aiming_ms", "input"]
    assert ours.drop(columns=lost).equals(theirs.drop(columns=lost))


def test_a_fixation_that_is_written_for_each_sample_counts_once(study, table):
    header = "Participant name,Presented Media name,target,Fixation point X,Fixation point Y,Gaze event duration [ms]"
    rows = ["p,a.jpg,cup,840,525,200"] * 3 + ["p,a.jpg,cup,,,30"] + ["p,a.jpg,cup,900,700,250"] * 1200
    assert "1,201 rows that only repeated" in table(header, *rows)
    [stored] = records(study)
    assert (stored.episode.fixations, stored.durations_ms) == (((840, 525), (900, 700)), (200, 250))


def test_two_eyes_are_not_one_scanpath(table):
    with pytest.raises(InputError, match="row 3: this search has fixations of both eyes"):
        table(HEADER + ",eye", "p,a.jpg,cup,840,525,L", "p,a.jpg,cup,843,526,R")


@pytest.mark.parametrize(
    ("points", "frame", "cause"),
    [
        *((["3,-8", "-400,210"], frame, "from the centre") for frame in (None, (1680, 1050), (1920, 1080))),
        *((["0.5,0.5", "0.8,0.2"], frame, "fractions") for frame in (None, (1920, 1080))),
        (["960,540", "1500,300", "1400,900", "300,1000"], (1024, 768), "75% of the fixations lie beyond 1024×768"),
    ],
)
def test_positions_that_are_not_the_frames_pixels_are_refused(table, points, frame, cause):
    with pytest.raises(InputError, match=cause):
        table(HEADER, *(f"p,a.jpg,cup,{point}" for point in points), frame=frame)


def test_practice_stays_out_and_data_viewers_own_columns_are_no_factors(study, table):
    rows = "p,a.jpg,cup,840,525,yes,Trial: 1,dim", "p,a.jpg,cup,840,525,,Trial: 2,dim"
    assert "not used: TRIAL_LABEL" in table(HEADER + ",practice,TRIAL_LABEL,TRIAL_TYPE", *rows)
    assert [(each.role, each.factors) for each in records(study)] == [
        (role, {"trial_type": "dim"}) for role in ("practice", "measured")
    ]


def test_the_scenes_give_the_target_of_a_picture_that_the_tracker_converted(study, table):
    lines = "subject,image,x,y", "p,A.bmp,840,525"
    with pytest.raises(InputError, match=r"2 targets for A\.bmp"):
        table(*lines, scenes=[CUP, replace(CUP, target="tv")])
    table(*lines, scenes=[CUP])
    assert [each.trial for each in records(study)] == [CUP]


def test_a_point_beside_decimal_commas_may_separate_thousands(study, table):
    header = "subject\timage\ttarget\tx\ty\tduration"
    with pytest.raises(InputError, match=r"x is 1\.210, which may be thousands"):
        table(header, "p\ta\tcup\t838,5\t520\t200", "p\ta\tcup\t1.210\t300\t200")
    table(header, "p\ta\tcup\t838.500\t520\t200 ms", "p\ta\tcup\t1.210\t300\t200 ms")
    assert [(each.episode.fixations[1].x, each.durations_ms) for each in records(study)] == [(1.21, (200, 200))]


def test_one_wild_fixation_does_not_move_the_origin(study, table):
    table(HEADER, "p,a.jpg,cup,512,384", "p,a.jpg,cup,-3276.8,-3276.8", frame=(1024, 768))
    assert len(records(study)) == 1
