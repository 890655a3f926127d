import shutil
from collections import Counter
from itertools import groupby, pairwise, product
from pathlib import Path

import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fovtui.errors import FovtuiError, InputError
from fovtui.protocols.attempt import Attempt
from fovtui.protocols.design import read_design
from fovtui.protocols.pilot.design import PilotDesign, fix_design, read_asked, stored_design
from fovtui.protocols.pilot.session import begin, join, sequence
from fovtui.search.episode import Directive, Step, absent
from fovtui.search.frame import Point
from fovtui.stimuli.sets import SceneSet, load_set
from fovtui.stimuli.trial import Trial
from fovtui.study import participants
from fovtui.study.filters import REPORTED
from fovtui.study.read import read_records
from fovtui.study.store import Study

CONDITIONS = "sharp", "crop", "gist-8", "gist-16"
FORMAT_1 = Path(__file__).parents[1] / "data" / "format-1" / "study.db"


@given(st.integers(1, 30), st.integers(1, 4), st.text(min_size=1))
def test_a_round_of_participants_is_a_balanced_latin_square(pairs, conditions, name):
    keys = [[f"{side}{number}" for number in range(pairs)] for side in "pa"]
    design = PilotDesign("set", *keys, CONDITIONS[:conditions], "graphics", (80, 24), None)
    people = [sequence(design, f"{name}{number}", number) for number in range(conditions)]
    assert Counter(planned for person in people for planned in person) == dict.fromkeys(
        ((key, condition) for key in (*keys[0], *keys[1]) for condition in design.conditions), 1
    )
    for person in people:
        assert sorted(key for key, _ in person) == sorted(keys[0] + keys[1])
        sides = [Counter(condition for key, condition in person if key[0] == side) for side in "pa"]
        assert sides[0] == sides[1]


@pytest.mark.parametrize("size", [2, 4])
def test_blocks_take_each_place_and_follow_each_other_equally_often(size):
    keys = [[f"{side}{number}" for number in range(8)] for side in "pa"]
    design = PilotDesign("set", *keys, CONDITIONS[:size], "graphics", (80, 24), None, order="blocked")
    people = [[name for name, _ in groupby(c for _, c in sequence(design, f"P{n}", n))] for n in range(size)]
    assert all(sorted(blocks) == sorted(design.conditions) for blocks in (*people, *zip(*people, strict=True)))
    assert len({pair for blocks in people for pair in pairwise(blocks)}) == size * (size - 1)


def photographs(per_cell):
    """With a factor that can be balanced, one that only present trials have, and a column of notes."""
    trials = []
    for n, (size, present, copy) in enumerate(product((4, 8, 16), (True, False), range(per_cell))):
        factors = {"set_size": size, "note": f"n{n}"} | ({"side": "lr"[copy % 2]} if present else {})
        trials.append(Trial(f"{n}.jpg", ("cup", "fork")[n % 5 < 2], present, (), f"pixels{n}", factors=factors))
    return SceneSet("own", "own", tuple(trials))


@pytest.mark.parametrize(("per_cell", "trials", "each"), [(20, None, 5), (7, None, 3), (20, 24, 2)])
def test_each_set_size_presence_and_condition_has_as_many_trials(study, per_cell, trials, each):
    design = fix_design(
        study, {"scenes": photographs(per_cell), "conditions": CONDITIONS[:2], "trials": trials}, "graphics"
    )
    for name in "P1", "P2":
        to_do = join(study, design, name)
        cells = Counter((r.trial.factors["set_size"], r.trial.present, r.condition) for r in to_do[4:])
        assert (len(cells), set(cells.values())) == (12, {each})
        assert [record.number for record in to_do] == [None] * 4 + list(range(1, design.trials + 1))
        assert sorted(r.trial.present for r in to_do[:4] if r.trial.image.endswith(".jpg")) == [0, 0, 1, 1]
        assert len({record.trial.picture for record in to_do}) == len(to_do)


@pytest.mark.parametrize("practice", [0, 3])
def test_the_number_of_practice_trials_is_the_designs(study, practice):
    design = fix_design(study, {"trials": 2, "practice": practice}, "graphics")
    assert [record.role for record in join(study, design, "P1")] == ["practice"] * practice + ["measured"] * 2


def test_the_first_participants_scene_width_is_everyones(study):
    design = fix_design(study, {"trials": 2}, "graphics")
    for name, widest in ("P1", 900), ("P2", 1400):
        join(study, design, name, widest)
    assert fix_design(study, {"scene_width": "first"}, "graphics").scene_width == 900


