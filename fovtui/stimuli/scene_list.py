"""A set of trials in a CSV file, as people type it or save it from a spreadsheet."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fovtui.errors import InputError
from fovtui.files import locate, refuse
from fovtui.search.frame import Box
from fovtui.stimuli.images import PictureFile, inspect_all
from fovtui.stimuli.tables import OVERFLOW, YES_OR_NO, Row, Table, factor_name, is_blank, plain, read_table
from fovtui.stimuli.trial import Trial, image_name, target_name
from fovtui.text import count

_SIDES, _CORNERS = ("x", "y", "width", "height"), ("xmin", "ymin", "xmax", "ymax")
_SPELLINGS = {
    "image": ("image", "picture", "file", "filename", "path", "image name", "image file", "image path"),
    "target": ("target", "target name", "class", "label", "category"),
    "present": (
        "present",
        "target present",
        "is present",
        "is target present",
        "presence",
        "target presence",
        "has target",
    ),
    "absent": ("absent", "target absent", "is absent"),
    "x": ("x", "bbox x", "box x"),
    "y": ("y", "bbox y", "box y"),
    "width": ("width", "w", "bbox width", "bbox w", "box width"),
    "height": ("height", "h", "bbox height", "bbox h", "box height"),
    "xmin": ("xmin", "x1", "left"),
    "ymin": ("ymin", "y1", "top"),
    "xmax": ("xmax", "x2", "right"),
    "ymax": ("ymax", "y2", "bottom"),
    "eccentricity": ("eccentricity",),
}
_SAYS_PRESENCE = {
    "present": True,
    "tp": True,
    "targetpresent": True,
    "absent": False,
    "ta": False,
    "targetabsent": False,
}
_PRESENT = YES_OR_NO | _SAYS_PRESENCE | {"unknown": None}


def _settled(table: Table) -> Table:
    """The table without the columns that mean something else in it, which become further columns."""
    columns, rows = dict(table.columns), list(table.rows())
    spare = ["absent"] if "present" in columns else []
    if "x" in columns and "width" in columns:
        spare += _CORNERS
    elif "xmax" not in columns:
        columns |= {side: columns.pop(corner) for side, corner in (("x", "xmin"), ("y", "ymin")) if corner in columns}
    else:
        spare += "x", "y"
    places = {row.cells.get("eccentricity", "").lower() for row in rows} - {"near", "far"}
    if not all(map(is_blank, places)):
        spare.append("eccentricity")
    if "present" not in columns and "absent" not in columns:
        for header, at in table.others.items():
            if all(plain(row.others[header]) in _SAYS_PRESENCE for row in rows):
                columns.setdefault("present", at)
    return replace(table, columns={name: at for name, at in columns.items() if name not in spare})


def _box(table: Table, cells: dict[str, str]) -> Box | None:
    names = _CORNERS if "xmax" in cells else _SIDES
    missing = [name for name in names if is_blank(cells.get(name, ""))]
    if len(missing) == len(names):
        return None
    if missing:
        raise InputError(f"the box lacks its {' and '.join(missing)}.")
    x, y, across, down = (table.number(name, cells[name]) for name in names)
    box = Box(x, y, across - x, down - y) if names == _CORNERS else Box(x, y, across, down)
    return box if any(box) else None


def _in_frame(table: Table, cells: dict[str, str], box: Box, picture: PictureFile) -> Box:
    width, height = picture.size
    if box.width <= 0 or box.height <= 0:
        raise InputError("the box's width and height must be above 0.")
    if max(box) <= 1 < min(width, height):
        raise InputError("the box seems to be in fractions. Give it in the picture's own pixels.")
    # Beside corners, a width and a height are the picture's or the box's own.
    if "xmax" in cells and not any(is_blank(cells.get(side, "")) for side in _SIDES[2:]):
        across, down = (table.number(side, cells[side]) for side in _SIDES[2:])
        if (across, down) != picture.size and max(abs(across - box.width), abs(down - box.height)) > 1:
            raise InputError(f"the picture is {width}×{height} when upright, not {across:g}×{down:g}.")
    if not picture.holds(box):
        raise InputError(
            f"the box reaches outside the picture, which is {width}×{height} when upright."
            " Give its top left corner, then its width and height."
        )
    return picture.to_frame(box)


def _present(cells: dict[str, str], box: Box | None) -> bool | None:
    column = next((name for name in ("present", "absent") if name in cells), None)
    if not column:
        return True if box else None
    word = re.sub(r"[\s_]|(?<=t)-", "", cells[column].lower())
    if word not in _PRESENT:
        raise InputError(f"{column} is {cells[column]!r}. Write yes, no or unknown.")
    present = _PRESENT[word]
    if column == "absent" and present is not None and word not in _SAYS_PRESENCE:
        present = not present
    if present and not box:
        raise InputError("the target is present, so it needs x, y, width and height.")
    if box and not present:
        raise InputError(f"there is a box, but {column} is {cells[column]}. Change one of them.")
    return present


def _trial(table: Table, row: Row, picture: PictureFile | InputError) -> Trial:
    """The trial of one row. The faults of its picture and of its cells are reported together."""
    cells = row.cells
    faults = [str(picture) if cells["image"] else "the image is empty."] if isinstance(picture, InputError) else []
    if row.overflow:
        faults.append(OVERFLOW)
    try:
        target, box = target_name(cells["target"]), _box(table, cells)
        present = _present(cells, box)
        boxes = (_in_frame(table, cells, box, picture),) if box and isinstance(picture, PictureFile) else ()
    except InputError as error:
        faults.append(str(error))
    if faults or isinstance(picture, InputError):
        raise InputError(" Also, ".join(faults))
    place: Any = cells.get("eccentricity", "").lower()
    label = None if is_blank(place) else place
    return Trial(image_name(cells["image"]), target, present, boxes, picture.checksum, str(picture.path), label)


def _factors(table: Table, rows: Mapping[str, Sequence[Row]]) -> tuple[dict[str, dict[str, str | float]], list[str]]:
    """Each trial's factors, by its key, and notes that name every further column."""
    factors: dict[str, dict[str, str | float]] = {key: {} for key in rows}
    names, notes = [], [f"Column {number} is not used, since it has no header." for number in table.unnamed()]
    for header in table.others:
        cells = {key: {row.others[header] for row in own} - {""} for key, own in rows.items()}
        name = factor_name(header, "scene")
        if any(len(values) > 1 for values in cells.values()):
            notes.append(f"The column {header} is not used, since it differs between the rows of one trial.")
        elif not name or name in names:
            notes.append(f"The column {header} is not used. Give it a name of its own to make it a factor.")
        elif levels := table.levels({key: values.pop() for key, values in cells.items() if values}):
            names.append(name)
            for key, level in levels.items():
                factors[key][name] = level
    if names:
        notes.append(f"Factors for `fovtui report ⟨by⟩`: {', '.join(names)}.")
    return factors, notes


