"""The paper's 285 trials, and what `fovtui scenes pull paper` has stored for them."""

import csv
import json
import os
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs

from fovtui.errors import InputError
from fovtui.files import bundled
from fovtui.search.frame import Box
from fovtui.stimuli.trial import Trial, mixed

PULL = "Run `fovtui scenes pull paper`"


def folder() -> Path:
    return Path(os.environ.get("FOVTUI_SCENES_DIR") or platformdirs.user_data_dir("fovtui", False)).resolve() / "paper"


def scanpaths_file() -> Path:
    """The eye-tracker records of these trials, in COCO-Search18's format."""
    return folder() / "scanpaths.json"


def index_file() -> Path:
    """Each trial's checksum and boxes. It is written last: the set is whole exactly when this file exists."""
    return folder() / "pictures.json"


def entry_name(trial: Trial) -> str:
    return f"{trial.target}/{trial.image}"


def picture_file(trial: Trial) -> Path:
    return folder() / "pictures" / trial.target.replace(" ", "_") / trial.image


@cache
def listed_trials() -> tuple[Trial, ...]:
    """The trials by name, without pictures or boxes."""
    with (bundled("scenes") / "paper.csv").open(encoding="utf-8", newline="") as file:
        rows: list[Any] = list(csv.DictReader(file))
    return mixed(
        Trial(row["image"], row["target"], row["present"] == "yes", eccentricity=row["eccentricity"] or None)
        for row in rows
    )


def pulled_trials() -> tuple[Trial, ...]:
    """The trials with their pictures and boxes, or none before a pull has finished."""
    if not index_file().is_file():
        return ()
    trials = []
    try:
        index = json.loads(index_file().read_bytes())
        for trial in listed_trials():
            entry = index[entry_name(trial)]
            boxes = tuple(Box(*box) for box in entry["boxes"])
            trials.append(replace(trial, boxes=boxes, picture=entry["checksum"], source=str(picture_file(trial))))
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{index_file()} is damaged. {PULL} again.") from error
    return tuple(trials)


def state() -> str:
    """How much of the set is on this machine, in words."""
    if index_file().is_file():
        return "Pulled."
    return f"Scanpaths only. {PULL} for the pictures." if scanpaths_file().is_file() else f"{PULL} to get them."
