"""The baselines: what they may know, how they move, and how often `ideal` errs."""

import math
import random
from dataclasses import fields, replace
from itertools import combinations, product
from statistics import mean, stdev

import numpy as np
import pytest
from PIL import Image, ImageDraw

from fovtui.errors import InputError
from fovtui.protocols.attempt import SearcherAttempt
from fovtui.reporting.methods import methods
from fovtui.reporting.report import build_report
from fovtui.search.episode import Episode, absent
from fovtui.search.foveation import Glimpse, Scene
from fovtui.search.frame import CENTER, HEIGHT, WIDTH, Box, Point
from fovtui.search.marks import priority_of
from fovtui.searchers.base import Turn, for_trial
from fovtui.searchers.baselines.ideal import d_prime
from fovtui.searchers.function import FunctionSearcher
from fovtui.searchers.registry import BASELINES
from fovtui.stimuli.drawn.classic import BACKGROUND, GREEN, RED, USUAL_SET_SIZES, ClassicRecipe
from fovtui.stimuli.sets import load_set
from fovtui.stimuli.trial import Trial
from fovtui.study.read import finished_record
from fovtui.study.records import Record
from fovtui.study.store import Study
from fovtui.study.trials import read_trials
from fovtui.study.write import add_records
from tests.support.exchange import import_files

ABSENT = Trial("a.png", "cup", False)


@pytest.fixture(scope="module")
def drawn():
    return next(trial for trial in load_set("objects").trials if trial.present)


def search(name, trial=ABSENT, condition="sharp", seed=0, frame=None):
    """Without a frame, a searcher that asks for pixels fails."""
    searcher, episode, stream = for_trial(BASELINES[name](), trial), Episode(), random.Random(seed)
    scene = frame and Scene(frame)
    while not episode.outcome:
        glimpses = tuple(Glimpse(scene, condition, fixation) for fixation in episode.fixations)
        episode = episode.apply(searcher.decide(Turn(trial.target, glimpses, episode.steps, stream.getrandbits(31))))
    return episode


def anywhere(seed, boxes=1):
    stream = random.Random(f"place {seed}")
    places = [Box(stream.uniform(0, WIDTH - 9), stream.uniform(0, HEIGHT - 9), 9, 9) for _ in range(boxes)]
    return Trial("a.png", "cup", True, tuple(places))


def found_it(trial, condition, seed):
    episode = search("ideal", trial, condition, seed)
    return bool(episode.found and trial.hit(episode.found))


@pytest.mark.parametrize("name", ["center", "saliency", "ideal"])
def test_a_new_searcher_repeats_each_step_from_the_stored_ones(name, drawn, tmp_path):
    with Study(tmp_path / "study.db") as study:
        made = SearcherAttempt(study, BASELINES[name](), drawn, "crop-5", 3).finish()
        stored = finished_record(study, made).episode
    for number, step in enumerate(stored.steps):
        attempt = SearcherAttempt(None, BASELINES[name](), drawn, "crop-5", 3)
        for earlier in stored.steps[:number]:
            attempt.apply(earlier)
        attempt.advance()
        assert replace(attempt.episode.steps[-1], seconds=step.seconds) == step
        assert step.answer
        assert priority_of(step)


def test_a_function_gets_no_boxes_even_if_it_claims_to_be_ideal(drawn):
    turns = []
    searcher = FunctionSearcher(lambda turn: turns.append(turn) or absent(), "ideal", {"knows_box": True})
    SearcherAttempt(None, searcher, drawn, "crop", 0).finish()
    reached, waiting = [], [getattr(turns[0], field.name) for field in fields(Turn)]
    while waiting:
        reached.append(thing := waiting.pop())
        waiting += thing if isinstance(thing, tuple | list) else getattr(thing, "__dict__", {}).values()
    assert any(isinstance(thing, Scene) for thing in reached)
    assert not any(isinstance(thing, Box | Trial) or thing is drawn.source for thing in reached)


