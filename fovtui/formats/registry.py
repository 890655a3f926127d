"""Every file format that `import` reads or `export` writes. A new one is a module, and an entry in FORMATS."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fovtui.formats.sources import Source


@dataclass(frozen=True)
class Format:
    """`reader` and `writer` name a function below `fovtui.formats`, whose module is imported only when it is used."""

    name: str  # as `export --format` takes it
    summary: str
    recognises: Callable[["Source"], bool] | None = None
    reader: str | None = None  # (Source) -> Iterator[Incoming]
    writer: str | None = None  # (Study, Export) -> Written
    suffix: str | None = None  # an output with this ending is written in this format
    options: tuple[str, ...] = ()  # those of `import` that its reader heeds, and others do not


# A file is read as the first format that recognises it.
FORMATS = (
    Format("csv", "tidy tables for pandas, R or a spreadsheet", writer="csv:write", suffix=".csv"),
    Format("study", "another study's file", recognises=lambda source: source.is_database, reader="sources:read_study"),
    Format(
        "jsonl",
        "fovtui's JSON Lines, with everything in a study",
        recognises=lambda source: (
            source.has("fovtui", "type") or (source.path.suffix == ".jsonl" and not source.opening)
        ),
        reader="jsonl:read",
        writer="jsonl:write",
        suffix=".jsonl",
    ),
    Format(
        "released",
        "the paper's result folders",
        recognises=lambda source: source.has("target_category") or (source.opening == "{" and source.has("image_id")),
        reader="paper_results:read",
    ),
    Format(
        "coco-search18",
        "COCO-Search18 JSON, which the field's evaluation scripts read",
        recognises=lambda source: source.opening == "[",
        reader="coco_search18.scanpaths:read",
        writer="coco_search18.scanpaths:write",
        suffix=".json",
        options=("frame", "stretch"),
    ),
    Format(
        "table",
        "an eye tracker's table of fixations",
        recognises=lambda source: (
            bool(source.opening) and source.path.suffix.lower() in (".csv", ".tsv", ".txt", ".tab", ".dat", ".xls")
        ),
        reader="fixation_table:read",
        options=("frame", "stretch", "column"),
    ),
    Format("gif", "an animation of one episode", writer="animation:write_gif", suffix=".gif"),
    Format("png", "the scanpaths of one trial", writer="animation:write_png", suffix=".png"),
)
READABLE = [each for each in FORMATS if each.reader]
WRITABLE = {each.name: each for each in FORMATS if each.writer}


def load(function: str | None) -> Any:
    """A format's reader or writer."""
    return resolve_name(f"fovtui.formats.{function}")
