"""Writing a set of generated scenes as pictures and a CSV."""

import csv
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fovtui.errors import InputError
from fovtui.files import replacing
from fovtui.jobs import Progress
from fovtui.stimuli.generated import classic, recipes
from fovtui.stimuli.generated.classic import DISPLAYS, ClassicRecipe
from fovtui.stimuli.generated.drawings import CREDIT, catalog
from fovtui.stimuli.generated.painting import drawn_trial, paint
from fovtui.stimuli.generated.recipes import OBJECTS, Recipe
from fovtui.stimuli.names import SHEET

_HEADER = "image", "target", "present", "x", "y", "width", "height", "eccentricity", "display", "set_size"
_SCENES_A_SIZE = 24


def _check(option: str, value: int, allowed: range) -> None:
    if value not in allowed:
        raise InputError(f"{option} is {value}. Use {allowed[0]} to {allowed[-1]}.")


def generate_set(
    folder: Path,
    display: str,
    count: int | None,
    set_sizes: Sequence[int],
    object_size: int | None,
    seed: int,
    progress: Progress,
) -> int:
    """Returns how many scenes were drawn. The CSV is written last, so a folder that has it is whole."""
    if display != OBJECTS and display not in DISPLAYS:
        raise InputError(f"⟨display⟩ is {display!r}. Use {OBJECTS}, {', '.join(DISPLAYS)}.")
    if (folder / SHEET).exists():
        raise InputError(f"{folder} already holds a set. Choose another folder.")
    usual = [catalog()["set"]["set_size"]] if display == OBJECTS else classic.USUAL_SET_SIZES
    set_sizes = sorted(set(set_sizes or usual))
    for set_size in set_sizes:
        _check("⟨set_size⟩", set_size, recipes.SET_SIZES if display == OBJECTS else classic.SET_SIZES)
    count = count or _SCENES_A_SIZE * max(len(set_sizes), 2)
    if len(set_sizes) > 1 and count % (cells := 2 * len(set_sizes)):
        raise InputError(
            f"⟨count⟩ must be a multiple of {cells}, such as {count + -count % cells},"
            " so that each set size has as many scenes with the target as without."
        )
    made = f"Made by: fovtui scenes generate --display {display} --count {count} --seed {seed}"
    made += f" --set-size {' '.join(map(str, set_sizes))}"
    planned: Sequence[Recipe | ClassicRecipe]
    if display == OBJECTS:
        object_size = catalog()["set"]["object_size"] if object_size is None else object_size
        planned = _objects(count, set_sizes, object_size, seed)
        made = f"{CREDIT} These scenes share that licence.\n{made} --object-size {object_size}"
    elif object_size is None:
        planned = classic.design(display, count, set_sizes, seed)
    else:
        raise InputError(f"⟨object_size⟩ is for drawn objects. The items of {display} have a fixed size.")

    def save(recipe: Recipe | ClassicRecipe) -> list[object]:
        trial = drawn_trial(recipe)
        paint(recipe).save(folder / trial.image, compress_level=3)
        present, box = ("yes", list(map(int, trial.boxes[0]))) if trial.present else ("no", [None] * 4)
        return [trial.image, trial.target, present, *box, trial.eccentricity, display, recipe.set_size]

    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    pool = ThreadPoolExecutor(4)
    try:
        for row in pool.map(save, planned):
            rows.append(row)
            progress("Drawing scenes", len(rows), count)
    finally:
        pool.shutdown(cancel_futures=True)
    (folder / "CREDIT.txt").write_text(f"{made}\n", encoding="utf-8")
    with replacing(folder / SHEET) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([_HEADER, *sorted(rows, key=lambda row: str(row[0]))])
    return count


def _objects(count: int, set_sizes: Sequence[int], object_size: int, seed: int) -> list[Recipe]:
    _check("⟨object_size⟩", object_size, recipes.OBJECT_SIZES)
    planned = recipes.design(count, set_sizes, object_size, seed)
    for recipe in planned:
        recipes.layout(recipe)  # a scene too crowded to draw is refused before any file is made
    return planned
