"""From pictures with labelled objects to search trials, whichever tool made the labels."""

import math
import re
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from fovtui.errors import InputError
from fovtui.files import locate, refuse
from fovtui.hashing import key_of
from fovtui.search.frame import Box
from fovtui.stimuli.images import PictureFile, inspect_all
from fovtui.stimuli.trial import Trial, image_name
from fovtui.text import count

_LEAST_SHARE, _MOST_SHARE = 0.01, 0.10


class Label(NamedTuple):
    target: str
    box: Box | None  # None: a shape that gives no box, such as a point
    crowd: bool = False


@dataclass(eq=False)
class Labelled:
    name: str  # as the label file writes it
    size: tuple[float, float] | None  # that the boxes were drawn at, if the file says
    labels: list[Label] = field(default_factory=list)
    checked: bool = False  # someone is known to have looked at it, even if it has no label


@dataclass(frozen=True)
class LabelFile:
    path: Path
    pictures: Sequence[Labelled]
    upright: bool = False  # its tool is known to show pictures upright
    in_fractions: bool = False
    folder: Path | None = None  # that the pictures' names start from, if it is not the file's own

    def locate(self, name: str) -> Path:
        """Beside the file, or where COCO's own download and the usual labelling tools put pictures."""
        here, above = self.folder or self.path.parent, self.path.absolute().parent.parent
        subset = self.path.stem.removeprefix("instances_")
        folders = (
            here,
            here / "images",
            above / subset,
            above / "images" / subset,
            above / "images",
            above / "JPEGImages",
        )
        # Some tools write the path that the picture had in their own storage, and Label Studio a prefix of its own.
        names = name, image_name(name), re.sub(r"^[0-9a-f]{8}(-|__)", "", image_name(name))
        return next(filter(Path.is_file, (locate(each, *folders) for each in names)), None) or locate(names[1], here)


def enclosing(box: Box, rotation_deg: float) -> Box:
    """The box around one that is rotated about its centre."""
    if not rotation_deg:
        return box
    cos, sin = (abs(round(function(math.radians(rotation_deg)), 12)) for function in (math.cos, math.sin))
    width, height = box.width * cos + box.height * sin, box.width * sin + box.height * cos
    return Box(box.center.x - width / 2, box.center.y - height / 2, width, height)


def _boxes(labels: Sequence[Label]) -> list[Box]:
    return [label.box for label in labels if label.box]


def _unfit(labels: Sequence[Label], size: tuple[float, float]) -> str | None:
    """Why COCO-Search18's kind of rule would leave this target out."""
    if len(labels) > 1 or labels[0].crowd:
        return "with several instances"
    [box], (width, height) = _boxes(labels), size
    share = box.area / (width * height)
    if not _LEAST_SHARE <= share <= _MOST_SHARE:
        return "under 1% of the picture" if share < _LEAST_SHARE else "over 10% of the picture"
    # The middle cell of a five by five grid.
    across = box.x < 0.6 * width and box.x + box.width > 0.4 * width
    down = box.y < 0.6 * height and box.y + box.height > 0.4 * height
    return "at the centre" if across and down else None


def _inspected(source: LabelFile, wanted: Sequence[Labelled]) -> dict[Labelled, PictureFile]:
    paths = {picture: source.locate(picture.name) for picture in dict.fromkeys(wanted)}
    files = inspect_all(paths.values())
    problems = [str(file) for file in files.values() if isinstance(file, InputError)]
    names: dict[Path, str] = {}
    for picture, path in paths.items():
        if (other := names.setdefault(path, picture.name)) != picture.name:
            problems.append(f"{other} and {picture.name} both lead to {path}. Put each in its own folder.")
    refuse(source.path, problems)
    return {picture: file for picture, path in paths.items() if isinstance(file := files[path], PictureFile)}


def _scale(listed: tuple[float, float], real: tuple[int, int]) -> tuple[float, float] | None:
    """From a listed size to a real one of the same shape."""
    across, down = real[0] / listed[0], real[1] / listed[1]
    return (across, down) if abs(across / down - 1) < 0.02 else None


def _listed_upright(picture: Labelled, file: PictureFile, in_fractions: bool = False) -> bool:
    return bool(picture.size and not in_fractions and not _scale(picture.size, file.stored_size))


def _upright_box(box: Box, picture: Labelled, file: PictureFile, stored: bool, in_fractions: bool) -> Box:
    """In the upright picture's pixels. `stored` says that it was drawn on the pixels as they are stored."""
    listed = picture.size or file.size
    scale = _scale(listed, file.size) or _scale(listed, file.stored_size)
    if in_fractions:
        scale = file.stored_size if stored else file.size
    if not scale:
        real, drawn_on = "{}×{}".format(*file.size), "{:g}×{:g}".format(*listed)
        raise InputError(f"{file.path} is {real}, but its boxes were drawn on a picture of {drawn_on}.")
    scaled = Box(box.x * scale[0], box.y * scale[1], box.width * scale[0], box.height * scale[1])
    return file.turn_upright(scaled) if stored and not _listed_upright(picture, file, in_fractions) else scaled


