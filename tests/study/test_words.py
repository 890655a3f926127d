import random
from dataclasses import replace

import pytest

from fovtui.protocols.transcript import outcome_name
from fovtui.search.episode import Episode
from fovtui.search.frame import CENTER, Box, Point
from fovtui.searchers.identity import Identity
from fovtui.stimuli.trial import Trial
from fovtui.study.read import read_records
from fovtui.study.records import Record, Selection
from fovtui.study.write import add_records

TRIALS = [
    Trial("a.png", "missile", True, (Box(100, 100, 50, 50), Box(300.5, 100, 50, 50))),
    Trial("b.png", "alarm clock", True),
    Trial("c.png", "cup", False),
    Trial("d.png", "cup"),
]


@pytest.fixture
def records(study):
    chance = random.Random(0)

    def made(number):
        outcome = chance.choice(["found"] * 4 + ["absent", "cap", "failed", "interrupted", "undecided"])
        place = Point(chance.choice([69.99, 70, 180, 180.01, 270.5, 380.5, 381]), chance.choice([70, 180, 181]))
        found = place if outcome == "found" and number % 5 else None
        episode = Episode((CENTER,) * chance.randint(1, 9), (), outcome, found)
        record = Record(Identity("wrong-prompt", "program"), "crop", chance.choice(TRIALS), str(number), episode)
        durations = tuple(chance.uniform(0, 900) for _ in episode.fixations)
        return replace(record, durations_ms=durations, response_ms=chance.choice([None, chance.uniform(0, 5000)]))

    add_records(study, map(made, range(600)))
    return list(read_records(study))


def test_the_filter_judges_as_the_verdict_does(study, records):
    for words, holds in {
        "wrong": lambda record: record.right is False,
        "Right": lambda record: record.right is True,
        "miss": lambda record: outcome_name(record) == "miss",
        "false  alarms": lambda record: outcome_name(record) == "false alarm",
        "false-alarm, cup": lambda record: outcome_name(record) == "false alarm",
        "wrong place": lambda record: outcome_name(record) == "wrong place",
        "present": lambda record: record.trial.present is True,
        "not present": lambda record: record.trial.present is False,
        "alarm clock": lambda record: record.trial.target == "alarm clock",
    }.items():
        expected = list(filter(holds, records))
        assert expected and list(read_records(study, Selection(words=words))) == expected, words


def test_the_orders(study, records):
    def badness(record):
        return record.right is False, record.episode.outcome == "failed", len(record.episode.fixations)

    for order, key in {
        "worst": badness,
        "longest": lambda record: len(record.episode.fixations),
        "slowest": lambda record: record.response_ms or sum(record.durations_ms),
    }.items():
        assert list(read_records(study, order=order)) == sorted(records, key=key)[::-1], order