def test_a_pilot_of_format_1_resumes_with_its_sequence_and_group(tmp_path):
    with Study(Path(shutil.copyfile(FORMAT_1, tmp_path / "old.db"))) as study:
        note, design = study.note("pilot"), fix_design(study, {}, "half-cells")
        first = [record for record in read_records(study) if record.rater == "P01"]
        assert (join(study, design, "P01", 90), len(join(study, design, "P02", 90))) == ([], 1)
        assert study.note("pilot") == note and stored_design(study).scene_width == "any"
        participants.erase(study, "P01")
        again = join(study, design, "P01", 90)
    assert [(r.searcher.key, r.trial.key, r.condition, r.role) for r in again] == [
        (r.searcher.key, r.trial.key, r.condition, r.role) for r in first
    ]


def asked_in(folder, table):
    (file := folder / "study.toml").write_text(tomli_w.dumps({"pilot": table}), encoding="utf-8")
    return read_asked(read_design(file).pilot)


def test_options_are_read_as_a_table_gives_them(tmp_path):
    (tmp_path / "task.txt").write_text("Find it.\n", encoding="utf-16")
    table = {"conditions": ["Crop", "gist_8"], "trials": "8", "time-limit": 5, "instructions": "task.txt"}
    table |= {"scene_width": 800, "min-size": "100×30", "order": "Blocked", "graphics": "sixel"}
    assert asked_in(tmp_path, table) == {
        "conditions": ("crop", "gist-8"),
        "trials": 8,
        "order": "blocked",
        "time_limit": 5.0,
        "instructions": "Find it.",
        "scene_width": 800,
        "least_size": [100, 30],
        "display": "graphics",
    }


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"trails": 4}, "Did you mean `trials`"),
        ({"trials": 4.5}, "whole number"),
        ({"trials": [4, 8]}, "a whole number"),
        ({"time-limit": "nan"}, "0 to 3,600"),
        ({"order": "random"}, "interleaved, blocked"),
        ({"scene-width": "wide"}, "first or any"),
        ({"consent": "missing.txt"}, "does not exist"),
        ({"condition": "crop", "conditions": "sharp"}, "twice"),
    ],
)
def test_a_bad_option_is_refused_with_its_cause(tmp_path, table, cause):
    with pytest.raises(InputError, match=cause):
        asked_in(tmp_path, table)


def test_a_design_file_gives_the_pilot_its_scenes_and_conditions_unless_it_has_its_own(tmp_path):
    (file := tmp_path / "study.toml").write_text('conditions = ["crop"]\nscenes = "own"\n[pilot]\ntrials = 8\n')
    assert read_design(file).shared == {"scenes": str(tmp_path / "own"), "condition": ["crop"]}
    file.write_text('conditions = ["crop"]\nstudy = "a.db"\n[pilot]\ncondition = "sharp"\ninstructions = "task.txt"\n')
    design = read_design(file)
    assert design.shared | design.pilot == {"condition": ["sharp"], "instructions": tmp_path / "task.txt"}
    assert design.run["study"] == tmp_path / "a.db"
    file.write_text("[pilot]\ntime-limit = -1\n")
    with pytest.raises(InputError, match=r"study\.toml: `time-limit` takes 0 to"):
        read_design(file)


def test_accuracy_needs_the_place_and_an_exclusion_keeps_its_reason(study, quick_cli):
    for record in join(study, fix_design(study, {"trials": 4, "practice": 0}, "graphics"), "P1"):
        Attempt(study, record).apply(Step(Directive("FOUND", Point(0, 0)) if record.trial.present else absent()))
    quick_cli("participants", "exclude", "p1", "--reason", "fell asleep")
    participants.set_excluded(study, "P1", True)
    assert quick_cli("participants").out.split()[-5:] == ["50%", "0", "excluded:", "fell", "asleep"]
    participants.set_excluded(study, "P1", False)
    assert participants.read_participants(study)[0].reason is None


def test_order_is_seeded_by_participant(study):
    design = fix_design(study, {}, "graphics")
    assert sequence(design, "P1", 0) == sequence(design, "P1", 0) != sequence(design, "P2", 0)


def test_nobody_sees_a_picture_twice(study):
    trials = [
        Trial(f"{n}.jpg", target, target == "cup", (), f"pixels{n}") for n in range(6) for target in ("cup", "fork")
    ]
    design = fix_design(study, {"scenes": SceneSet("own", "own", tuple(trials))}, "graphics")
    to_do = join(study, design, "P1")
    assert len({record.trial.picture for record in to_do}) == len(to_do) == 4 + 6


