"""Small studies, written by hand."""

import random

from fovtui.reporting.report import build_report
from fovtui.search.episode import Episode
from fovtui.search.frame import CENTER, Box, Point
from fovtui.searchers.identity import Identity
from fovtui.stimuli.trial import Trial
from fovtui.study.records import Record
from fovtui.study.write import add_records

MODEL = Identity("model", "model", {"temperature": 0.6})
TRACKED = Identity("humans", "eye-tracker")
PILOT = Identity("pilot", "pilot", {"display": "graphics"})
DUEL = Identity("duel", "duel", {"display": "graphics"})
BOX = Box(100, 100, 100, 100)
ON_TARGET, ELSEWHERE = (150, 150), (1500, 900)


def trial(number, present=True, **fields):
    return Trial(f"{number}.jpg", "cup", present, **{"boxes": (BOX,) if present else ()} | fields)


def record(who, on, looks=(), outcome="found", *, rater="0", condition=None, found=None, **fields):
    episode = Episode((CENTER, *map(Point._make, looks)), outcome=outcome, found=found and Point(*found))
    condition = condition or ("eye-tracker" if who.kind == "eye-tracker" else "sharp")
    return Record(who, condition, on, str(rater), episode, **fields)


def wandering(who, trials, raters=3, condition=None, directness=0.5, seed=0):
    """Random searches. `directness` is the chance that a look goes to the target."""
    stream = random.Random(f"{who.name} {who.settings} {condition} {seed}")
    for on in trials:
        for rater in range(raters):
            looks, seen = [], False
            while not seen and len(looks) < 6:
                seen = bool(on.boxes) and stream.random() < directness
                x, y = on.boxes[0].center if seen else (stream.uniform(0, 1680), stream.uniform(0, 1050))
                looks.append((x + stream.uniform(-20, 20), y + stream.uniform(-20, 20)))
            outcome = "found" if seen or stream.random() < 0.05 else "absent"
            found = looks[-1] if outcome == "found" and who.kind != "eye-tracker" else None
            yield record(who, on, looks, outcome, rater=rater, condition=condition, found=found, response_ms=900.0)


def groups(study, records=(), **options):
    """The report's rows by searcher, or by searcher and condition where it has several."""
    add_records(study, records)
    rows = build_report(study, **options).rows["groups"]
    return {row["searcher"]: row for row in rows} | {(row["searcher"], row["condition"]): row for row in rows}


def experiment(who, raters=8, seed=0):
    """Planted: 30 ms an item when present and 60 when absent, and crop costs 400 ms and one more look."""
    stream = random.Random(seed)
    trials = [trial(n, n % 2 == 0, factors={"set_size": (3.0, 6.0, 12.0)[n // 2 % 3]}) for n in range(48)]
    for rater in range(raters):
        pace = stream.gauss(900, 150)
        for number, (n, on) in enumerate(stream.sample(list(enumerate(trials)), len(trials)), 1):
            for crop in (0, 1) if who.kind == "model" else ((n // 6 + rater) % 2,):
                size, right = on.factors["set_size"], stream.random() < 0.9
                looks = [ELSEWHERE] * (crop + stream.randint(0, int(size) // 3)) + [ON_TARGET]
                ms = pace + size * (30 if on.present else 60) + 400 * crop + stream.gauss(0, 80)
                outcome, condition = "found" if on.present == right else "absent", "crop" if crop else "sharp"
                yield record(who, on, looks, outcome, rater=rater, condition=condition, response_ms=ms, number=number)