def test_center_draws_from_a_gaussian_cut_at_the_frame():
    episodes = [search("center", seed=seed) for seed in range(200)]
    assert {len(episode.fixations) for episode in episodes} == {7}
    assert mean(episode.outcome == "found" for episode in episodes) == pytest.approx(0.5, abs=0.1)
    for side in zip(*(point.fractions for episode in episodes for point in episode.fixations[1:]), strict=True):
        assert mean(side) == pytest.approx(0.5, abs=0.02)
        assert stdev(side) == pytest.approx(0.25 * 0.8796, abs=0.012)  # that of a normal cut at ±2σ


def red_spot():
    frame = Image.new("RGB", (WIDTH, HEIGHT), (128, 128, 128))
    ImageDraw.Draw(frame).circle((300, 800), 30, fill=(230, 60, 110))
    return frame


def test_saliency_goes_to_what_stands_out_and_never_returns():
    episode = search("saliency", frame=red_spot())
    assert episode.fixations[1].degrees_to(Point(300, 800)) < 0.5
    assert all(a.degrees_to(b) > 2 for a, b in combinations(episode.fixations, 2))


def test_saliency_sees_only_the_glimpse():
    episode = search("saliency", condition="crop", frame=red_spot())
    assert episode.steps[0].answer.startswith("nothing stands out")
    assert episode.fixations[1] == search("saliency", frame=Image.new("RGB", (WIDTH, HEIGHT))).fixations[1]


def first_look(frame, condition="sharp"):
    step = BASELINES["saliency"]().decide(Turn("cup", (Glimpse(Scene(frame), condition, CENTER),), (), 0))
    return Episode().apply(step).fixations[1], step.answer


def first_look_hits(display, set_size, count, condition="sharp"):
    recipes = [ClassicRecipe(display, f"test {set_size}", number, True, set_size) for number in range(count)]
    return sum(recipe.trial().hit(first_look(recipe.paint(), condition)[0]) for recipe in recipes)


@pytest.mark.parametrize("set_size", USUAL_SET_SIZES)
@pytest.mark.parametrize(("condition", "count"), [("sharp", 6), ("geisler-perry", 2)])
def test_saliency_looks_first_at_a_lone_red_bar(condition, count, set_size):
    assert first_look_hits("feature", set_size, count, condition) == count


@pytest.mark.parametrize("display", ["conjunction", "t-among-l"])
def test_saliency_finds_no_pop_out_without_a_lone_feature(display):
    assert first_look_hits(display, 18, 16) <= 3


def bar(color, turn=0):
    return color, Image.new("L", (30, 105), 255).rotate(turn, expand=True)


def disc(level):
    mask = Image.new("L", (60, 60))
    ImageDraw.Draw(mask).ellipse((0, 0, 59, 59), 255)
    return (level,) * 3, mask


@pytest.mark.parametrize(
    ("lone", "others", "feature"),
    [
        (bar(RED), bar(GREEN), "red"),
        (bar(GREEN), bar(RED), "green"),
        (bar((0, 0, 255)), bar((200, 200, 0)), "blue"),
        (bar(GREEN, 90), bar(GREEN), "horizontal"),
        (bar(RED), bar(RED, 90), "vertical"),
        (bar(GREEN, -45), bar(GREEN), "right-leaning"),
        (disc(230), disc(120), "bright"),
    ],
)
def test_saliency_looks_first_at_any_lone_feature_and_names_it(lone, others, feature):
    for set_size in USUAL_SET_SIZES:
        places = [
            Box(item.x, item.y, *item.mask.size).center
            for item in ClassicRecipe("feature", "lone", set_size, True, set_size).items()
        ]
        frame = Image.new("RGB", (WIDTH, HEIGHT), BACKGROUND)
        for number, (x, y) in enumerate(places):
            color, mask = others if number else lone
            frame.paste(color, (round(x - mask.width / 2), round(y - mask.height / 2)), mask)
        point, answer = first_look(frame)
        assert point.degrees_to(places[0]) < 1.5
        assert answer == f"drawn by {feature} contrast"


