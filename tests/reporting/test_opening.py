"""The opening says what the data supports, names every starred effect, and has what weakens it directly underneath."""

import json
import random
import re
from dataclasses import replace
from itertools import product

import pytest

from fovtui.reporting.html import render_html
from fovtui.reporting.numbers import is_clear
from fovtui.reporting.opening import opening
from fovtui.reporting.report import build_report
from fovtui.search.episode import Episode
from fovtui.searchers.identity import BASELINE_NAMES, Identity
from fovtui.searchers.registry import BASELINES
from fovtui.study.filters import count_episodes
from fovtui.study.write import add_records
from tests.analysis.making import MODEL, ON_TARGET, PILOT, TRACKED, experiment, record, trial, wandering

TRIALS = [trial(n, n % 2 == 0) for n in range(48)]


def said(study, **options):
    """Each sentence, and after it its caveats."""
    return [
        [each.sentence.replace("\xa0", " "), *(caveat.text for caveat in each.caveats)]
        for each in opening(build_report(study, **options))
    ]


def answering(name, right, otherwise=None):
    """A model that gets the first so many trials right, and answers the rest wrongly or ends them as given."""
    for number, on in enumerate(TRIALS):
        made = record(Identity(name, "model"), on, [ON_TARGET], "found" if on.present == (number < right) else "absent")
        yield replace(made, episode=otherwise) if otherwise and number >= right else made


def test_a_model_that_gives_no_directive_on_its_hard_half_scores_half_and_gets_no_verdict(study):
    add_records(study, [*answering("A", 30), *answering("B", 24, Episode().end("failed", "no directive twice: empty"))])
    refusal, scores = said(study, reference="A")
    assert refusal == [
        "Under sharp, B is not compared with A: it failed to finish more than a tenth of its episodes.",
        "B gave no directive in 24 of 48 episodes, which count as wrong answers and are in no other measure.",
    ]
    assert scores[0].endswith("and B in 50% [36%, 64%] of 48 (it failed to finish 24 of 48).")
    report = build_report(study, reference="A")
    b = report.rows["groups"][1]
    assert (b["accuracy"], b["n_no_directive"], b["verdict_decide"], b["verdict_find"]) == (0.5, 24, None, None)
    assert report.rows["raters"][1]["accuracy"] == 0.5
    assert [row["accuracy"] for row in report.rows["cells"] if row["searcher"] == "B"] == [0.5, 0.5]
    assert "more sensitive" not in str(report) and " vs " not in str(report)
    assert "B failed to finish more than a tenth" in said(study, reference="B")[0][0]


@pytest.mark.parametrize(
    ("ending", "accuracy", "caveat"),
    [
        (("cap", "The context is full."), 0.75, "filled its context in 12 of 48"),
        (("failed", "HTTP 500"), 1, "lost 12 of 48"),
    ],
)
def test_full_contexts_and_engine_errors_are_said_at_the_top_with_no_verdict(study, ending, accuracy, caveat):
    add_records(study, [*wandering(TRACKED, TRIALS), *answering("m", 36, Episode().end(*ending))])
    sentence, under = said(study)[0]
    assert "m is not compared with people" in sentence and caveat in under
    row = build_report(study).rows["groups"][1]
    assert [row[key] for key in ("accuracy", "verdict_decide", "verdict_find", "verdict_gaze")] == [
        accuracy,
        None,
        None,
        None,
    ]


def test_a_tenth_lost_still_gets_its_answers(study):
    add_records(study, [*wandering(TRACKED, TRIALS), *answering("m", 44, Episode().end("failed", "HTTP 500"))])
    sentence, under = said(study)[0]
    assert sentence.endswith("on 44 trials against 3 people.") and "lost 4 of 48" in under


def test_every_group_is_named_and_the_best_comes_first(study):
    add_records(
        study, (each for name, right in zip("abcd", (25, 36, 44, 30), strict=True) for each in answering(name, right))
    )
    sentence = said(study)[0][0]
    assert sentence.startswith("Under sharp, c answered correctly in 92% ")
    assert sentence.index(" b in 75%") < sentence.index(" d in 62%") < sentence.index(" a in 52%")


def test_a_score_with_an_error_in_it_is_not_rounded_to_perfect(study):
    add_records(study, [record(MODEL, trial(n), [ON_TARGET], "found" if n else "absent") for n in range(300)])
    assert "correctly in 99.7% " in said(study)[0][0]


