"""Sets of scenes: the built-in ones, those drawn into a folder, and the user's own."""

import csv
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from fovtui.errors import FovtuiError, InputError
from fovtui.files import refuse, replacing, user_path
from fovtui.jobs import Progress
from fovtui.stimuli import paper
from fovtui.stimuli.drawn import classic, objects
from fovtui.stimuli.drawn.classic import ClassicRecipe
from fovtui.stimuli.drawn.objects import OBJECTS, ObjectsRecipe
from fovtui.stimuli.drawn.table import CREDIT, catalog
from fovtui.stimuli.images import PictureFile, inspect, inspect_all
from fovtui.stimuli.labels.folders import are_parts, is_label_file, label_files
from fovtui.stimuli.labels.trials import make_trials
from fovtui.stimuli.scene_list import SHEET, read_sheet
from fovtui.stimuli.trial import SUFFIXES, Trial, image_name, mixed, target_name
from fovtui.text import count

PAPER = "paper"
BUILT_IN = (OBJECTS, *classic.DISPLAYS, PAPER)
_CLASSIC_COUNT = 96
# What may follow a label file's path, each after a colon.
_OPTIONS = ("all", "empty", "upright", "stored")
_INSTANCES = "instances.json"


@dataclass(frozen=True)
class SceneSet:
    name: str
    spec: str  # with the same target, `load_set` opens this from any folder
    trials: tuple[Trial, ...]
    notes: tuple[str, ...] = ()  # for the user, such as what was left out
    target: str | None = None  # the one that was asked for


def load_set(spec: str, target: str | None = None) -> SceneSet:
    """Open a set and check all of it. In a labelled set, `target` keeps only that target's trials."""
    target = target if target is None else target_name(target)
    notes: list[str] = []
    if name := built_in(spec):
        spec, trials = name, _paper() if name == PAPER else _drawn(name)
    else:
        path, options = _path_and_options(spec)
        trials, notes = _own(path, target, options)
        spec = ":".join([str(path.resolve()), *options])
        name = image_name(spec)
    if not trials:
        raise InputError(" ".join([f"{spec} gives no trials{f' for {target}' if target else ''}.", *notes]))
    return SceneSet(name, spec, _only(trials, target), tuple(notes), target)


def named_trials(spec: str, target: str | None = None) -> tuple[Trial, ...]:
    """A set's trials for choosing among stored episodes. Those of `paper` come without pictures, pulled or not."""
    if built_in(spec) == PAPER:
        return _only(paper.listed_trials(), target and target_name(target))
    return load_set(spec, target).trials


def practice_trials(count: int, like: Iterable[Trial] = (), seed: str = "practice") -> tuple[Trial, ...]:
    """Drawn scenes, half with their target, that are in no set, since no user can give their seed.

    They have the display and the set sizes of the generated trials in `like`. Photographs get drawn objects.
    """
    levels = [(trial.factors.get("display"), trial.factors.get("set_size")) for trial in like]
    display = next((str(name) for name, _ in levels if name in (OBJECTS, *classic.DISPLAYS)), OBJECTS)
    usual = catalog()["set"]
    allowed = range(1, usual["set_size"] + 1) if display == OBJECTS else classic.SET_SIZES
    sizes = [size for size in allowed if (display, size) in levels]
    # The smallest and the largest first, since practice is short.
    sizes = sizes[:1] + sizes[:0:-1]
    if display == OBJECTS:
        return mixed(
            recipe.trial() for recipe in objects.design(count, sizes or usual["set_size"], usual["object_size"], seed)
        )
    return mixed(recipe.trial() for recipe in classic.design(display, count, sizes or classic.USUAL_SET_SIZES, seed))


def unused_trial(like: Iterable[Trial] = ()) -> Trial:
    """A drawn scene with its target, for show: nobody searches it, not even for practice."""
    present = [trial for trial in practice_trials(4, like, "for show") if trial.present]
    return max(present, key=lambda trial: float(trial.factors.get("set_size", 0)))


