"""The pilot protocol: one design for the whole study, which the first participant fixes."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, fields, replace
from itertools import chain, zip_longest
from math import prod
from pathlib import Path
from typing import Any, Literal

from fovtui.errors import InputError
from fovtui.files import read_text
from fovtui.hashing import canonical
from fovtui.options import DEFAULT_PRACTICE, DEFAULT_TRIALS, PilotOptions, Values
from fovtui.search.conditions import parse_conditions
from fovtui.stimuli.drawn.objects import OBJECTS
from fovtui.stimuli.drawn.recipe import is_recipe
from fovtui.stimuli.images import checksum, open_scene
from fovtui.stimuli.sets import SceneSet, load_set
from fovtui.stimuli.trial import Trial
from fovtui.study.participants import read_participants
from fovtui.study.records import PILOT
from fovtui.study.store import Study
from fovtui.study.trials import as_stored, read_trials
from fovtui.study.write import add_trials
from fovtui.text import count, parse_size

TrialPair = tuple[Trial, Trial]  # a present one and an absent one
# A number of picture pixels; what fits the first participant's window; or what fits each one's own.
SceneWidth = int | Literal["first", "any"]
# What the experimenter asked for, by the name of the design's field. `scenes` is the set itself.
Asked = dict[str, Any]
_FIELD_OF = {"condition": "conditions", "min_size": "least_size", "graphics": "display"}  # where it is not the option's
_SETTABLE = {_FIELD_OF.get(name, name): name for name in PilotOptions.declared() if name != "target"}


def read_asked(values: Values) -> Asked:
    """From the `PilotOptions` that were set. It opens the set and the files that they name."""
    options = PilotOptions(**values)
    readers: dict[str, Callable[[Any], Any]] = {
        "condition": parse_conditions,
        "instructions": _text,
        "consent": _text,
        "scene_width": _scene_width,
        "min_size": _window,
        "graphics": {"kitty": "graphics", "sixel": "graphics", "half-cells": "half-cells"}.get,
    }
    asked = {
        _FIELD_OF.get(name, name): readers[name](value) if name in readers else value for name, value in values.items()
    }
    if asked.pop("target", None) or "scenes" in asked:
        asked["scenes"] = load_set(options.scenes, options.target)
    return {name: value for name, value in asked.items() if value is not None}


def _text(path: Path) -> str:
    if text := read_text(path, 1_000_000).strip():
        return text
    raise InputError(f"{path} holds no text. Save it as plain text.")


def _window(text: str) -> list[int]:
    size = parse_size(text)
    if not size or not (80 <= size[0] < 1000 and 24 <= size[1] < 1000):
        raise InputError(f"⟨min_size⟩ takes columns and rows, 80x24 or more, such as 160x48; not {text!r}.")
    return list(size)


def _scene_width(text: str) -> SceneWidth:
    if text.isdecimal() and 32 <= int(text) <= 8000:
        return int(text)
    if text.lower() not in ("first", "any"):
        raise InputError(f"⟨scene_width⟩ takes 32 to 8,000 pixels, first or any; not {text!r}.")
    return "first" if text.lower() == "first" else "any"


@dataclass(frozen=True)
class PilotDesign:
    scenes: str
    present: Sequence[str]  # trial keys
    absent: Sequence[str]
    conditions: Sequence[str]
    display: str
    least_size: Sequence[int]  # columns and rows
    consent: str | None
    # The defaults describe a pilot of format 1, and must never change.
    order: str = "interleaved"
    factors: Sequence[str] = ()  # those that are balanced
    practice: int | None = None  # None: four trials on drawn objects, whatever the scenes
    spare: Sequence[str] = ()  # keys of the set's own trials to practise on; without any, scenes are drawn
    time_limit: float | None = None  # seconds
    instructions: str | None = None
    scene_width: SceneWidth = "any"

    @property
    def note(self) -> dict[str, Any]:
        """As the study keeps it: without defaults, so that an older study's note stays as it is."""
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {field.name: value for field, value in values if value != field.default}

    @property
    def trials(self) -> int:
        return len(self.present) + len(self.absent)

    def __str__(self) -> str:
        unit = "pixels" if self.display == "graphics" else "columns"
        widths = {"first": "as wide as fits the first participant's window", "any": "as wide as each window allows"}
        parts = [
            f"{count(self.trials, 'trial')} from {self.scenes}",
            self.factors and f"spread over {' and '.join(self.factors)}",
            f"under {' and '.join(self.conditions)}",
            self.order == "blocked" and "in blocks",
            self.time_limit and f"at most {self.time_limit:g} s each",
            self.practice == 0 and "without practice",
            self.practice not in (None, 0, DEFAULT_PRACTICE) and f"after {self.practice} for practice",
            f"in {self.display}",
            widths.get(str(self.scene_width), f"{self.scene_width} {unit} wide"),
            list(self.least_size) != [80, 24] and "in a window of at least {}x{}".format(*self.least_size),
            self.instructions and "with its own instructions",
            self.consent and "with a consent text",
        ]
        return ", ".join(str(part) for part in parts if part)


