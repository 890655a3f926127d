import pytest
from hypothesis import given
from hypothesis import strategies as st

from fovtui.search.episode import Episode, Step, absent, found, look
from fovtui.search.frame import CENTER, Point
from fovtui.ui.widgets.aiming import Aim, ninth

fractions = st.floats(0, 1)


def test_only_a_decision_or_the_fiftieth_fixation_ends_an_episode():
    episode = Episode()
    for _ in range(48):
        episode = episode.apply(Step(look(0.2, 0.2)))
    assert (episode.outcome, episode.fixations[0], len(episode.fixations)) == (None, CENTER, 49)
    assert episode.apply(Step(absent())).outcome == "absent"
    capped = episode.apply(Step(look(0.3, 0.3)))
    assert (capped.outcome, len(capped.fixations)) == ("cap", 50)
    with pytest.raises(ValueError, match="already ended"):
        capped.apply(Step(absent()))


def test_the_found_point_is_not_a_place_looked_from():
    episode = Episode().apply(Step(found(0.25, 0.5)))
    assert (episode.outcome, episode.fixations, episode.found) == ("found", (CENTER,), (420, 525))


@given(st.integers(0, 10_000), st.integers(0, 10_000))
def test_stored_pixels_give_back_the_gaze_pixel(x, y):
    x, y = x / 10_000, y / 10_000
    assert Point.from_fractions(x, y).gaze_pixel == (round(x * 1679), round(y * 1049))


@given(fractions, fractions, fractions, fractions)
def test_three_keys_reach_any_point_from_any_other(x, y, from_x, from_y):
    goal, aim = Point.from_fractions(x, y), Aim(Point.from_fractions(from_x, from_y))
    for _ in range(3):
        aim = aim.narrow(min(range(9), key=lambda index: ninth(aim.grid, index).center.degrees_to(goal)))
    assert abs(aim.point.x - goal.x) <= 1.04 * 30
    assert abs(aim.point.y - goal.y) <= 0.65 * 30


def test_a_fourth_key_starts_again_and_backspace_undoes():
    aim = Aim(CENTER).narrow(0).narrow(0).narrow(0)
    assert aim.narrow(8).point == (1400, 875)
    assert aim.nudge(-5, 1).point == (0, aim.point.y + 30)
    assert aim.nudge(1, 0).undo() == aim
