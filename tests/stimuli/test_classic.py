from collections import Counter
from dataclasses import replace
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageChops

from fovtui.protocols.design import read_design
from fovtui.search.frame import CENTER
from fovtui.stimuli.drawn.classic import DISPLAYS, RED, ClassicRecipe
from fovtui.stimuli.drawn.objects import design
from fovtui.stimuli.images import open_scene
from fovtui.stimuli.sets import load_set, practice_trials
from fovtui.stimuli.trial import balanced, target_name


def cells(trials):
    return Counter((trial.factors["set_size"], trial.present) for trial in trials)


@pytest.mark.parametrize("display", DISPLAYS)
def test_a_built_in_set_is_balanced_under_a_limit_too(display):
    trials = load_set(display).trials
    assert len({trial.image for trial in trials}) == 96
    assert trials[0].target == target_name(trials[0].target)
    for limit in 8, 40, 96:
        assert cells(balanced(trials, limit)) == {(n, yes): limit / 8 for n in (3, 6, 12, 18) for yes in (True, False)}


@given(st.sampled_from(list(DISPLAYS)), st.integers(), st.integers(1, 24))
def test_items_stay_apart_and_only_the_target_tells_present_from_absent(display, seed, set_size):
    recipe = ClassicRecipe(display, seed, 0, True, set_size)
    present, absent = recipe.items(), replace(recipe, present=False).items()
    assert len(present) == set_size
    assert (present[0].shape, present[1:]) == (DISPLAYS[display].target, absent[1:])
    kinds = [sum(item.shape == shape for item in absent) for shape in DISPLAYS[display].distractors]
    assert sum(kinds) == set_size
    assert max(kinds) - min(kinds) <= 1
    assert not recipe.trial().hit(CENTER)
    for a, b in combinations(present, 2):
        a, b = ((item.x, item.y, item.x + item.mask.width, item.y + item.mask.height) for item in (a, b))
        assert max(a[0] - b[2], b[0] - a[2], a[1] - b[3], b[1] - a[3]) > 0


def test_a_box_is_that_of_the_drawn_target():
    recipe = ClassicRecipe("feature", 1, 0, True, 18)
    [(x, y, width, height)] = recipe.trial().boxes
    frame = open_scene(recipe.trial()).frame
    assert (width, height, frame.getpixel((x, y))) == (30, 105, RED)
    assert ImageChops.difference(frame, replace(recipe, present=False).paint()).getbbox() == (x, y, x + 30, y + 105)


def test_displays_keep_their_identity_and_layout():
    """Stored episodes refer to these. If this fails, what is drawn has changed: raise classic.EDITION."""
    trial = next(trial for trial in load_set("t-among-l").trials if trial.present)
    assert (trial.picture, trial.boxes) == ("756e23de4b22c03e14e020be", ((1068, 626, 75, 75),))


def test_drawn_objects_cross_set_size_with_place_and_size():
    recipes = design(32, [4, 8], 100, 0)
    assert set(Counter((r.set_size, r.present, r.eccentricity, r.size) for r in recipes).values()) == {2}


def test_practice_is_of_the_studys_kind_but_not_among_its_trials():
    study = load_set("conjunction").trials
    practice = practice_trials(4, study)
    assert cells(practice) == {(n, yes): 1 for n in (3, 18) for yes in (True, False)}
    assert {trial.factors["display"] for trial in practice} == {"conjunction"}
    assert not {trial.picture for trial in practice} & {trial.picture for trial in study}
    assert practice_trials(4, load_set("objects").trials) == practice_trials(4)


@pytest.mark.parametrize(
    ("display", "sizes"),
    [("feature", ["2", "5"]), ("t-among-l", ["5,2"]), ("conjunction", ["2", "--set-size=5"]), ("objects", ["2", "5"])],
)
def test_generate_writes_several_set_sizes(quick_cli, tmp_path, display, sizes):
    quick_cli("scenes", "generate", "--display", display, "--set-size", *sizes, "new", "--count", 4)
    trials = load_set(str(tmp_path / "new")).trials
    assert cells(trials) == {(n, yes): 1 for n in (2, 5) for yes in (True, False)}
    assert {trial.factors["display"] for trial in trials} == {display}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--display", "bars"], "t-among-l"),
        (["--display", "feature", "--set-size", 25], "1 to 24"),
        (["--display", "feature", "--count", 50], "such as 56"),
        (["--display", "feature", "--object-size", 90], "fixed size"),
    ],
)
def test_generate_refuses_what_it_cannot_balance_or_draw(quick_cli, tmp_path, arguments, cause):
    assert cause in quick_cli("scenes", "generate", "new", *arguments, code=2).err
    assert not (tmp_path / "new").exists()


def test_a_built_in_display_is_no_path_in_a_design_file_or_a_pilot(quick_cli, tmp_path):
    design = 'scenes = "conjunction"\nlimit = 8\n[searchers.floor]\nmodel = "random"\n'
    (tmp_path / "study.toml").write_text(design, encoding="utf-8")
    assert "8 trials" in quick_cli("run", "study.toml", "--dry-run").out
    assert read_design(tmp_path / "study.toml").shared == {"scenes": "conjunction"}
