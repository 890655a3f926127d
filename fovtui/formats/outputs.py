"""What a writer is asked for, and the files that it writes: whole, and never over a study."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TextIO

from fovtui.errors import InputError
from fovtui.files import replacing
from fovtui.search.episode import FoundFixation
from fovtui.stimuli.trial import Trial
from fovtui.study.records import EVERYTHING, Selection
from fovtui.study.store import is_database
from fovtui.text import printable

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Export:
    path: Path | None = None  # None for standard output, or for a picture's default name
    selection: Selection = EVERYTHING
    table: str | None = None
    found_fixation: FoundFixation = "moved"
    everything: bool = False  # for tables: also the episodes that the report does not measure
    scenes: Sequence[Trial] = ()  # for pictures: where to look for them


class Written(NamedTuple):
    path: Path | None
    episodes: int


def check_output(path: Path | str, study: Path | None = None) -> None:
    """Refuse to write over any study file or its companions, or at the place of `study`, whatever is there."""
    final = Path(path).resolve()
    base = final.parent / re.sub("-(wal|shm|journal)$", "", final.name, flags=re.IGNORECASE)
    if is_database(final) or is_database(base) or (study and base == study.resolve()):
        raise InputError(f"{path} is a study file, or part of one, and is never overwritten. Choose another name.")


def check_tables(paths: Iterable[Path], first_columns: Iterable[str]) -> None:
    """Refuse to replace files that the user never named, such as a scene set's trials.csv, unless they are our own."""
    ours = tuple(f"{name},".encode() for name in first_columns)
    for path in paths:
        check_output(path)
        if path.is_file():
            with path.open("rb") as old:
                if not old.read(200).startswith(ours):
                    raise InputError(f"{path} is not an earlier export, and would be lost. Choose another folder.")


@contextmanager
def output(path: Path | str) -> Iterator[Path]:
    """A draft to write, with the same suffix. It takes the place of `path` once whole, and never that of a study."""
    check_output(path)
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    with replacing(Path(path)) as draft:
        yield draft


@contextmanager
def text_output(path: Path | str | None) -> Iterator[TextIO]:
    """A UTF-8 file written whole, or standard output."""
    if path is None:
        sys.stdout.flush()
        with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as file:
            yield file
    else:
        with output(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            yield file


def _as_text(cell: object) -> object:
    """
    >>> _as_text("=1+1"), _as_text(" @x"), _as_text("cup"), _as_text(-1.5)
    ("'=1+1", "' @x", 'cup', -1.5)
    """
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def write_csv(frame: "pd.DataFrame", file: Path | str | TextIO) -> None:
    """Write a table in which no text can be taken for a formula. Numbers stay numbers, and nulls are empty."""
    if isinstance(file, Path | str):
        with text_output(file) as opened:
            return write_csv(frame, opened)
    safe = frame.copy(deep=False)
    for column in frame.select_dtypes(exclude=["number", "bool", "boolean"]):
        cells = frame[column].to_numpy(dtype=object)
        distinct = set(cells) if frame[column].dtype != object else {cell for cell in cells if isinstance(cell, str)}
        changed = {cell: text for cell in distinct if isinstance(cell, str) and (text := _as_text(cell)) != cell}
        if changed:
            safe[column] = [changed.get(cell, cell) if isinstance(cell, str) else cell for cell in cells]
    safe.rename(columns=_as_text).to_csv(file, index=False, lineterminator="\n")
    return None