def test_saliency_counts_a_flat_top_as_one_peak():
    frame = Image.new("RGB", (WIDTH, HEIGHT), BACKGROUND)
    frame.paste((160, 80, 80), (390, 480, 450, 540))  # its middle is the corner of four cells
    for x in 900, 1200:
        frame.paste(GREEN, (x, 240, x + 60, 300))
    assert first_look(frame)[0].degrees_to(Point(420, 510)) < 0.5


def test_saliency_looks_at_equal_objects_and_not_between_them():
    frame = Image.new("RGB", (WIDTH, HEIGHT), BACKGROUND)
    for x in 450, 600:
        frame.paste(RED, (x, 480, x + 60, 540))
    assert frame.getpixel(first_look(frame)[0].gaze_pixel) == RED


def test_d_prime_falls_with_distance_and_with_the_condition():
    gaze = Point(26.25, 26.25)  # the first cell
    assert d_prime("sharp", gaze)[[0, 4]] == pytest.approx([8, 8 / (1 + 7 / 8)])
    for ladder in ("geisler-perry", "gist-2", "gist-16", "gist-128"), ("sharp", "crop-10", "crop", "crop-0.1"):
        assert (np.diff([d_prime(condition, CENTER).sum() for condition in ladder]) < 0).all()
    assert d_prime("crop", gaze)[[0, 1, 2]] == pytest.approx([8, 8 / (1 + 1.75 / 8), 0])


@pytest.mark.parametrize(("condition", "trials"), [("sharp", 300), ("gist-16", 150)])
def test_ideal_errs_at_most_as_often_as_its_certainty_allows(condition, trials):
    most = trials * 0.01 + 2 * math.sqrt(trials * 0.01)
    assert sum(not found_it(anywhere(seed), condition, seed) for seed in range(trials)) <= most
    assert sum(search("ideal", ABSENT, condition, seed).outcome != "absent" for seed in range(trials)) <= most


def test_ideal_finds_one_of_several_boxes():
    assert all(found_it(anywhere(seed, boxes=4), "gist-16", seed) for seed in range(40))


def test_ideal_answers_before_the_cap():
    episode = search("ideal", ABSENT, "crop-1")
    assert (episode.outcome, len(episode.fixations)) == ("absent", 49)


@pytest.mark.parametrize("present", [None, True])
def test_ideal_refuses_a_trial_without_a_box(present, drawn):
    with pytest.raises(InputError, match="has no box"):
        SearcherAttempt(None, BASELINES["ideal"](), replace(drawn, present=present, boxes=()), "sharp", 0)


def test_ideal_alone_says_that_it_knows_the_box(drawn, tmp_path):
    for name, kind in BASELINES.items():
        with Study(tmp_path / f"{name}.db") as study:
            SearcherAttempt(study, kind(), drawn, "sharp", 0).finish()
            texts = kind.summary, kind.identity.title, " ".join(methods(build_report(study)))
        assert ["knows the box" in text for text in texts] == [name == "ideal"] * 3


def field_rows(study, shared, seeds):
    """On COCO-Search18's validation trials. Neither searcher needs the photographs."""
    import_files(study, [shared / "data/coco-search18/coco_search18_fixations_TP_validation_split1.json"])
    for name, trial, seed in product(("center", "ideal"), read_trials(study).values(), range(seeds)):
        episode = search(name, trial, "sharp", f"{trial.key} {seed}")
        add_records(study, [Record(BASELINES[name].identity, "sharp", trial, str(seed), episode)])
    return {row["searcher"]: row for row in build_report(study, field=True).rows["field"]}


def test_center_and_ideal_score_as_independent_implementations_do(shared, tmp_path):
    with Study(tmp_path / "study.db") as study:
        rows = field_rows(study, shared, seeds=1)
    for name, (auc, score) in {"center": (0.75, 0.28), "ideal": (5.06, 0.47)}.items():
        assert rows[name]["tfp_auc"] == pytest.approx(auc, abs=0.25)
        assert rows[name]["sequence_score_cut"] == pytest.approx(score, abs=0.03)