def read_sheet(path: Path) -> tuple[list[Trial], list[str]]:
    """One trial for each picture and target, with the boxes of all its rows, and notes for the user."""
    table = _settled(read_table(path, _SPELLINGS, ("image", "target")))
    files = [(row, locate(row.cells["image"], path.parent)) for row in table.rows()]
    pictures = inspect_all(file for _, file in files)
    trials: dict[str, Trial] = {}
    rows: dict[str, list[Row]] = defaultdict(list)
    boxes: dict[str, dict[Box, None]] = defaultdict(dict)
    problems = []
    for row, file in files:
        try:
            trial = _trial(table, row, pictures[file])
            rows[trial.key].append(row)
            if trials.setdefault(trial.key, trial).present != trial.present:
                first = rows[trial.key][0].line
                raise InputError(f"present contradicts row {first}, which has the same picture and target.")
            boxes[trial.key] |= dict.fromkeys(trial.boxes)
        except InputError as error:
            problems.append(f"row {row.line}: {error}")
    refuse(path, problems)
    factors, notes = _factors(table, rows)
    unscored = sum(trial.present is None for trial in trials.values())
    if unscored and not {"present", "absent"} & table.columns.keys():
        notes.append(
            f"{count(unscored, 'trial')} without a box will not be scored. Add a column present, with yes or no."
        )
    return [replace(trial, boxes=tuple(boxes[key]), factors=factors[key]) for key, trial in trials.items()], notes


SHEET = "trials.csv"  # the file that makes a folder of pictures a labelled set