def stored_design(study: Study) -> PilotDesign | None:
    note = study.note(PILOT)
    return PilotDesign(**note) if note else None


def planned_design(study: Study, asked: Asked, display: str) -> PilotDesign:
    """The study's design, or the one that a first session would fix. `display` is the best this terminal can do."""
    asked = _as_stored(study, asked, to_store=False)
    design = stored_design(study)
    if not design:
        design = _new_design(asked, asked.get("display", display))
    elif settings := _contradicted(design, asked):
        if any(person.number is not None for person in read_participants(study)):
            raise InputError(
                f"This study's design is fixed: {design}.{_lacking(study, design, asked.get('scenes'))}"
                f" Leave out {' and '.join(f'⟨{name}⟩' for name in settings)}, or pass another ⟨study⟩ FILE."
                " If you were only trying it out, `fovtui participants erase ID` frees the design."
            )
        design = _revised(design, asked, same_scenes="scenes" not in settings)
    if design.display == "graphics" and display != "graphics":
        raise InputError(
            "This study's pilot is shown with graphics, and this terminal has only half cells."
            " Run `fovtui doctor` to see how to get graphics, or pass another ⟨study⟩ FILE."
        )
    return design


def fix_design(study: Study, asked: Asked, display: str, tell: Callable[[str], None] | None = None) -> PilotDesign:
    """Store the planned design. `tell` hears of stored boxes that the set has corrected."""
    asked = _as_stored(study, asked, to_store=True)
    with study.transaction():
        design = planned_design(study, asked, display)
        if asked.get("scenes") or design.scenes == OBJECTS:
            corrected = add_trials(study, (asked.get("scenes") or load_set(OBJECTS)).trials)
            if corrected and tell:
                tell(corrected)
        study.set_note(PILOT, design.note)
    # Find a picture that has moved or changed now, and not halfway through someone's session.
    trials = design_trials(study, design).values()
    for trial in trials:
        path = Path(trial.source or "")
        if trial.source and not is_recipe(trial.source) and not (path.is_file() and checksum(path) == trial.picture):
            open_scene(trial)  # raises an error that names the cause
    # A pilot of format 1 gets its pictures' digests, so that it outlasts new tags too.
    if undigested := [trial for trial in trials if not trial.pixels and not is_recipe(trial.source or "")]:
        add_trials(study, as_stored(study, undigested))
    return design


def _as_stored(study: Study, asked: Asked, to_store: bool) -> Asked:
    if not (scenes := asked.get("scenes")):
        return asked
    return asked | {"scenes": replace(scenes, trials=as_stored(study, scenes.trials, to_store=to_store))}


def design_trials(study: Study, design: PilotDesign) -> dict[str, Trial]:
    keys = {*design.present, *design.absent, *design.spare}
    return {trial.key: trial for trial in read_trials(study).values() if trial.key in keys}


def offers(scenes: SceneSet, design: PilotDesign) -> bool:
    """Whether a set holds the design's trials, wherever its pictures now are."""
    return {trial.key for trial in scenes.trials} >= {*design.present, *design.absent}


def _lacking(study: Study, design: PilotDesign, scenes: SceneSet | None) -> str:
    """Which trials keep a set that has most of the pilot's from being its set."""
    keys = {trial.key for trial in scenes.trials} if scenes else set()
    lacking = [
        trial for key, trial in design_trials(study, design).items() if key not in keys and key not in design.spare
    ]
    if not 0 < len(lacking) < design.trials:
        return ""
    return (
        f" These scenes lack {len(lacking)} of its trials, or their pictures look different"
        f" (first: {lacking[0].image}:{lacking[0].target})."
    )


def _revised(design: PilotDesign, asked: Asked, same_scenes: bool) -> PilotDesign:
    """What is not mentioned stays, so that changing the number of trials cannot drop the consent text."""
    if not asked.get("scenes") and design.scenes != OBJECTS:
        raise InputError(f"This study's design is {design}. To change it, pass ⟨scenes⟩ again too.")
    dropped = {"scenes"} if same_scenes else {"scenes", "trials"}
    if asked.get("display", design.display) != design.display:
        dropped.add("scene_width")  # its unit depends on the display
    kept = {name: value for name in _SETTABLE.keys() - dropped if (value := getattr(design, name)) is not None}
    return _new_design(kept | asked, asked.get("display", design.display))