def test_an_effect_on_fixations_alone_is_named_before_those_who_showed_none(study):
    for who, person, condition, n in product(
        [PILOT, Identity("a", "program"), Identity("b", "program")], range(4), ("sharp", "crop"), range(6)
    ):
        looks = [ON_TARGET] * (3 + (n < person) if (who, condition) == (PILOT, "crop") else 1)
        add_records(study, [record(who, trial(n), looks, rater=person, condition=condition, response_ms=900)])
    sentences = [sentence for sentence, *_ in said(study, reference="none") if "compared with sharp" in sentence]
    assert sentences == [
        "Under crop, compared with sharp, people made 2.2 more fixations [1.9, 2.6] when the target was present"
        " (4 participants).",
        "Under crop, compared with sharp, a and b showed no clear change (6 trials).",
    ]


@pytest.mark.parametrize("levels", [["soa:1000", "soa:200", "soa:50"], list("abcdef")])
def test_every_starred_level_is_named_whatever_its_place_in_the_alphabet(study, levels):
    slow = levels[1:-1]
    for person, (number, level), n in product(range(4), enumerate(levels), range(3)):
        ms = 900 + 300 * (level in slow) + 7 * ((person + number) % 4)
        add_records(study, [record(PILOT, trial(f"{level}{n}", factors={"cue": level}), rater=person, response_ms=ms)])
    sentence = said(study, by="cue")[0][0]
    assert (
        " longer " in sentence and all(f" {level}" in sentence for level in slow) and f" {levels[-1]} " not in sentence
    )


def test_an_unfinished_participant_is_named_under_the_first_sentence(study):
    add_records(study, (each for each in experiment(PILOT, 4) if each.rater != "2" or each.number <= 3))
    study.set_note("pilot", {"present": ["a"] * 24, "absent": ["b"] * 24, "conditions": ["sharp", "crop"]})
    caveat = "Unfinished in pilot, yet counted like the others: participant 2 (3 of 48 trials)."
    assert caveat in said(study)[0]
    report = build_report(study)
    assert caveat in report.as_dict()["notes"] and f'<p class="note">{caveat}' in render_html(report)


def test_a_report_knows_every_baseline_by_name():
    assert set(BASELINE_NAMES) == set(BASELINES)


def test_ideal_is_said_to_be_fitted_to_people(study):
    add_records(study, [*wandering(TRACKED, TRIALS), *wandering(BASELINES["ideal"].identity, TRIALS)])
    sentence, under = said(study)[0]
    assert "ideal" in sentence and "fitted to COCO-Search18's people" in under


def test_entropy_is_worded_as_what_it_measures(study):
    add_records(study, [*wandering(TRACKED, TRIALS, directness=0.9), *wandering(MODEL, TRIALS, directness=0.1)])
    assert "more grid cells visited" in said(study)[0][0]


def timed(person, condition, factors, ms, episodes=4, who=PILOT):
    for n in range(episodes):
        on = trial(f"{condition}{factors}{n}", factors=factors)
        yield record(
            who,
            on,
            [ON_TARGET],
            rater=person,
            condition=condition,
            response_ms=ms + 3 * ((person + n + len(condition)) % 4),
        )


def test_a_factor_that_nobody_asked_for_is_named_if_it_explains_the_effect(study):
    cells = {("bright", 4): 2, ("bright", 16): 10, ("dim", 4): 10, ("dim", 16): 2}
    for person, ((condition, items), n) in product(range(4), cells.items()):
        ms = 500 + 50 * items + 100 * (condition == "dim") + 2 * (person - 1.5) * len(condition)
        add_records(study, timed(person, condition, {"items": items, "room": person % 2}, ms, n))
    sentence, under = said(study)[0]
    assert "less time" in sentence and under.startswith("This depends on items: with that held constant, dim − bright")
    assert "is +100, not -300." in under
    [sentence] = next(each for each in said(study, by="items") if "with bright" in each[0])
    assert "100 ms longer" in sentence and "averaged over items" in sentence


def test_two_people_who_share_an_age_do_not_overrule_twenty(study):
    for person in range(20):
        condition, age = ("dim", 20 + person) if person < 10 else ("bright", 19 + person)
        ms = 500 + 300 * (condition == "dim") + 400 * (person == 9)
        add_records(study, timed(person, condition, {"age": age}, ms))
    assert build_report(study).notes == []


@pytest.mark.parametrize("uncued", [-300, 0])
def test_an_average_of_opposite_effects_is_not_left_to_read_as_none(study, uncued):
    for person, dim, (cue, cost) in product(range(6), (False, True), {"cued": 300, "uncued": uncued}.items()):
        ms = 900 + dim * (cost + 10 * (person - 2.5))
        add_records(study, timed(person, "dim" if dim else "bright", {"cue": cue}, ms))
    caveats = next(caveats for sentence, *caveats in said(study, by="cue") if "compared with bright" in sentence)
    opposite = (
        "The average hides opposite effects: dim − bright in response time (ms) on present trials is +300 for cue cued"
        " and -300 for cue uncued."
    )
    assert caveats == ([opposite] if uncued else [])