def _evidence(picture: Labelled, file: PictureFile) -> bool | None:
    """Whether a turned picture's boxes were drawn on its stored pixels, if its size or its boxes show that."""
    if _listed_upright(picture, file):
        return False
    upright, stored = (
        all(file.holds(_upright_box(box, picture, file, way, False)) for box in _boxes(picture.labels))
        for way in (False, True)
    )
    return None if upright == stored else stored


def _drawn_on_stored(source: LabelFile, files: Mapping[Labelled, PictureFile], options: Collection[str]) -> bool:
    """Some tools ignore a picture's EXIF turn, and some obey it but list the stored size all the same."""
    turned = {picture: file for picture, file in files.items() if file.orientation > 1}
    if "stored" in options or "upright" in options or source.upright or not turned:
        return "stored" in options
    evidence = {_evidence(picture, file) for picture, file in turned.items()} - {None}
    if len(evidence) == 1:
        return bool(evidence.pop())
    spec = ":".join([str(source.path), *options])
    raise InputError(
        f"{next(iter(turned.values())).path} is turned by its EXIF tag, and {source.path} does not show which way it"
        f" lay when its boxes were drawn. If the tool showed it upright, as Label Studio does, pass ⟨scenes⟩"
        f" {spec}:upright. If it ignored the tag, pass ⟨scenes⟩ {spec}:stored."
    )


def _with_absent(
    present: Sequence[tuple[Labelled, str]], contents: Mapping[Labelled, Collection[str]]
) -> list[tuple[Labelled, str, Labelled | None]]:
    """Each present trial with a picture for an absent one, if one is left. The least used pictures come first."""
    used = {picture for picture, _ in present}
    queue = deque(sorted(contents, key=lambda picture: picture in used))
    holding = Counter(target for targets in contents.values() for target in targets)
    taken: dict[str, set[Labelled]] = defaultdict(set)
    pairs: list[tuple[Labelled, str, Labelled | None]] = []
    for picture, target in present:
        if holding[target] + len(taken[target]) == len(queue):
            pairs.append((picture, target, None))
            continue
        while target in contents[queue[0]] or queue[0] in taken[target]:
            queue.rotate(-1)
        taken[target].add(queue[0])
        pairs.append((picture, target, queue[0]))
        queue.rotate(-1)
    return pairs


def make_trials(source: LabelFile, only: str | None, options: Collection[str]) -> tuple[list[Trial], list[str]]:
    """As many absent as present trials for each target, and notes on what was left out. `all` lifts the rule."""
    contents: dict[Labelled, dict[str, list[Label]]] = {}
    # A picture without a label may never have been looked at.
    labelled = [picture for picture in source.pictures if picture.labels or picture.checked or "empty" in options]
    for picture in sorted(labelled, key=lambda picture: key_of(picture.name)):
        contents[picture] = {}
        for label in picture.labels:
            contents[picture].setdefault(label.target, []).append(label)
    files = _inspected(source, [picture for picture in contents if not picture.size])

    left_out: Counter[str] = Counter()
    present, boxless = [], 0
    for picture, targets in contents.items():
        for target, labels in sorted(targets.items()):
            if only not in (None, target):
                continue
            if not all(label.box and min(label.box.width, label.box.height) > 0 for label in labels):
                boxless += 1
            elif "all" not in options and (reason := _unfit(labels, picture.size or files[picture].size)):
                left_out[reason] += 1
            else:
                present.append((picture, target))
    chosen = []
    for picture, target, absent in _with_absent(present, contents):
        if absent or "all" in options:
            chosen += [(each, target) for each in (picture, absent) if each]
        else:
            left_out["with no absent picture to match"] += 1

    files |= _inspected(source, [picture for picture, _ in chosen if picture not in files])
    boxed = {picture: files[picture] for picture, target in chosen if target in contents[picture]}
    stored = _drawn_on_stored(source, boxed, options)
    trials, problems = [], {}
    for picture, target in chosen:
        file = files[picture]
        try:
            drawn = _boxes(contents[picture].get(target, ()))
            drawn = [_upright_box(box, picture, file, stored, source.in_fractions) for box in drawn]
            if not all(Box(0, 0, *file.size).contains(box.center) for box in drawn):
                raise InputError(f"{file.path}: the box of its {target} lies outside the picture.")
            boxes = tuple(map(file.to_frame, drawn))
            name = image_name(source.locate(picture.name).name)
            trials.append(Trial(name, target, bool(boxes), boxes, file.checksum, str(file.path)))
        except InputError as error:
            problems[picture] = str(error)
    refuse(source.path, list(problems.values()))

    notes = [f"Left out {count(boxless, 'possible target')} whose shape gives no box."] if boxless else []
    if left_out:
        reasons = ", ".join(f"{number:,} {reason}" for reason, number in left_out.most_common())
        spec = ":".join([str(source.path), *options, "all"])
        notes.append(
            f"Left out {count(left_out.total(), 'possible target')}: {reasons}. To keep them, pass ⟨scenes⟩ {spec}"
        )
    if unlabelled := len(source.pictures) - len(labelled):
        notes.append(
            f"Left out {count(unlabelled, 'picture')} without a label. If they hold none of the targets, pass ⟨scenes⟩"
            f" {':'.join([str(source.path), *options, 'empty'])} to use them for absent trials."
        )
    return trials, notes
