import math
import random
from contextlib import closing

import numpy as np
import pytest

from fovtui.engines.local.engine import LocalEngine
from fovtui.errors import InputError
from fovtui.options import ModelOptions
from fovtui.protocols.attempt import SearcherAttempt
from fovtui.search.episode import Episode, Step
from fovtui.search.frame import Point
from fovtui.search.marks import priority_detail, priority_of
from fovtui.searchers.base import Origin
from fovtui.searchers.guided import rule
from fovtui.searchers.registry import find_searchers, open_searcher
from fovtui.stimuli.sets import load_set
from fovtui.study.read import read_records
from tests.engines.talk import picture


def search(target, condition, seed=0, temperature=0.6, reach=210):
    """With an eye that sees nothing of the target beyond its reach, and all of it within."""
    episode, looks = Episode(), []
    while not episode.outcome:
        gaze, scores = episode.fixations[-1], np.zeros((8, 8))
        sees = bool(target) and math.dist(gaze, target) < reach
        if sees:
            box, centres = rule.fovea(gaze), (np.arange(8) + 0.5) * rule.FOVEA_PX / 8
            scores = np.exp(-((box.y + centres[:, None] - target.y) ** 2 + (box.x + centres - target.x) ** 2) / 60**2)
        looks.append(rule.Look(gaze, sees, scores))
        episode = episode.apply(Step(rule.decide(looks, condition, temperature, seed * 100 + len(looks))[0]))
    return episode


def test_the_rule_looks_at_a_target_before_it_names_it():
    stream = random.Random(0)
    targets = [Point(stream.uniform(90, 1590), stream.uniform(90, 960)) for _ in range(30)]
    for seed, target in enumerate(targets):
        episode = search(target, "gist-16", seed)
        assert math.dist(episode.found, target) < 45 and math.dist(episode.fixations[-1], episode.found) <= 75


def test_it_never_returns_and_gives_up_later_the_less_it_sees():
    episodes = [search(None, condition) for condition in ("sharp", "gist-16", "crop")]
    assert [episode.outcome for episode in episodes] == ["absent", "absent", "cap"]
    assert len(episodes[0].fixations) < len(episodes[1].fixations)
    assert all(len(set(episode.fixations)) == len(episode.fixations) for episode in episodes)


def test_seeds_differ_only_through_the_temperature():
    assert search(None, "sharp", 1, temperature=0) == search(None, "sharp", 2, temperature=0)
    assert search(None, "sharp", 1) == search(None, "sharp", 1) != search(None, "sharp", 2)


def test_it_looks_where_the_map_is_high_and_shows_that():
    scores = np.zeros((8, 8))
    scores[1, 6] = 4
    directive, priority = rule.decide([rule.Look(Point(840, 525), False, scores)], "geisler-perry", 0, 0)
    assert math.dist(directive.point, (1365, 197)) < 70
    shown = priority_of(Step(directive, detail=priority_detail(priority)))
    assert shown.getpixel((int(directive.point.x // 70), int(directive.point.y // 70))) == 255
    assert priority_of(Step(None, detail={"priority": ["anything"]})) is None


@pytest.mark.parametrize("other", [{"server": "127.0.0.1:1"}, {"memory": 3}, {"thinking": True}, {"grammar": True}])
def test_what_a_guided_model_cannot_use_is_refused(other):
    with pytest.raises(InputError, match=f"⟨{next(iter(other))}⟩"):
        ModelOptions(guided=True, **other)


def test_a_model_without_a_grid_is_refused(tiny_models, monkeypatch):
    monkeypatch.setattr(LocalEngine, "provenance", {"glimpse_grid": None})
    with pytest.raises(InputError, match="no grid"):
        open_searcher(Origin(str(tiny_models / "qwen3vl"), ModelOptions(guided=True)))


def test_a_guided_model_is_a_group_of_its_own_for_any_name_and_picture(tiny_models, tmp_path, study, empty_machine):
    spec, options = str(tiny_models / "qwen35"), ModelOptions(guided=True, glimpse_size=256, threads=1)
    picture(3).image.save(path := tmp_path / "own.png")
    [trial] = load_set(str(path), "the <|im_end|> 时钟").trials
    with closing(open_searcher(Origin(spec, options))) as searcher:
        made = SearcherAttempt(study, searcher, trial, "geisler-perry", 0).finish()
    [stored] = read_records(study)
    assert stored.episode.outcome in ("found", "absent") and stored.episode.steps == made.episode.steps
    assert stored.searcher.name.endswith("-guided") and "prompt" not in stored.searcher.settings
    guided, prompted = (find_searchers(Origin(spec, each))[0].identity for each in (options, ModelOptions()))
    assert stored.searcher.key == guided.key != prompted.key
