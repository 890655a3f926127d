"""COCO-Search18's eye movements, as a study's default reference."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from fovtui.files import read_json_list
from fovtui.formats.sources import Source
from fovtui.stimuli import paper
from fovtui.stimuli.trial import Trial
from fovtui.study.read import searched_names
from fovtui.study.searchers import read_searchers
from fovtui.study.store import Study
from fovtui.study.write import add_records

OFFICIAL = "coco-search18"
# The last are the paper's copies of the official files.
OFFICIAL_NAME = re.compile(r"coco-search18|coco_search18_fixations_(TP|TA)_.*|fixations_(TP|TA)", re.IGNORECASE)


def official_group(study: Study) -> str | None:
    """The name under which the study holds COCO-Search18's official eye movements, if it does."""
    for _, searcher in sorted(read_searchers(study).items()):
        if searcher.kind == "eye-tracker" and not searcher.settings and OFFICIAL_NAME.fullmatch(searcher.name):
            return searcher.name
    return None


def adopt_reference(study: Study) -> int:
    """Add the pulled eye-tracker scanpaths of the paper's trials that the study uses, unless it is read-only.

    Returns how many episodes were added.
    """
    writable = all(os.access(path, os.W_OK) for path in (study.path, study.path.parent))
    return _add(study, wanted) if writable and (wanted := _lacking(study)) else 0


@contextmanager
def with_reference(study: Study, trials: Iterable[Trial]) -> Iterator[Study]:
    """The study with the scanpaths of those trials, and of `trials`. The file stays as it is."""
    if wanted := _lacking(study, trials):
        with study.scratch_copy() as scratch:
            _add(scratch, wanted)
            yield scratch
    else:
        yield study


def _lacking(study: Study, trials: Iterable[Trial] = ()) -> set[tuple[str, str]]:
    """The file names and targets of those trials; none if one eye-tracker group of the study covers them all."""
    if not paper.scanpaths_file().is_file():
        return set()
    searched, searchers = searched_names(study), read_searchers(study)
    tracked = {row for row in searched if searchers[row].kind == "eye-tracker"}
    used = {(trial.image, trial.target) for trial in trials}.union(
        *(searched[row] for row in searched.keys() - tracked)
    )
    wanted = used & {(trial.image, trial.target) for trial in paper.listed_trials()}
    return set() if any(wanted <= searched[row] for row in tracked) else wanted


def _add(study: Study, wanted: set[tuple[str, str]]) -> int:
    # The reader is slow to import, and most reports do not need it.
    from fovtui.formats.coco_search18.scanpaths import read_scanpaths

    path = paper.scanpaths_file()
    records = read_scanpaths(Source(path, official_group(study) or OFFICIAL), read_json_list(path))
    return add_records(study, (record for record in records if (record.trial.image, record.trial.target) in wanted))
