"""A made-up study with the paper's shape: 3 models × 9 conditions × 285 trials × 5 seeds, and 10 eye-tracked people.

uv run python benchmarks/synthetic.py FILE [TIMES]      TIMES multiplies the trials
"""

import math
import random
import sys
from collections.abc import Iterator
from pathlib import Path

from fovtui.search.conditions import CROP, EYE_TRACKER, PAPER_CONDITIONS, blur_factor
from fovtui.search.episode import MAX_FIXATIONS, Episode
from fovtui.search.frame import CENTER, HEIGHT, WIDTH, Box, Point
from fovtui.searchers.identity import Identity
from fovtui.stimuli.trial import Trial
from fovtui.study.records import Answer, Record
from fovtui.study.store import Study
from fovtui.study.write import add_answers, add_records

PEOPLE = Identity("people", "eye-tracker")
# Each model, with its chance of going straight to a target that it sees sharply.
MODELS = {
    Identity(f"model-{x}", "model", {"temperature": 0.6}): p for x, p in zip("abc", (0.97, 0.9, 0.75), strict=True)
}
TARGETS = ("bottle", "bowl", "car", "chair", "clock", "cup", "fork", "knife", "laptop", "mouse", "sink", "tv")


def make_trials(times: float, stream: random.Random) -> list[Trial]:
    trials = []
    for number in range(round(285 * times)):
        width, height = stream.uniform(80, 380), stream.uniform(80, 320)
        box = Box(stream.uniform(0, WIDTH - width), stream.uniform(0, HEIGHT - height), width, height)
        present = number % 2 == 1 and number % 285 != 1
        trials.append(Trial(f"{number:012}.jpg", stream.choice(TARGETS), present, (box,) if present else ()))
    return trials


def near(point: Point, spread: float, stream: random.Random, digits: int) -> Point:
    x, y = Point(stream.gauss(point.x, spread), stream.gauss(point.y, spread)).fractions
    return Point.from_fractions(round(min(max(x, 0), 1), digits), round(min(max(y, 0), 1), digits))


def search(
    trial: Trial, lures: list[Point], sight: float, patience: float, person: bool, stream: random.Random
) -> Episode:
    """Wander among the scene's lures until the target is seen or patience runs out."""
    spread, digits = (70, 5) if person else (25, 2)  # models answer in hundredths
    fixations = [near(CENTER, 12, stream, digits) if person else CENTER]
    while len(fixations) < MAX_FIXATIONS:
        if trial.present and stream.random() < sight:
            place = near(trial.boxes[0].center, spread / 2, stream, digits)
            if person or stream.random() < 0.7:
                fixations.append(place)
            if person and stream.random() < 0.5:
                fixations.append(near(place, 25, stream, digits))
            return Episode(tuple(fixations[:MAX_FIXATIONS]), outcome="found", found=None if person else place)
        if len(fixations) > 1 and stream.random() > patience:
            if stream.random() < 0.06:
                return Episode(tuple(fixations), outcome="found", found=None if person else fixations[-1])
            return Episode(tuple(fixations), outcome="absent")
        fixations.append(near(stream.choice(lures), spread, stream, digits))
    return Episode(tuple(fixations), outcome="cap")


def make_records(trials: list[Trial], stream: random.Random) -> Iterator[Record]:
    for trial in trials:
        lures = [near(CENTER, 330, stream, 2) for _ in range(8)]
        ease = stream.uniform(0.55, 1.45)
        for subject in range(1, 11):
            episode = search(trial, lures, 0.5 * ease, 0.92 if trial.present else 0.75, True, stream)
            yield Record(PEOPLE, EYE_TRACKER, trial, str(subject), episode, response_ms=280.0 * len(episode.fixations))
        for model, skill in MODELS.items():
            for condition in PAPER_CONDITIONS:
                blur = 64 if condition == CROP else blur_factor(condition) or 1
                sight = skill / (1 + (blur / 24 / ease) ** 2)
                patience = 0.7 + 0.03 * math.log2(blur) * skill
                for seed in range(5):
                    episode = search(trial, lures, sight, patience, False, stream)
                    if stream.random() < 0.002:
                        episode = Episode(outcome="failed", reason="no directive twice")
                    yield Record(model, condition, trial, str(seed), episode)


def build(path: Path, times: float = 1) -> int:
    """Write the study, and return its number of episodes."""
    stream = random.Random(0)
    trials = make_trials(times, stream)
    with Study(path) as study:
        asked = [(model.for_questions(), trial, stream.random() < 0.95) for model in MODELS for trial in trials]
        add_answers(study, (Answer(who, trial, "existence", trial.present == right) for who, trial, right in asked))
        return add_records(study, make_records(trials, stream))


if __name__ == "__main__":
    print(f"{build(Path(sys.argv[1]), *map(float, sys.argv[2:])):,} episodes")
