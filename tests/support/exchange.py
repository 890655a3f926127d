"""Made-up scanpaths and studies for the tests of import and export."""

import json
from dataclasses import replace
from unittest.mock import patch

from fovtui.formats import importer
from fovtui.options import ImportOptions
from fovtui.protocols.pilot.design import PilotDesign
from fovtui.search.episode import Episode, Step, found, look
from fovtui.search.frame import Box, Point
from fovtui.searchers.identity import Identity
from fovtui.stimuli.sets import SceneSet
from fovtui.stimuli.trial import Trial
from fovtui.study.read import read_records
from fovtui.study.records import Answer, Record
from fovtui.study.write import add_answers, add_records, add_trials

MODEL = Identity("m", "model", {"model_sha256": "ab", "temperature": 0.6})
PILOT = Identity("pilot", "pilot", {"display": "graphics"})
CUP = Trial("a.png", "cup", True, (Box(100.0, 100.0, 200.0, 110.0),), "f" * 24, "/pictures/a.png", "far")
DESIGN = PilotDesign("objects", [CUP.key], [], ["gist-16"], "graphics", [80, 24], None).note
KEYS = {"first_key_ms": 310.5, "aiming_ms": 120, "input": "keyboard", "keys": [["q", 310.5]]}


def scanpath(**changes):
    """A COCO-Search18 record."""
    place = {"name": "1.jpg", "subject": 1, "task": "cup", "condition": "present", "bbox": [100, 100, 200, 100]}
    return place | {"X": [840, 150], "Y": [525, 150], "T": [200, 300], "correct": 1, "RT": 450} | changes


def save(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = value if path.suffix == ".jsonl" else [value]
    path.write_text("\n".join(map(json.dumps, lines)), encoding="utf-8")
    return path


def record(searcher=MODEL, rater="0", x=0.25, started="2027-01-01T10:00:00.000+00:00", trial=CUP, **changes):
    """An episode that looks once and then points at the cup."""
    steps = Step(look(x, 0.5), 0.5, 'é\x1b "why"\u2028', "LOOK", True, KEYS), Step(found(0.1, 0.2), 0.25)
    episode = Episode().apply(steps[0]).apply(steps[1])
    provenance = {"renderer": "sixel", "color_depth": 24, "scene_cells": [120, 38], "scene_pixels": [1200, 750]}
    return replace(
        Record(searcher, "gist-16", trial, rater, episode, "measured", (500, 250), 750, provenance, started), **changes
    )


def records(study):
    return [replace(stored, id=None) for stored in read_records(study)]


def join(study, name, consented, excluded=False, design=DESIGN):
    study.query("INSERT INTO participants VALUES (?, 0, ?, ?, NULL)", [name, consented, excluded])
    study.set_note("pilot", design)
    add_records(study, [record(PILOT, name, started=consented)])


def fill(study):
    """One of everything that a study can hold."""
    join(study, "p1", "2027-01-01T09:00:00.000+00:00", excluded=True)
    join(study, "p2", "2027-01-01T09:30:00.000+00:00")
    odd = Trial("b.png", '=cmd|"{x}"', None, (), "e" * 24, "/pictures/b.png")
    failed, interrupted = Episode().end("failed", "-no directive"), Episode(outcome="interrupted")
    others = record(rater="1", episode=failed), record(rater="2", episode=interrupted), record(trial=odd)
    add_records(study, [record(), *others, record(PILOT, "p2", role="practice")])
    add_trials(study, [replace(CUP, image="unsearched.png")])
    study.query("INSERT INTO sightings VALUES ('p2', ?)", [odd.picture])
    asked = MODEL.for_questions(), CUP
    add_answers(study, [Answer(*asked, "existence", True), Answer(*asked, "localization", None, Point(1.5, 2), KEYS)])
    study.set_note("shard:abc:1", {"design": "abc", "index": 1, "count": 2, "complete": True})


def import_files(study, paths, name=None, *, frame=None, columns=(), scenes=(), progress=None, **given):
    """The importer, with a frame as two numbers, columns as a dictionary and scenes as trials."""
    column = [f"{name}={header}" for name, header in dict(columns).items()]
    options = ImportOptions(
        as_=name, frame=frame and "{}x{}".format(*frame), column=column, scenes="set" if scenes else None, **given
    )
    with patch.object(importer, "load_set", lambda spec: SceneSet(spec, spec, tuple(scenes))):
        return importer.import_files(study, paths, options, progress)