def _new_design(asked: Asked, display: str) -> PilotDesign:
    scenes, conditions = asked.get("scenes") or load_set(OBJECTS), asked.get("conditions", PilotOptions.condition)
    factors = crossed_factors(scenes.trials)
    pairs = paired(scenes.trials, factors)
    if not pairs:
        raise InputError(
            f"A pilot needs trials with the target and trials without it, on different pictures, and {scenes.name}"
            " does not have both. Label the pictures in a CSV, or use `fovtui duel` to search them unscored."
        )
    trials = asked.get("trials") or default_trials(pairs, factors, len(conditions))
    if trials % 2 or not 0 < trials <= 2 * len(pairs):
        raise InputError(
            f"⟨trials⟩ must be even, so that present and absent balance, and at most {2 * len(pairs)} for"
            f" {scenes.name}, since nobody sees a picture twice. `fovtui scenes generate` makes larger sets."
        )
    # Conditions take turns along this order, so each gets its share of each cell, of near and far, and of each target.
    chosen = sorted(
        pairs[: trials // 2], key=lambda pair: (cell(pair[0], factors), pair[0].eccentricity or "", pair[0].target)
    )
    practice = asked.get("practice", DEFAULT_PRACTICE)
    unused = [trial.key for trial in chain(*pairs[trials // 2 :]) if not is_recipe(trial.source or "")]
    return PilotDesign(
        scenes=scenes.name,
        present=[present.key for present, _ in chosen],
        absent=[absent.key for _, absent in chosen],
        conditions=conditions,
        display=display,
        least_size=asked.get("least_size", (80, 24)),
        consent=asked.get("consent"),
        order=asked.get("order", PilotOptions.order),
        factors=tuple(factors),
        practice=practice,
        spare=tuple(unused[:practice]) if len(unused) >= practice else (),
        time_limit=asked.get("time_limit") or None,
        instructions=asked.get("instructions"),
        scene_width=asked.get("scene_width", PilotOptions.scene_width),
    )


def _contradicted(design: PilotDesign, asked: Asked) -> list[str]:
    def agrees(name: str, value: Any) -> bool:
        match name:
            case "scenes":
                return offers(value, design)
            case "conditions":
                return set(value) == set(design.conditions)
            case "practice":
                return bool(value == (DEFAULT_PRACTICE if design.practice is None else design.practice))
            case "time_limit":
                return (value or None) == design.time_limit
            case "scene_width" if value == "first":
                return design.scene_width != "any"
        return canonical(value) == canonical(getattr(design, name))

    return [option for name, option in _SETTABLE.items() if name in asked and not agrees(name, asked[name])]


def cell(trial: Trial, factors: Sequence[str]) -> tuple[str, ...]:
    return tuple(str(trial.factors.get(name)) for name in factors)


def crossed_factors(trials: Sequence[Trial]) -> list[str]:
    """The factors that can be balanced: each mix of their levels has trials with the target and trials without.

    That leaves out a column of notes, or one that only describes the target.
    """
    chosen: list[str] = []
    names = {name for trial in trials for name in trial.factors}
    for name in sorted(names, key=lambda name: (name != "set_size", name)):
        tried = [*chosen, name]
        levels = [len({cell(trial, [each]) for trial in trials}) for each in tried]
        filled = [{cell(trial, tried) for trial in trials if trial.present is side} for side in (True, False)]
        if levels[-1] > 1 and len(filled[0]) == len(filled[1]) == prod(levels) <= DEFAULT_TRIALS // 2:
            chosen = tried
    return chosen


def paired(trials: Sequence[Trial], factors: Sequence[str]) -> list[TrialPair]:
    """A present and an absent trial each, with no picture used twice. The factors' cells take turns.

    Pairs that share a target come first, so that its name says nothing about the answer.
    """
    used: set[str | None] = set()
    cells: dict[tuple[str, ...], list[TrialPair]] = defaultdict(list)
    alike: list[Callable[[Trial], Hashable]] = [
        lambda trial: (trial.target, cell(trial, factors)),
        lambda trial: cell(trial, factors),
    ]
    for kind in alike:
        waiting: dict[Hashable, deque[Trial]] = defaultdict(deque)
        for trial in trials:
            if trial.present is False:
                waiting[kind(trial)].append(trial)
        for trial in trials:
            if not trial.present or trial.picture in used:
                continue
            queue = waiting[kind(trial)]
            while queue and queue[0].picture in used:
                queue.popleft()
            if other := next(
                (each for each in queue if each.picture not in used and each.picture != trial.picture), None
            ):
                used |= {trial.picture, other.picture}
                cells[cell(trial, factors)].append((trial, other))
    return [pair for pair in chain(*zip_longest(*cells.values())) if pair]


def default_trials(pairs: Sequence[TrialPair], factors: Sequence[str], conditions: int) -> int:
    """With factors, the most that give each cell the same number under every condition, if any number does."""
    most = min(DEFAULT_TRIALS, 2 * len(pairs))
    if not factors:
        return most
    sizes = Counter(cell(present, factors) for present, _ in pairs)
    one_each = 2 * len(sizes) * conditions
    return min(most // one_each, min(sizes.values()) // conditions) * one_each or most