def sample_trial(scenes: SceneSet) -> Trial:
    """One to show a set by. For a built-in drawn set it is not one of its own."""
    if scenes.spec in BUILT_IN and scenes.spec != PAPER:
        return unused_trial(scenes.trials)
    return max(scenes.trials, key=lambda trial: bool(trial.boxes))


def built_in(spec: str, folder: Path = Path()) -> str | None:
    """The built-in set that this names, or None if it is a path from `folder`."""
    name = spec.lower()
    # A folder of the user's own may well be called after the display that it holds.
    return name if name in BUILT_IN and not (name in classic.DISPLAYS and (folder / spec / SHEET).is_file()) else None


def _path_and_options(spec: str) -> tuple[Path, list[str]]:
    typed, options = spec, set()
    while not (typed and user_path(typed).exists()):
        typed, _, option = typed.rpartition(":")
        if not typed:
            raise InputError(f"There is no set or file called {spec!r}. Use {', '.join(BUILT_IN)}, or a path.")
        options.add(option.lower())
    if not options <= set(_OPTIONS) or {"upright", "stored"} <= options:
        raise InputError(
            f"After {typed} may come :all, :empty, and :upright or :stored; not {spec.removeprefix(typed)}."
        )
    return user_path(typed), sorted(options)


def _only(trials: Sequence[Trial], target: str | None) -> tuple[Trial, ...]:
    if kept := tuple(trial for trial in trials if target in (None, trial.target)):
        return kept
    targets = ", ".join(sorted({trial.target for trial in trials})[:40])
    raise InputError(f"No trial of this set has the target {target!r}. It has: {targets}.")


@cache
def _drawn(display: str) -> Sequence[Trial]:
    if display == OBJECTS:
        return mixed(recipe.trial() for recipe in objects.design(**catalog()["set"]))
    return mixed(
        recipe.trial() for recipe in classic.design(display, _CLASSIC_COUNT, classic.USUAL_SET_SIZES, "built in")
    )


def _paper() -> Sequence[Trial]:
    trials = paper.pulled_trials()
    if not trials:
        raise FovtuiError(f"The paper's pictures are not on this machine yet. {paper.PULL}.")
    if missing := sum(not paper.picture_file(trial).is_file() for trial in trials):
        raise FovtuiError(f"The paper's set lacks {count(missing, 'picture')}. {paper.PULL} again.")
    return trials


def _own(path: Path, target: str | None, options: Sequence[str]) -> tuple[Sequence[Trial], list[str]]:
    if path.is_dir():
        return _folder(path, target, options)
    if is_label_file(path):
        return _labelled([path], path.parent, target, options)
    if path.suffix.lower() in (".zip", ".tar", ".gz", ".tgz", ".7z"):
        raise InputError(f"{path} is an archive. Unpack it, and pass its folder.")
    if options:
        raise InputError(f":{options[0]} is for the files of labelling tools, and {path} is not one. Leave it out.")
    if path.suffix.lower() in (".csv", ".tsv", ".txt"):
        trials, notes = read_sheet(path)
        return mixed(trials), notes
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise InputError(f"{path} is a workbook. Save its sheet as CSV, and pass that.")
    return [_unscored(path, inspect(path), _needed(path, target))], []


def _labelled(
    files: Sequence[Path], folder: Path, target: str | None, options: Sequence[str]
) -> tuple[Sequence[Trial], list[str]]:
    # Imported here, because its libraries would slow the start of every other set.
    from fovtui.stimuli.labels.tools import read_labels, read_parts

    labels = read_parts(folder, files) if files[1:] else read_labels(files[0])
    trials, notes = make_trials(labels, target, options)
    return mixed({trial.key: trial for trial in trials}.values()), notes


def _needed(path: Path, target: str | None) -> str:
    if not target:
        raise InputError(f"Say what to search for in {path}, with ⟨target⟩ NAME.")
    return target


def _unscored(path: Path, picture: PictureFile, target: str) -> Trial:
    return Trial(image_name(path.name), target, None, (), picture.checksum, str(picture.path))


