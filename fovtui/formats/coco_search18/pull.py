"""Pulling the paper's trials out of COCO-Search18's official files."""

import json
import re
import shutil
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from fovtui.errors import FovtuiError, InputError
from fovtui.files import read_json, replacing, user_path
from fovtui.formats.coco_search18 import archives
from fovtui.formats.coco_search18.archives import Member
from fovtui.formats.coco_search18.scanpaths import read_scanpaths
from fovtui.formats.sources import Source
from fovtui.jobs import Progress
from fovtui.search.frame import HEIGHT, WIDTH, Box
from fovtui.stimuli import paper
from fovtui.stimuli.images import PictureFile, inspect, inspect_all
from fovtui.stimuli.trial import Trial
from fovtui.text import count

TERMS = """\
These pictures and eye movements are COCO-Search18's (Stony Brook University). They are for research use, and not for
redistribution. The photographs come from COCO, and each keeps its owner's licence. If you use them, cite:

  Yang, Huang, Chen, Wei, Ahn, Zelinsky, Samaras and Hoai (2020). Predicting Goal-directed Human Attention
  Using Inverse Reinforcement Learning. CVPR, 193-202.

The 285 trials were chosen by Kerkouri, Tliba, Chetouani, Bagci and Bruno, "Matched Outcomes, Divergent Gaze"
(arXiv 2608.16514). Its data, with these trials and its models' scanpaths, is the Hugging Face dataset Amine-CV/MODG:
`fovtui scenes pull paper --from FOLDER` and `fovtui import FOLDER` both take a copy of it.
"""


def pull_paper(source: str | None, downloading: Progress, copying: Progress | None) -> list[str]:
    """Fetch what is still missing from a folder, a mirror or the official server, and return notes for the user.

    Without `copying`, which is told of each picture, only the scanpaths are fetched.
    """
    source = source or archives.SERVER
    server = source.rstrip("/") + "/" if re.match("https?://", source) else None
    folder, downloads = user_path(source), paper.folder() / "downloads"
    if not server and not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Pass the one that holds the official files, or the paper's data.")
    paper.folder().mkdir(parents=True, exist_ok=True)
    if not (boxes := _stored_boxes()):
        if server:
            files = [archives.download(server, file, downloads, downloading) for file in archives.SCANPATHS.values()]
            _store_scanpaths(chain.from_iterable(map(archives.file_members, files)), source)
        else:
            _store_scanpaths(archives.folder_members(folder, "fixations"), source)
        boxes = _stored_boxes()
    if copying:
        have = _stored_pictures()
        for present, official in archives.PICTURES.items():
            if wanted := [trial for trial in paper.listed_trials() if trial.present == present and trial not in have]:
                paper.index_file().unlink(missing_ok=True)
                remote = server and archives.remote_members(server, official, downloads, downloading)
                for trial, picture in _store_pictures(remote or archives.folder_members(folder, "images"), wanted):
                    have[trial] = picture
                    copying("Pictures", len(have), len(paper.listed_trials()))
        _require(have, "pictures", source, archives.PICTURES)
        index = {paper.entry_name(t): {"checksum": p.checksum, "boxes": boxes[t]} for t, p in have.items()}
        _write(paper.index_file(), index)
    shutil.rmtree(downloads, ignore_errors=True)
    return [] if server else _unofficial(folder)


def _write(path: Path, value: object) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(value), encoding="utf-8")


def _require(have: Iterable[Trial], what: str, source: str, files: dict[bool, archives.Official]) -> None:
    got = set(have)
    if lacking := [trial for trial in paper.listed_trials() if trial not in got]:
        needed = " and ".join(sorted({files[bool(trial.present)].name for trial in lacking}))
        raise FovtuiError(
            f"{source} lacks the {what} of {count(len(lacking), 'trial')}, such as {paper.entry_name(lacking[0])}."
            f" They are in {needed}. Run the command again with that at hand."
        )


def _unofficial(folder: Path) -> list[str]:
    return [
        f"{path} does not have the official file's checksum, though the set that it gave is complete."
        for official in archives.SCANPATHS.values()
        for path in folder.rglob(official.name)
        if archives.md5(path) != official.md5
    ]


def _of_the_paper(path: Path, values: Any) -> Iterator[tuple[Trial, str, tuple[Box, ...], Any]]:
    """The listed trial, the subject and the boxes of each record that belongs to the set, and the record itself."""
    listed = {(trial.image, trial.target, trial.present): trial for trial in paper.listed_trials()}
    for record, value in zip(read_scanpaths(Source(path, "people", (WIDTH, HEIGHT)), values), values, strict=True):
        trial = listed.get((record.trial.image, record.trial.target, record.trial.present))
        if trial and trial.present == bool(record.trial.boxes):
            yield trial, record.rater, record.trial.boxes, value


def _stored_boxes() -> dict[Trial, tuple[Box, ...]]:
    """Each trial's boxes, or nothing if the scanpaths have yet to be fetched or are damaged."""
    path = paper.scanpaths_file()
    try:
        boxes = {trial: boxes for trial, _, boxes, _ in _of_the_paper(path, read_json(path))}
    except (InputError, TypeError):
        return {}
    return boxes if len(boxes) == len(paper.listed_trials()) else {}


def _store_scanpaths(members: Iterable[Member], source: str) -> None:
    # The two official splits hold the same records, and one of each is kept.
    records: dict[tuple[Trial, str], Any] = {}
    names = {trial.image for trial in paper.listed_trials()}
    for member in members:
        if re.fullmatch(r"(coco_search18_)?fixations_T[PA].*\.json", member.path.name, re.IGNORECASE):
            try:
                values = [value for value in json.loads(member.read()) if value["name"] in names]
            except (ValueError, TypeError, KeyError, RecursionError) as error:
                raise InputError(f"{member.path} is not COCO-Search18 JSON ({error}). Download it again.") from error
            for trial, subject, _, value in _of_the_paper(Path(member.path), values):
                records.setdefault((trial, subject), value)
    _require((trial for trial, _ in records), "scanpaths", source, archives.SCANPATHS)
    _write(paper.scanpaths_file(), list(records.values()))


def _stored_pictures() -> dict[Trial, PictureFile]:
    """The pictures that an earlier pull left, unless they have been damaged or changed since."""
    try:
        checksums = {paper.entry_name(trial): trial.picture for trial in paper.pulled_trials()}
    except InputError:
        checksums = {}
    pictures = inspect_all(map(paper.picture_file, paper.listed_trials()))
    return {
        trial: picture
        for trial in paper.listed_trials()
        if isinstance(picture := pictures[paper.picture_file(trial)], PictureFile)
        and checksums.get(paper.entry_name(trial), picture.checksum) == picture.checksum
    }


def _store_pictures(members: Iterable[Member], trials: Iterable[Trial]) -> Iterator[tuple[Trial, PictureFile]]:
    wanted = {paper.entry_name(trial): trial for trial in trials}
    for trial in wanted.values():
        paper.picture_file(trial).unlink(missing_ok=True)
    for member in members:
        if found := wanted.pop(f"{member.path.parent.name.replace('_', ' ').lower()}/{member.path.name}", None):
            path = paper.picture_file(found)
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as draft:
                draft.write_bytes(member.read())
                try:
                    picture = inspect(draft)
                except InputError as error:
                    raise InputError(str(error).replace(str(draft), str(member.path))) from error
            yield found, picture
        if not wanted:
            return
