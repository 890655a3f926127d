"""Import: scanpaths from elsewhere."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from textual import work
from textual.binding import Binding, BindingType
from textual.content import Content

from fovtui.errors import InputError
from fovtui.options import ImportOptions, Option
from fovtui.ui.screens.forms import FORM_KEYS, FormScreen, JobScreen, fields_of
from fovtui.ui.widgets.chrome import keys, plain
from fovtui.ui.widgets.form import Field

_FILES = Option(
    "FILE",
    "An eye tracker's table, COCO-Search18 JSON, predictions, an export or another study; or a folder of shards.",
    name="files",
    kind=Path,
    many=True,
)


class ImportScreen(FormScreen):
    HELP = f"""\
Adds scanpaths from elsewhere to the study. All of it is imported or none, and nothing twice. Most files need only their
name; a message says when another field is needed.

{FORM_KEYS}| `i` | Import |
"""
    BINDINGS: ClassVar[list[BindingType]] = [Binding("i", "import", "import")]

    def __init__(self) -> None:
        super().__init__("import")
        self._values: dict[str, Any] = {}

    def rows(self) -> Sequence[Field | str]:
        return [Field(_FILES, self._values), *fields_of(ImportOptions, self._values)]

    def _asked(self) -> tuple[list[Path], ImportOptions]:
        values = dict(self._values)
        if "files" not in values:
            raise InputError("Name the ⟨files⟩ to import.")
        return values.pop("files"), ImportOptions(**values)

    async def summary(self) -> Content:
        self._asked()
        return plain(f"Into {self.app.study.path.name}, all or nothing.   ") + keys(i="import")

    @work
    async def action_import(self) -> None:
        self.app.push_screen(ImportingScreen(*self._asked()))


class ImportingScreen(JobScreen):
    HELP = "`esc` stops, and then nothing is imported. Afterwards it goes back to the form."

    def __init__(self, files: list[Path], options: ImportOptions) -> None:
        super().__init__("import")
        self._files, self._options = files, options

    def on_mount(self) -> None:
        nothing = plain("Nothing was imported.   ") + keys(esc="back to the form")
        self.start(self._import, stopped=nothing, failed=nothing)

    def _import(self, cancel: threading.Event) -> Content:
        from fovtui.formats.importer import import_files

        self.report("Importing")
        result = import_files(self.app.study, self._files, self._options, self.report, cancel)
        self.say(result.summary(self.app.study.path.name))
        for note in result.notes:
            self.say(note, style="$warning")
        return plain("Done.   ", "$success") + keys(esc="back")