def _folder(folder: Path, target: str | None, options: Sequence[str]) -> tuple[Sequence[Trial], list[str]]:
    """A folder stands for its labels or, with a target that they need not have, for its pictures."""
    entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    files = [path for path in entries if path.suffix.lower() in SUFFIXES]
    labels = [folder / name for name in (SHEET, _INSTANCES) if (folder / name).is_file()][:1] or label_files(folder)
    if labels == [folder / SHEET]:
        trials, notes = _own(labels[0], None, options)
        if not target or any(trial.target == target for trial in trials):
            return trials, notes
    elif labels and (options or not target or not files):
        if len(labels) == 1:
            return _own(labels[0], target, options)
        if are_parts(labels):
            return _labelled(labels, folder, target, options)
        raise InputError(f"{folder} may hold several sets: {_some(labels, folder)}. Pass one such file to ⟨scenes⟩.")
    if not files:
        inside = f" It holds {_some(entries, folder)}: pass the folder or file that has them." if entries else ""
        raise InputError(f"{folder} has no pictures and no labels of its own.{inside}")
    target = _needed(folder, target)
    pictures = inspect_all(files)
    refuse(folder, [str(picture) for picture in pictures.values() if isinstance(picture, InputError)])
    trials = [_unscored(path, each, target) for path, each in pictures.items() if isinstance(each, PictureFile)]
    notes = [f"These trials are not scored. For labelled ones, pass ⟨scenes⟩ {path}." for path in labels[:1]]
    if others := [path for path in entries if path not in pictures and path not in labels[:1]]:
        notes.append(f"Left out {count(len(others), 'item')} in no known picture format: {_some(others, folder)}")
    return trials, notes


def _some(paths: Sequence[Path], folder: Path) -> str:
    return ", ".join(path.relative_to(folder).as_posix() for path in paths[:3]) + (", …" if len(paths) > 3 else "")


_HEADER = "image", "target", "present", "x", "y", "width", "height", "eccentricity", "display", "set_size"
_SCENES_A_SIZE = 24


def _check_range(option: str, value: int, allowed: range) -> None:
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
    if display != OBJECTS and display not in classic.DISPLAYS:
        raise InputError(f"⟨display⟩ is {display!r}. Use {OBJECTS}, {', '.join(classic.DISPLAYS)}.")
    if (folder / SHEET).exists():
        raise InputError(f"{folder} already holds a set. Choose another folder.")
    usual = [catalog()["set"]["set_size"]] if display == OBJECTS else classic.USUAL_SET_SIZES
    set_sizes = sorted(set(set_sizes or usual))
    for set_size in set_sizes:
        _check_range("⟨set_size⟩", set_size, objects.SET_SIZES if display == OBJECTS else classic.SET_SIZES)
    count = count or _SCENES_A_SIZE * max(len(set_sizes), 2)
    if len(set_sizes) > 1 and count % (cells := 2 * len(set_sizes)):
        raise InputError(
            f"⟨count⟩ must be a multiple of {cells}, such as {count + -count % cells},"
            " so that each set size has as many scenes with the target as without."
        )
    made = f"Made by: fovtui scenes generate --display {display} --count {count} --seed {seed}"
    made += f" --set-size {' '.join(map(str, set_sizes))}"
    planned: Sequence[ObjectsRecipe | ClassicRecipe]
    if display == OBJECTS:
        object_size = catalog()["set"]["object_size"] if object_size is None else object_size
        planned = _objects(count, set_sizes, object_size, seed)
        made = f"{CREDIT} These scenes share that licence.\n{made} --object-size {object_size}"
    elif object_size is None:
        planned = classic.design(display, count, set_sizes, seed)
    else:
        raise InputError(f"⟨object_size⟩ is for drawn objects. The items of {display} have a fixed size.")

    def save(recipe: ObjectsRecipe | ClassicRecipe) -> list[object]:
        trial = recipe.trial()
        recipe.paint().save(folder / trial.image, compress_level=3)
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


def _objects(count: int, set_sizes: Sequence[int], object_size: int, seed: int) -> list[ObjectsRecipe]:
    _check_range("⟨object_size⟩", object_size, objects.OBJECT_SIZES)
    planned = objects.design(count, set_sizes, object_size, seed)
    for recipe in planned:
        objects.layout(recipe)  # a scene too crowded to draw is refused before any file is made
    return planned
