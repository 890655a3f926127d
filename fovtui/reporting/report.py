"""The report that the command, the Results screen and the API hand out. Only what a format needs is imported."""

import json
import os
import sys
from contextlib import ExitStack
from functools import cached_property
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fovtui.analysis.results import Results, measure_study
from fovtui.errors import InputError
from fovtui.formats.outputs import check_output, check_tables, output, write_csv
from fovtui.study.store import Study
from fovtui.text import count

if TYPE_CHECKING:
    import pandas


class Report(Results):
    """`groups` has one row for each searcher and condition; `tables` has that and all the others, by name."""

    def __repr__(self) -> str:
        return f"<Report on {self.path.name}: {count(len(self.measured), 'group')}>"

    def __str__(self) -> str:
        from fovtui.reporting.terminal import render_text

        return render_text(self).plain

    def save(self, path: str | os.PathLike[str], format: str | None = None) -> list[Path]:
        """Write the report as `fovtui report --format FORMAT -o PATH` does, and return the files."""
        path = Path(path)
        form = choose_format(format, path)
        if not _is_folder(form, path):
            files = {path: _document(self, form)}
        elif form == "csv":
            from fovtui.reporting.dataframes import frames

            # Empty tables too: a folder that is written again must not keep rows from before.
            files = {path / f"{name}.csv": _csv(table) for name, table in frames(self).items()}
            check_tables(files, ("searcher", "component"))
        else:
            from fovtui.reporting.figures.catalog import draw_figures

            files = {path / f"{image.drawing.name}.{form}": image.content for image in draw_figures(self, form=form)}
            if not files:
                raise InputError("The study has nothing to draw yet. `fovtui report` says what is missing.")
        with ExitStack() as drafts:  # no file is replaced until all are written
            for file, content in files.items():
                file.parent.mkdir(exist_ok=True)
                drafts.enter_context(output(file)).write_bytes(content)
        return list(files)

    def print(self, form: str) -> None:
        if form == "table" and sys.stdout.isatty():
            from rich.console import Console
            from rich.theme import Theme

            from fovtui.reporting.terminal import STYLES, render_text

            console = Console(theme=Theme(STYLES))
            console.print(render_text(self, console.width), soft_wrap=True)
        else:
            sys.stdout.buffer.write(_document(self, form))
            sys.stdout.flush()

    @cached_property
    def tables(self) -> "dict[str, pandas.DataFrame]":
        from fovtui.reporting.dataframes import frames

        return frames(self)

    @property
    def groups(self) -> "pandas.DataFrame":
        return self.tables["groups"]


def build_report(study: Study, **options: Any) -> Report:
    """The options are those of `measure_study`."""
    return Report(**vars(measure_study(study, **options)))


FORMATS = ("table", "json", "csv", "html", "svg", "pdf")
_SUFFIXES = {".txt": "table", ".htm": "html"} | {f".{form}": form for form in FORMATS if form != "table"}


def choose_format(form: str | None, path: Path | None) -> str:
    """The format asked for, else the one that the path's ending suggests. It is checked before any work is done."""
    form = form or (_SUFFIXES.get(path.suffix.lower()) if path else "table")
    if form not in FORMATS:
        raise InputError(f"Say which format {path} is to have, by its ending or with ⟨format⟩: {', '.join(FORMATS)}.")
    if form in ("svg", "pdf") and (not path or (path.suffix.lower() in _SUFFIXES and not path.is_dir())):
        raise InputError(f"Each figure is a file of its own. Name a folder for them: ⟨format⟩ {form} -o figures.")
    if path:
        check_output(path)
    if path and not path.absolute().parent.is_dir():
        raise InputError(
            f"There is no folder {path.parent} to write {path.name} in. Create it, or choose another path."
        )
    if path and path.is_dir() and not _is_folder(form, path):
        raise InputError(f"{path} is a folder, and this format is one file. Name the file.")
    if path and path.is_file() and _is_folder(form, path):
        raise InputError(f"{path} is a file, and this format fills a folder. Name a folder.")
    return form


def _is_folder(form: str, path: Path) -> bool:
    one_table = not path.is_dir() and (path.exists() or path.suffix.lower() == ".csv")
    return form in ("svg", "pdf") or (form == "csv" and not one_table)


def _document(report: Report, form: str) -> bytes:
    if form == "json":
        return json.dumps(report.as_dict(), indent=1, allow_nan=False).encode() + b"\n"
    if form == "csv":
        from fovtui.reporting.dataframes import frame

        return _csv(frame(report.rows["groups"]))
    if form == "html":
        from fovtui.reporting.html import render_html

        return render_html(report).encode()
    return f"{report}\n".encode()


def _csv(table: "pandas.DataFrame") -> bytes:
    lists = {name: table[name].map(" ".join) for name in table if name == "blanks"}
    text = StringIO(newline="")
    write_csv(table.assign(**lists), text)
    return text.getvalue().encode()
