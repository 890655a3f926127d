"""Scenes of everyday objects: what each holds, and where.

A layout is drawn without knowing whether the target is present. One of its slots is then given the target or one more
distractor, so nothing else tells the two kinds of scene apart.
"""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from PIL import Image

from fovtui.errors import InputError
from fovtui.hashing import seed_of
from fovtui.search.frame import CENTER, HEIGHT, WIDTH
from fovtui.stimuli.drawn.recipe import Recipe
from fovtui.stimuli.drawn.table import Slot, catalog, distractors, paint_table
from fovtui.stimuli.trial import Trial, shuffled

SET_SIZES, OBJECT_SIZES = range(1, 151), range(40, 301)
OBJECTS = "objects"  # the name of this kind of display, and of its built-in set

_SCALES = {"small": (0.72, 0.88), "large": (1.12, 1.28)}
_CELLS: tuple[tuple[Literal["near", "far"], Literal["small", "large"]], ...]
_CELLS = ("near", "large"), ("far", "small"), ("near", "small"), ("far", "large")
_GAP_PX = 4
# Between the first fixation and the edge of the target's slot: twice the margin of a hit.
_CENTER_CLEAR_PX = 60
_NEAR_PX, _FAR_PX = 380, 520


@dataclass(frozen=True)
class ObjectsRecipe(Recipe):
    seed: int | str
    number: int
    target: str
    present: bool
    eccentricity: Literal["near", "far"]
    size: Literal["small", "large"]
    set_size: int
    object_size: int  # the side of a middling square object, in pixels

    def drawable(self) -> bool:
        known = self.target in catalog()["targets"] and self.size in _SCALES
        return known and self.set_size in SET_SIZES and self.object_size in OBJECT_SIZES

    def paint(self) -> Image.Image:
        return paint_table(layout(self), self.stream("table"))

    def trial(self) -> Trial:
        if not self.present:
            return Trial(self.image, self.target, False, (), self.picture, self.source)
        box = target_slot(self).box
        return Trial(self.image, self.target, True, (box,), self.picture, self.source, self.eccentricity)

    def stream(self, purpose: str) -> random.Random:
        """Random numbers that do not depend on `present`."""
        return random.Random(seed_of(self.seed, self.number, purpose))


def _diameter(recipe: ObjectsRecipe, size: str, stream: random.Random) -> float:
    return recipe.object_size * math.sqrt(2) * stream.uniform(*_SCALES[size])


def _anywhere(name: str, diameter: float, stream: random.Random) -> Slot:
    x, y = (stream.uniform(diameter / 2 + _GAP_PX, side - diameter / 2 - _GAP_PX) for side in (WIDTH, HEIGHT))
    return Slot(name, x, y, diameter, stream.uniform(-16, 16))


def target_slot(recipe: ObjectsRecipe) -> Slot:
    """Where the target is, or would be."""
    stream = recipe.stream("target")
    diameter = _diameter(recipe, recipe.size, stream)
    nearest, farthest = (0, _NEAR_PX) if recipe.eccentricity == "near" else (_FAR_PX, math.inf)
    while True:
        slot = _anywhere(recipe.target, diameter, stream)
        dx, dy = abs(slot.x - CENTER.x), abs(slot.y - CENTER.y)
        if max(dx, dy) >= diameter / 2 + _CENTER_CLEAR_PX and nearest <= math.hypot(dx, dy) <= farthest:
            return slot


def _fits(slot: Slot, others: list[Slot]) -> bool:
    """Drawings seldom reach the rim of their circles, which may therefore overlap a little."""
    return all(math.hypot(slot.x - o.x, slot.y - o.y) >= 0.46 * (slot.diameter + o.diameter) + _GAP_PX for o in others)


def layout(recipe: ObjectsRecipe) -> list[Slot]:
    """Every object of a scene, the one in the target's slot first."""
    stream = recipe.stream("distractors")
    names = shuffled(distractors(recipe.target), recipe.seed, recipe.number)
    first = target_slot(recipe)
    sizes = [("small", "large")[stream.random() < 0.5] for _ in range(recipe.set_size - 1)]
    diameters = sorted((_diameter(recipe, size, stream) for size in sizes), reverse=True)
    for _ in range(12):
        slots = [first if recipe.present else first._replace(name=names[0])]
        for number, diameter in enumerate(diameters, 1):
            tries = (_anywhere(names[number % len(names)], diameter, stream) for _ in range(1500))
            if not (slot := next((slot for slot in tries if _fits(slot, slots)), None)):
                break
            slots.append(slot)
        else:
            return slots
    raise InputError(
        f"{recipe.set_size} objects of {recipe.object_size} pixels do not fit in the frame."
        " Lower ⟨set_size⟩ or ⟨object_size⟩."
    )


def design(count: int, set_size: int | Sequence[int], object_size: int, seed: int | str) -> list[ObjectsRecipe]:
    """Pairs of a present and an absent scene for one target. Each set size is spread evenly over place and size."""
    set_sizes = [set_size] if isinstance(set_size, int) else set_size
    targets = catalog()["targets"]
    sought = [name for turn in range(count // len(targets) + 1) for name in shuffled(targets, seed, turn)]
    recipes = []
    for number in range(count):
        turn, which = divmod(number // 2, len(set_sizes))
        cell = _CELLS[turn % len(_CELLS)]
        recipes.append(
            ObjectsRecipe(seed, number, sought[number // 2], number % 2 == 0, *cell, set_sizes[which], object_size)
        )
    return recipes


# Names with two meanings, or that also fit another drawing.
_UNCLEAR = {"boot", "bow", "cap", "die", "football", "shoe", "torch"}


def other_trials(trial: Trial, each: int) -> list[Trial]:
    """At most so many present trials, and so many absent. None, unless it is a scene of drawn objects."""
    recipe = ObjectsRecipe.parse(trial.source) if trial.source else None
    if not recipe:
        return []
    slots = layout(recipe)
    held = {slot.name for slot in slots}

    def is_fair(name: str) -> bool:
        return name not in _UNCLEAR and held.isdisjoint(catalog()["lookalikes"].get(name, ()))

    names = filter(is_fair, shuffled(distractors(recipe.target), "inventory", recipe.picture))
    ordered = sorted(names, key=lambda name: name not in catalog()["targets"])  # those that are searched for first
    chosen = [name for name in ordered if name in held][:each] + [name for name in ordered if name not in held][:each]
    boxes = {name: tuple(slot.box for slot in slots if slot.name == name) for name in chosen}
    return [replace(trial, target=name, present=name in held, boxes=boxes[name], eccentricity=None) for name in chosen]