def test_a_slope_in_eye_tracker_data_is_placed_by_its_other_factors(study):
    for person, display, size in product(range(3), ("bars", "letters"), (4, 8)):
        factors = {"display": display, "set_size": size}
        add_records(study, timed(person, "eye-tracker", factors, 500 + 20 * size, who=TRACKED))
    assert said(study)[0][0].startswith("With display bars, for each further item, people took 20.0 ms longer")


def test_a_contrast_says_if_it_rests_on_a_part_of_the_episodes(study):
    for person, (condition, sizes) in product(range(4), {"bright": (4, 8), "dim": (4, 12)}.items()):
        add_records(study, (each for size in sizes for each in timed(person, condition, {"set_size": size}, 500)))
    [caveat] = next(caveats for sentence, *caveats in said(study) if "compared with bright" in sentence)
    assert caveat == "This counts only the 50% of episodes that could be matched in set_size."


def test_clear_differences_between_later_levels_are_named_and_numbers_are_in_order(study):
    for person, (condition, ms) in product(range(4), {"50": 0, "100": 500, "200": 900, "400": 500}.items()):
        add_records(study, timed(person, condition, {}, ms or 400 + 200 * person))
    assert said(study)[0][0] == (
        "Among the later levels of condition, people took longer with 200 than 100 and with 200 than 400 when the"
        " target was present."
    )


def test_a_slope_between_people_is_shown_for_a_step_that_suits_its_factor(study):
    for person in range(6):
        add_records(study, timed(person, "sharp", {"soa": 500 * person}, 900 - 2 * person))
    assert "for each step of 1,000 in soa, people took 4.0 ms less time" in said(study, by="soa")[0][0]


@pytest.mark.parametrize(
    ("done", "short"),
    [
        ([(8, 0), (8, 0), (0, 8), (0, 8), (8, 8)], []),
        ([(8, 0), (8, 0), (0, 8), (0, 8), (3, 3)], []),
        ([(8, 8), (8, 8), (4, 4)], []),
        ([(8, 8), (2, 2), (2, 2), (3, 0)], ["3 (3 of 8 trials)", "1 (4 of 16 trials)", "2 (4 of 16 trials)"]),
    ],
)
def test_without_a_plan_people_are_short_only_beside_someone_who_had_their_conditions(study, done, short):
    for person, episodes in enumerate(done):
        for condition, n in zip("ab", episodes, strict=True):
            add_records(study, timed(person, condition, {}, 500, n, who=TRACKED))
    assert re.findall(r"participant (.*?\))", " ".join(build_report(study).notes)) == short


@pytest.mark.parametrize("seed", range(30))
def test_any_design_is_reported_and_every_star_is_named(study, seed):
    stream = random.Random(seed)
    who, conditions = stream.choice([PILOT, TRACKED, MODEL]), ["bright", "dim", "dark"][: stream.randint(1, 3)]
    trials = [
        trial(n, stream.random() < 0.7, factors={"set_size": stream.choice([4, 8, 16]), "cue": stream.choice("xy")})
        for n in range(stream.choice([2, 12, 40]))
    ]
    kept, accuracy = stream.choice([0.3, 1]), stream.choice([0, 0.7, 1])
    for person, condition in product(range(stream.randint(1, 6)), conditions):
        searched = [on for on in trials if stream.random() < kept] if stream.random() < 0.8 else []
        add_records(
            study,
            [
                record(
                    who,
                    on,
                    [ON_TARGET] * stream.randint(1, len(condition)),
                    "found" if on.present == (stream.random() < accuracy) else "absent",
                    rater=person,
                    condition=condition,
                    response_ms=stream.gauss(100 * len(condition) + 20 * on.factors["set_size"], 20),
                )
                for on in searched
            ],
        )
    report = build_report(study, by=stream.choice([[], ["cue"]]) if count_episodes(study) else [])
    assert json.loads(json.dumps(report.as_dict(), allow_nan=False)) and str(report)
    sentences, verbs = [each.sentence for each in opening(report)], {"response_ms": "took", "fixations": "made"}
    for row in filter(is_clear, report.rows["contrasts"] + report.rows["slopes"]):
        words = verbs.get(row["measure"], "scored"), row.get("a") or row["condition"], row.get("b", "each further item")
        assert any(all(word in sentence for word in words) for sentence in sentences if "no clear" not in sentence)
