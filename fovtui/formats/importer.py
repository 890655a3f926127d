"""Bringing scanpaths from elsewhere into a study."""

import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from fovtui.errors import InputError
from fovtui.files import require_file
from fovtui.formats import paper_results
from fovtui.formats.coco_search18.reference import OFFICIAL, OFFICIAL_NAME, adopt_reference, official_group
from fovtui.formats.registry import READABLE, Format, load
from fovtui.formats.sources import Labels, Source
from fovtui.jobs import Progress, check_cancel
from fovtui.options import ImportOptions
from fovtui.stimuli.sets import load_set
from fovtui.stimuli.trial import Trial, image_name
from fovtui.study.contents import Incoming, Packed
from fovtui.study.merge import Imported, Stage, merge
from fovtui.study.records import Answer, Record
from fovtui.study.resume import shard_gaps
from fovtui.study.store import Study, is_database
from fovtui.study.trials import as_stored, scored_trials
from fovtui.text import count


def import_files(
    study: Study,
    paths: Iterable[Path | str],
    options: ImportOptions | None = None,
    progress: Progress | None = None,
    cancel: threading.Event | None = None,
) -> Imported:
    """Import all of the files and folders, or nothing. What the study already has is not added again."""
    options = options or ImportOptions()
    labelled = load_set(options.scenes) if options.scenes else None
    name, notes = options.as_ and options.as_.strip(), list(labelled.notes if labelled else ())
    # Sorted, so that nothing depends on the order in which they were named.
    files = sorted(file for path in map(Path, paths) for file in _expand(path, study.path, notes))
    scenes = as_stored(study, labelled.trials if labelled else ())
    group, labels = _official_name(study, files), Labels(scenes)
    given = {option: option in options.given for option in ("frame", "stretch", "column")}
    with Study(study.path) as own:  # a connection to itself, so that others of this process need not wait
        stage = Stage(own, name, options.prefix and options.prefix.strip())
        for done, path in enumerate(files):
            if progress and len(files) > 2:
                progress("Importing files", done, len(files))
            searcher = name or (group if OFFICIAL_NAME.fullmatch(path.stem) else image_name(path.stem))
            source = Source(path, searcher, options.size, options.stretch, options.headers, labels, notes, cancel)
            form = _format_of(source)
            given |= dict.fromkeys(form.options, False)
            items = load(form.reader)(source)
            stage.add(path, _labelled(items, labels) if scenes else items, cancel)
        with own.transaction():
            result = merge(stage, scenes, options.skip_conflicts)
            adopt_reference(own)
            check_cancel(cancel)
    notes += [
        f"⟨{option}⟩ does not apply to these files, and was not used." for option, unused in given.items() if unused
    ]
    if scenes and (missing := list(labels.missing.values())):
        first = f"{missing[0].image}:{missing[0].target}"
        notes.append(
            f"⟨scenes⟩ lacks {count(len(missing), 'trial')} (first: {first}), which came in as the file has them."
        )
    result.notes = [*notes, *result.notes, *_unscored(study), *map(" ".join, shard_gaps(study))]
    return result


def _expand(path: Path, study: Path, notes: list[str]) -> list[Path]:
    """The files meant. A folder stands for the paper's released files below it, or else for the study files in it."""
    if not path.is_dir():
        require_file(path)
        if path.samefile(study):
            raise InputError(f"{path} is the study being imported into. Pass another ⟨study⟩ FILE.")
        return [] if _is_companion(path) else [path]  # a shell pattern such as shard* also catches those
    below = [
        file
        for file in sorted(path.rglob("*"))
        if not any(part.startswith(".") for part in file.relative_to(path).parts)
        and file.is_file()
        and not (_is_companion(file) or file.samefile(study))
    ]
    wanted = [file for file in below if file.name in paper_results.FILES]
    wanted = wanted or [file for file in below if file.parent == path and is_database(file)]
    if not wanted:
        raise InputError(f"{path} holds none of the paper's result files and no study file. Name the files.")
    # Those that may hold scanpaths come first.
    if others := sorted(set(below) - set(wanted), key=lambda file: (file.suffix != ".jsonl", file)):
        shown = ", ".join(file.relative_to(path).as_posix() for file in others[:3]) + (", …" if others[3:] else "")
        notes.append(f"Left out {count(len(others), 'other file')} in {path}: {shown}")
    return wanted


def _is_companion(path: Path) -> bool:
    """Whether this is a file that SQLite keeps beside a study, and reads with it."""
    return path.name.endswith(("-wal", "-shm")) and is_database(path.with_name(path.name[:-4]))


def _official_name(study: Study, files: Sequence[Path]) -> str:
    """COCO-Search18's present and absent files are one group, whether they come together or one after the other."""
    stems = [path.stem for path in files if OFFICIAL_NAME.fullmatch(path.stem)]
    alone = len(stems) == 1 and re.match("coco", stems[0], re.IGNORECASE)
    return official_group(study) or (stems[0] if alone else OFFICIAL)


def _format_of(source: Source) -> Format:
    for each in READABLE:
        if each.recognises and each.recognises(source):
            return each
    if source.has("annotations"):
        raise InputError(f"{source.path} is a set of scenes, not scanpaths. Pass it to ⟨scenes⟩.")
    if source.path.suffix.lower() in (".xlsx", ".ods", ".numbers"):
        raise InputError(f"{source.path} is a workbook. Save its sheet as CSV, and pass that.")
    state = "not a kind of file that can be imported" if source.opening else "empty"
    raise InputError(f"{source.path} is {state}. Import reads {'; '.join(each.summary for each in READABLE)}.")


def _labelled(items: Iterable[Incoming], labels: Labels) -> Iterator[Incoming]:
    for item in items:
        match item:
            case Packed():
                trial = labels.of(item.trial)
                corrected = (trial.present, sorted(trial.boxes)) != (item.trial.present, sorted(item.trial.boxes))
                yield (item.unfinished if corrected and item.searcher.follows_labels else item)._replace(trial=trial)
            case Record() | Answer():
                yield replace(item, trial=labels.of(item.trial))
            case Trial():
                yield labels.of(item)
            case _:
                yield item


def _unscored(study: Study) -> Iterator[str]:
    imported = [trial for trial in scored_trials(study).values() if not trial.picture]
    if bare := sum(1 for trial in imported if trial.present and not trial.boxes):
        yield (
            f"There is no box for {count(bare, 'trial')}, so hits cannot be scored there yet. Report with"
            " ⟨scenes⟩ SET. For the paper's, run `fovtui scenes pull paper --no-pictures`, or import COCO-Search18's"
            " target-present file."
        )