@pytest.mark.parametrize(
    "options",
    [
        {"trials": 6},
        {"conditions": ["crop"]},
        {"display": "half-cells"},
        {"least_size": (100, 30)},
        {"consent": "Yes?"},
        {"order": "blocked"},
        {"practice": 0},
        {"time_limit": 5},
        {"instructions": "Find it."},
        {"scene_width": "any"},
    ],
)
def test_the_first_session_fixes_the_design(study, options):
    design = fix_design(study, {"trials": 4}, "graphics")
    assert str(fix_design(study, {"scenes": load_set("objects"), "trials": 4}, "graphics")) == str(design)
    join(study, design, "P1")
    with pytest.raises(InputError, match="design is fixed"):
        fix_design(study, options, "graphics")
    with pytest.raises(InputError, match="only half cells"):
        fix_design(study, {}, "half-cells")


def test_the_design_can_change_until_someone_takes_part(study):
    tried = fix_design(study, {"trials": 4, "conditions": ["crop"], "consent": "Yes?"}, "graphics")
    join(study, tried, "trying")
    participants.erase(study, "trying")
    design = fix_design(study, {"trials": 6}, "graphics")
    assert (design.trials, design.conditions, design.consent) == (6, ["crop"], "Yes?")
    with pytest.raises(InputError, match="changed in another terminal"):
        join(study, tried, "P1")


@pytest.mark.parametrize("trials", [8, 20, 48])
def test_a_targets_name_says_nothing_about_the_answer(study, trials):
    design = fix_design(study, {"trials": trials, "conditions": CONDITIONS[:2]}, "graphics")
    to_do = join(study, design, "P1")[4:]
    asked = [Counter((r.trial.target, r.condition) for r in to_do if r.trial.present is side) for side in (True, False)]
    assert asked[0] == asked[1]


def test_a_trial_is_refused_once_seen_elsewhere_or_its_person_erased(study):
    to_do = join(study, fix_design(study, {"trials": 2}, "graphics"), "P1")
    begin(study, Attempt(study, to_do[0]))
    with pytest.raises(FovtuiError, match="another terminal"):
        begin(study, Attempt(study, to_do[0]))
    participants.erase(study, "P1")
    with pytest.raises(FovtuiError, match="erased"):
        begin(study, Attempt(study, to_do[1]))
    assert not study.query("SELECT 1 FROM episodes")


def test_a_changed_picture_is_met_before_the_session(study, tmp_path):
    for name, color in ("a.png", "red"), ("b.png", "blue"):
        Image.new("RGB", (80, 50), color).save(tmp_path / name)
    sheet = "image,target,present,x,y,width,height\na.png,cup,yes,5,5,9,9\nb.png,cup,no,,,,\n"
    (tmp_path / "own.csv").write_text(sheet, encoding="utf-8")
    fix_design(study, {"scenes": load_set(str(tmp_path / "own.csv"))}, "graphics")
    Image.new("RGB", (80, 50), "green").save(tmp_path / "b.png")
    with pytest.raises(FovtuiError, match=r"b\.png has changed"):
        fix_design(study, {}, "graphics")


def test_resume_skips_what_was_seen_and_a_newcomer_replaces_the_excluded(study):
    design = fix_design(study, {"trials": 4, "conditions": CONDITIONS[:2]}, "graphics")
    to_do = join(study, design, "P1")
    Attempt(study, to_do[4]).apply(Step(absent()))
    abandoned = Attempt(study, to_do[5])
    abandoned.save(abandoned.episode)
    assert join(study, design, " p1 ") == to_do[:4] + to_do[6:]

    join(study, design, "P2")
    participants.set_excluded(study, "P1", True)
    join(study, design, "P3")
    listed = [(each.id, each.number, each.finished, each.lost) for each in participants.list_participants(study)]
    assert listed == [("P1", 0, 1, 1), ("P2", 1, 0, 0), ("P3", 0, 0, 0)]
    assert study.query(f"SELECT count(*) FILTER (WHERE {REPORTED}), count(*) FROM episodes") == [(0, 2)]


def test_erasing_leaves_no_trace_in_the_file(study, quick_cli, tmp_path):
    design = fix_design(study, {"trials": 2}, "graphics")
    for name in "Withdrawer", "Stayer":
        for record in join(study, design, name)[3:]:
            Attempt(study, record).apply(Step(absent()))
    assert "2/2" in quick_cli("participants").out
    assert "--yes" in quick_cli("participants", "erase", "withdrawer", code=2).err
    quick_cli("participants", "erase", "withdrawer", "--yes")
    assert not any(b"Withdrawer" in file.read_bytes() for file in tmp_path.glob("fovtui.db*"))
    assert study.query("SELECT rater, count(*) FROM episodes JOIN steps ON episode_id = id") == [("Stayer", 3)]
    assert study.query("SELECT count(*) FROM steps") == [(3,)]
