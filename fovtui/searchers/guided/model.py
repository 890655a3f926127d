"""A guided model as a searcher: up to two readings of each glimpse, and the rule's answer to them."""

import threading
from collections import Counter
from statistics import median
from typing import Any

import numpy as np
from PIL import Image

from fovtui.engines.base import EngineFault, Event, Listener, Percept, Picture, Probe, ignore
from fovtui.engines.local.engine import LocalEngine
from fovtui.engines.weights.gguf import remembered
from fovtui.errors import InputError
from fovtui.search.episode import Step
from fovtui.search.foveation import lanczos
from fovtui.search.frame import Point, glimpse_shape
from fovtui.search.marks import priority_detail
from fovtui.searchers.base import BrokeOff, Model, Turn
from fovtui.searchers.guided import rule
from fovtui.searchers.guided.rule import EDITION, fovea
from fovtui.searchers.identity import Identity
from fovtui.searchers.prompted.prompts import about
from fovtui.stimuli.drawn.objects import design, layout
from fovtui.stimuli.drawn.table import distractors
from fovtui.stimuli.trial import shuffled


class GuidedModel(Model):
    engine: LocalEngine

    def __init__(self, name: str, engine: LocalEngine, temperature: float, glimpse_size: int) -> None:
        self.engine, self.temperature, self.glimpse_size = engine, temperature, glimpse_size
        settings = {"guided": rule.EDITION, "temperature": temperature + 0.0, "glimpse_size": glimpse_size}
        self.identity = Identity(name, "model", engine.identity | settings)

    def load(self, listen: Listener = ignore, cancel: threading.Event | None = None, jobs: int = 1) -> None:
        self.engine.load(listen, cancel)
        if not self.engine.provenance["glimpse_grid"]:
            raise InputError(
                f"{self.engine.files.name} cannot be guided: its image tokens form no grid that fovtui knows, so they"
                " do not say where things are. Choose a model from `fovtui models list`, or leave out ⟨guided⟩."
            )
        self.threshold = threshold(self.engine, listen, cancel)

    @property
    def provenance(self) -> dict[str, Any]:
        return self.engine.provenance | {"threshold": self.threshold}

    def decide(self, turn: Turn) -> Step:
        seconds: Counter[str] = Counter()

        def perceive(doing: str, picture: Picture, probe: Probe) -> Percept:
            turn.listen(Event("status", doing))
            try:
                percept = self.engine.perceive(picture, probe, cancel=turn.cancel)
            except EngineFault as error:
                raise BrokeOff("failed", str(error)) from error
            seconds.update(percept.seconds)
            return percept

        glimpse = turn.glimpses[-1]
        seen, gaze, box = glimpse.image(), glimpse.fixation, rule.fovea(glimpse.fixation)
        at = (gaze.x - box.x) / box.width, (gaze.y - box.y) / box.height
        percept = perceive("reading the fovea", cut_fovea(seen, gaze), Probe(turn.target, (question(turn.target),), at))
        evidence, words = round(percept.evidence[0], 2), f"reads {', '.join(percept.words) or 'nothing'}"
        turn.listen(Event("answer", words))
        if evidence <= self.threshold:
            size = glimpse_shape(self.glimpse_size)
            percept = perceive("reading the whole glimpse", Picture(lanczos(seen, size)), Probe(turn.target))

        detail: dict[str, Any] = {
            "evidence": evidence,
            "threshold": self.threshold,
            "scores": np.round(percept.scores, 2).tolist(),
        }
        details = [*(step.detail for step in turn.steps), detail]
        looks = [
            rule.Look(earlier.fixation, facts["evidence"] > facts["threshold"], facts["scores"])
            for earlier, facts in zip(turn.glimpses, details, strict=True)
        ]
        directive, priority = rule.decide(looks, glimpse.condition, self.temperature, turn.seed)
        return Step(directive, answer=words, detail=detail | priority_detail(priority) | {"seconds": dict(seconds)})


_SCENES, _ABSENT_NAMES = 6, 3
_SHARE_OF_GAP = 0.65  # how far the threshold lies from the evidence for absent objects, towards that for present ones


def question(name: str) -> str:
    article = "an" if name.lower().startswith(tuple("aeiou")) else "a"
    return about(f"Is there {article} {{target}} in this picture? Answer yes or no.", name)


def cut_fovea(glimpse: Image.Image, gaze: Point) -> Picture:
    x, y, width, height = map(int, fovea(gaze))
    return Picture(glimpse.crop((x, y, x + width, y + height)))


def threshold(engine: LocalEngine, listen: Listener, cancel: threading.Event | None) -> float:
    """Models lean to yes or to no, so each is calibrated once, on drawn scenes that are in no set."""

    def calibrate() -> str:
        present: list[float] = []
        absent: list[float] = []
        for number, recipe in enumerate(design(2 * _SCENES, 32, 130, "calibration")[::2]):
            listen(Event("status", f"calibrating, only this once ({number + 1} of {_SCENES})"))
            target, *others = layout(recipe)
            lacking = set(distractors(recipe.target)) - {slot.name for slot in others}
            names = [target.name, *shuffled(sorted(lacking), number)[:_ABSENT_NAMES]]
            picture = cut_fovea(recipe.paint(), Point(target.x, target.y))
            yes, *no = engine.perceive(picture, Probe(target.name, tuple(map(question, names))), cancel=cancel).evidence
            present.append(yes)
            absent += no
        return f"{median(absent) + _SHARE_OF_GAP * (median(present) - median(absent)):.1f}"

    return float(remembered("thresholds", (engine.identity, EDITION), r"-?[0-9]+\.[0-9]", calibrate))
