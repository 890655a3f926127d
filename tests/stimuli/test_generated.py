import math
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageChops

from fovtui.errors import FovtuiError
from fovtui.search.frame import CENTER, HEIGHT, WIDTH
from fovtui.stimuli.drawn import objects, table
from fovtui.stimuli.drawn.objects import ObjectsRecipe, design, layout
from fovtui.stimuli.drawn.table import catalog, sprite
from fovtui.stimuli.images import open_scene
from fovtui.stimuli.sets import load_set, named_trials, practice_trials
from fovtui.stimuli.trial import balanced


def test_the_objects_set_is_balanced_by_target_place_and_size():
    trials = load_set("objects").trials
    present = [trial for trial in trials if trial.present]
    assert len({trial.picture for trial in trials}) == len({trial.image for trial in trials}) == 48
    assert Counter(t.target for t in present) == Counter(t.target for t in trials if not t.present)
    assert {trial.target for trial in trials} <= {trial.target for trial in named_trials("paper")}
    recipes = [ObjectsRecipe.parse(trial.source) for trial in present]
    assert list(Counter((recipe.eccentricity, recipe.size) for recipe in recipes).values()) == [6] * 4
    distances = {
        place: [math.dist(t.boxes[0].center, CENTER) for t in present if t.eccentricity == place]
        for place in ("near", "far")
    }
    assert max(distances["near"]) < min(distances["far"])


def test_neither_order_nor_name_gives_the_answer_away():
    trials = load_set("objects").trials
    for ordered in trials, sorted(trials, key=lambda trial: trial.image):
        for lag in range(1, 7):
            repeats = [a.present == b.present for a, b in zip(ordered, ordered[lag:], strict=False)]
            assert 0.27 < sum(repeats) / len(repeats) < 0.73


def test_scenes_keep_their_identity_and_layout():
    """Stored episodes refer to these. If this fails, what is drawn has changed: raise recipes.EDITION."""
    trial = next(trial for trial in load_set("objects").trials if trial.present)
    assert (trial.picture, trial.target, trial.boxes) == ("1b717618de1600f04841040e", "car", ((1219, 224, 202, 118),))


@given(st.integers(), st.integers(1, 32), st.integers(40, 130), st.integers(0, 13))
def test_only_the_target_tells_present_from_absent(seed, set_size, object_size, pair):
    recipe = design(28, set_size, object_size, seed)[2 * pair]
    present, absent = layout(recipe), layout(replace(recipe, present=False))
    assert len(present) == set_size
    assert present[0].name == recipe.target
    assert [present[0]._replace(name=absent[0].name), *present[1:]] == absent
    assert not {slot.name for slot in absent} & {recipe.target, *catalog()["lookalikes"].get(recipe.target, ())}


@given(st.integers(), st.integers(40, 300), st.integers(0, 3))
def test_a_target_is_inside_the_frame_and_never_at_the_centre(seed, object_size, pair):
    trial = design(8, 1, object_size, seed)[2 * pair].trial()
    [box] = trial.boxes
    assert not trial.hit(CENTER)
    assert min(box.x, box.y, WIDTH - box.x - box.width, HEIGHT - box.y - box.height) >= 0


def test_a_box_is_that_of_the_drawn_pixels(monkeypatch):
    monkeypatch.setattr(table, "_SHADOW_OPACITY", 0)
    for recipe in design(4, 1, 130, 5)[::2]:
        frame, [box] = recipe.paint(), recipe.trial().boxes
        with monkeypatch.context() as patch:
            patch.setattr(objects, "layout", lambda _: [])
            changed = ImageChops.difference(frame, recipe.paint()).getbbox()
        assert changed == pytest.approx((box.x, box.y, box.x + box.width, box.y + box.height), abs=1)


def test_every_name_has_its_own_drawing():
    names = [*catalog()["targets"], *catalog()["distractors"]]
    assert len({sprite(name, 60, 0).tobytes() for name in names}) == len(names)
    assert {name for names in catalog()["lookalikes"].values() for name in names} <= set(names)


def test_practice_scenes_are_in_no_set():
    trials = practice_trials(6)
    assert sum(trial.present for trial in trials) == 3
    assert not {trial.picture for trial in trials} & {trial.picture for trial in load_set("objects").trials}


def test_a_limit_keeps_the_balance_and_what_a_lower_limit_chose():
    trials, before = named_trials("paper"), set()
    for limit in (1, 2, 7, 40, 282, 285, 999):
        chosen = balanced(trials, limit)
        assert len(chosen) == min(limit, 285)
        assert sum(trial.present for trial in chosen) == min(math.ceil(limit / 2), 141)
        assert before <= set(chosen)
        before = set(chosen)


def test_a_scene_of_another_edition_is_refused():
    with pytest.raises(FovtuiError, match="another version"):
        open_scene(replace(load_set("objects").trials[0], picture="0" * 24))


def test_generate_writes_a_set_that_loads(quick_cli, tmp_path):
    quick_cli("scenes", "generate", "new", "--count", 4, "--set-size", 5, "--object-size", 90, "--seed", 7)
    written = {trial.image: trial for trial in load_set(str(tmp_path / "new")).trials}
    for recipe in design(4, 5, 90, 7):
        drawn = recipe.trial()
        assert replace(written[drawn.image], picture=drawn.picture, source=drawn.source, factors={}) == drawn
    assert open_scene(written[drawn.image]).frame.tobytes() == open_scene(drawn).frame.tobytes()
    assert quick_cli("scenes", "list", "new").out.splitlines()[1].split() == ["new", "4", "2", "2", "0", "2"]
    assert "already holds a set" in quick_cli("scenes", "generate", "new", code=2).err
    assert "do not fit" in quick_cli("scenes", "generate", "full", "--set-size", 150, code=2).err
    assert not (tmp_path / "full").exists()
