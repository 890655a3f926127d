"""A study's trials, and when two of them are the same trial.

Imported scanpaths come without pictures, and some without boxes: they meet other trials by file name and target. A
picture is keyed by the checksum that its file had when the study first met it, so keys never change. A digest of its
pixels recognises it after a tool has written a tag into the file.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from fovtui.errors import InputError
from fovtui.search.frame import Box
from fovtui.stimuli.drawn.recipe import is_recipe
from fovtui.stimuli.images import checksum, pixels_digest
from fovtui.stimuli.paper import listed_trials
from fovtui.stimuli.trial import Trial
from fovtui.study.store import Study


def trials_where(study: Study, where: str, values: Sequence[object] = ()) -> dict[int, Trial]:
    return {row[0]: _trial(row) for row in study.query(f"SELECT * FROM trials WHERE {where}", values)}


def _trial(row: Sequence[Any]) -> Trial:
    _, _, image, target, present, boxes, picture, source, eccentricity, factors, pixels = row
    present, boxes = None if present is None else bool(present), tuple(map(Box._make, json.loads(boxes)))
    return Trial(image, target, present, boxes, picture, source, eccentricity, json.loads(factors), pixels)


def read_trials(study: Study) -> dict[int, Trial]:
    """By row id, as they are stored."""
    return trials_where(study, "1")


def trials_of_image(study: Study, image: str) -> dict[int, Trial]:
    return trials_where(study, "image = ?", [image])


def scored_trials(study: Study) -> dict[int, Trial]:
    """By row id, as every screen, report and export scores them: with any boxes that they borrow."""
    return completed_trials(read_trials(study))


class TrialsByName:
    """Trials by file name and target. Where several could lend, the one listed first does."""

    def __init__(self, trials: Iterable[Trial]) -> None:
        # By picture too, since thousands of pictures may share a file name. The number is the place in the list.
        self._by_name: dict[tuple[str, str], dict[str | None, list[tuple[int, Trial]]]] = defaultdict(dict)
        for number, trial in enumerate(trials):
            self._by_name[trial.image, trial.target].setdefault(trial.picture, []).append((number, trial))

    def matching(self, trial: Trial) -> list[Trial]:
        """Those with this trial's file name and target, unless they are known to show another picture."""
        by_picture = self._by_name.get((trial.image, trial.target), {})
        pictures = by_picture if trial.picture is None else (None, trial.picture)
        return [other for _, other in sorted(each for picture in pictures for each in by_picture.get(picture, ()))]

    def complete(self, trial: Trial) -> Trial:
        """The trial, with the boxes and the eccentricity label that it lacks taken from a matching one."""
        lenders = self.matching(trial)
        # If two pictures share this name, neither one's boxes are used.
        if len({other.picture for other in lenders} - {None}) > 1:
            lenders = [other for other in lenders if other.picture is None]
        boxes = trial.boxes or (next((other.boxes for other in lenders if other.boxes), ()) if trial.present else ())
        label = trial.eccentricity or next((other.eccentricity for other in lenders if other.eccentricity), None)
        if (boxes, label) == (trial.boxes, trial.eccentricity):
            return trial
        return replace(trial, boxes=boxes, eccentricity=label)


def completed_trials(stored: Mapping[int, Trial], scenes: Sequence[Trial] = ()) -> dict[int, Trial]:
    """All of a study's trials as they are scored, by row id, in order of file name, target and key.

    They borrow from `scenes`, then from each other, then from the paper's list, whenever each was stored.
    """
    rows = sorted(stored, key=lambda row: (stored[row].image, stored[row].target, stored[row].key))
    lenders = TrialsByName([*scenes, *(stored[row] for row in rows), *listed_trials()])
    return {row: lenders.complete(stored[row]) for row in rows}


def _is_file(trial: Trial) -> bool:
    return bool(trial.picture and not is_recipe(trial.source or ""))


def _digest(trial: Trial) -> str | None:
    """None if the file is no longer the one that the trial was made from."""
    path = Path(trial.source or "")
    with suppress(OSError, InputError):
        if path.is_file() and checksum(path) == trial.picture:
            return pixels_digest(path)
    return None


def as_stored(study: Study, trials: Iterable[Trial], *, to_store: bool = True) -> tuple[Trial, ...]:
    """A set's trials, under the keys by which the study knows their pictures.

    With `to_store`, each also gets its digest. Without, only a picture that may have been tagged is decoded.
    """
    return tuple({trial.key: trial for trial in each_as_stored(study, [*trials], to_store=to_store)}.values())


def each_as_stored(study: Study, trials: list[Trial], *, to_store: bool) -> list[Trial]:
    """The same, with one for each that was given, even where two turn out to be the same trial."""
    if not any(map(_is_file, trials)):
        return trials
    stored = [trial for trial in read_trials(study).values() if trial.picture]
    held = {(trial.image, trial.picture) for trial in stored}
    names = {trial.image for trial in stored}
    files = [trial for trial in trials if _is_file(trial)]
    changed = [trial for trial in files if trial.image in names and (trial.image, trial.picture) not in held]
    changed_names = {trial.image for trial in changed}
    # Format 1 kept no digests. Its pictures get them from their files, where those are unchanged.
    earlier = [trial for trial in stored if trial.image in changed_names and _is_file(trial)]

    digests = {trial.picture: trial.pixels for trial in (*stored, *files) if trial.pixels}
    needed = {t.picture: t for t in (*earlier, *(files if to_store else changed)) if t.picture not in digests}
    with ThreadPoolExecutor(2) as pool:
        digests |= {
            key: digest for key, digest in zip(needed, pool.map(_digest, needed.values()), strict=True) if digest
        }
    first = {(t.image, digests[t.picture]): t.picture for t in reversed(stored) if t.picture in digests}

    def matched(trial: Trial) -> Trial:
        if not (digest := digests.get(trial.picture)):
            return trial
        picture = trial.picture if (trial.image, trial.picture) in held else first.get((trial.image, digest))
        return replace(trial, picture=picture or trial.picture, pixels=digest)

    return [*map(matched, trials)]
