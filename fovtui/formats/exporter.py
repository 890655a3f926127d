"""Writing a study's episodes in one of the formats."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from fovtui.errors import InputError
from fovtui.formats.outputs import Export, Written
from fovtui.formats.registry import WRITABLE, load
from fovtui.study.filters import count_episodes, select
from fovtui.study.records import EVERYTHING, Selection
from fovtui.study.store import Study

if TYPE_CHECKING:
    import pandas as pd


def format_for(path: Path | None) -> str:
    """The format that an output's name asks for."""
    if not path or path.is_dir() or not path.suffix:
        return "csv"
    by_suffix = {each.suffix: name for name, each in WRITABLE.items() if each.suffix}
    if path.suffix.lower() not in by_suffix:
        raise InputError(
            f"Say which format {path} is to have, by its ending ({', '.join(by_suffix)}) or with ⟨format⟩."
        )
    return by_suffix[path.suffix.lower()]


def write(study: Study, format_name: str, export: Export) -> tuple[Written, int]:
    """Returns what was written, and how many of the selected episodes were left out."""
    selected = count_episodes(study, export.selection)
    if not selected and export.selection != EVERYTHING:
        raise InputError("No episode passes all of these filters. Leave one out.")
    written: Written = load(WRITABLE[format_name].writer)(study, export)
    if export.selection == EVERYTHING:
        selected = count_episodes(study, Selection(hidden=True))
    return written, max(selected - written.episodes, 0)


def tables(
    study: Study, searchers: Sequence[str] = (), conditions: Sequence[str] = (), everything: bool = False
) -> "dict[str, pd.DataFrame]":
    """The tidy tables, as `fovtui export --format csv` writes them."""
    from fovtui.formats.csv import build_tables, covered

    return build_tables(study, covered(select(study, searchers, conditions), everything))
