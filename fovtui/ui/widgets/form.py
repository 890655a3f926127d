"""A form made from declared options: one row for each, with its value and its help."""

import os
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from rich.table import Table
from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.message import Message
from textual.screen import ModalScreen
from textual.suggester import Suggester
from textual.widgets import Input, OptionList, Static
from textual.widgets.option_list import Option as Row

from fovtui.errors import FovtuiError, InputError
from fovtui.files import user_path
from fovtui.options import Option
from fovtui.text import printable, without_credentials
from fovtui.ui.widgets.chrome import Choose, explain, keys, plain

_LABEL, _VALUE, _WIDE = 17, 36, 110  # columns: of a label, of a value beside its help, and the least for both


def _shown(value: Any) -> str:
    if isinstance(value, tuple | list):
        return ", ".join(map(_shown, value))
    if value is None:
        return "all"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.15g}"
    return str(value).removeprefix(f"{Path.cwd()}{os.sep}")


@dataclass(frozen=True)
class Field:
    """An option, whose value is kept in `values` under its name for as long as it is set."""

    option: Option
    values: dict[str, Any]
    sweeps: bool = False  # several values, with commas between
    edit: Callable[[App[Any], "Field"], Awaitable[None]] | None = None  # in place of the usual way to ask

    @property
    def label(self) -> str:
        return self.option.key.replace("-", " ")

    @property
    def value(self) -> Any:
        return self.values.get(self.option.name)

    @property
    def many(self) -> bool:
        return self.sweeps or self.option.many

    @property
    def unset(self) -> str:
        return self.option.unset or ("–" if self.option.default in (None, ()) else _shown(self.option.default))

    def set(self, value: Any) -> None:
        if value is None:
            self.values.pop(self.option.name, None)
        else:
            self.values[self.option.name] = value

    def read(self, text: str) -> None:
        """Take what was typed. Nothing at all unsets it."""
        option = self.option
        if option.name == "server" and text.strip() != without_credentials(text.strip()):
            raise InputError("An address holds no password or query here. Put the key in FOVTUI_API_KEY.")
        one_file = option.kind is Path and os.path.exists(user_path(text.strip()))  # noqa: PTH110  # it never raises
        parts = text.split(",") if self.many and not one_file else [text]
        values = [option.parse(part) for part in parts if part.strip()]
        values = [value.absolute() if isinstance(value, Path) else value for value in values]
        self.set((values if self.many else values[0]) if values else None)

    async def ask(self, app: App[Any]) -> None:
        """A switch flips, a choice is offered, and anything else is typed."""
        option = self.option
        if option.kind is bool:
            turns = [None, True, False] if option.default is None else [None, not option.default]
            now = self.value[0] if isinstance(self.value, list) else self.value
            self.set(turns[(turns.index(now) + 1) % len(turns)] if now in turns else turns[1])
        elif option.choices:
            index = await app.push_screen_wait(Choose(self.label.capitalize(), [self.unset, *option.choices], 0))
            if index is not None:
                self.set([None, *option.choices][index])
        else:
            await app.push_screen_wait(FieldDialog(self))


class _Paths(Suggester):
    """Completes a path with the first name that fits."""

    def __init__(self) -> None:
        super().__init__(use_cache=False, case_sensitive=True)

    async def get_suggestion(self, value: str) -> str | None:
        start = os.path.basename(value)  # noqa: PTH119  # a Path would drop a final slash
        try:
            with os.scandir(user_path(value.removesuffix(start) or ".")) as entries:
                names = [entry.name for entry in entries if entry.name.startswith(start) and entry.name[0] != "."]
        except (OSError, ValueError):
            return None
        return value + printable(min(names)).removeprefix(start) if names else None


class FieldDialog(ModalScreen[bool]):
    """Asks for a field's value until it is a valid one. Dismissed with whether it was given."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss(False)", "cancel")]

    def __init__(self, field: Field) -> None:
        super().__init__()
        self._field, self._fault = field, Static()
        self._is_path = field.option.kind is Path or field.option.metavar in ("SET", "PATH")
        self._typed = "" if field.value is None else printable(_shown(field.value))

    def compose(self) -> ComposeResult:
        field, option = self._field, self._field.option
        hints = ["Several, with commas between, are each run."] if field.sweeps else []
        if option.limits and option.limits[1] < 10**9:
            hints.insert(0, "From {:,} to {:,}.".format(*option.limits))
        if field.many and not field.sweeps:
            hints.append("Put commas between several.")
        if self._is_path:
            hints.append("→ completes a name.")
        with Vertical(classes="dialog") as box:
            box.border_title, box.border_subtitle = plain(field.label.capitalize()), keys(enter="go on", esc="cancel")
            yield Static(plain(option.help) + plain(f" {' '.join(hints)}", "$text-muted"))
            yield Input(self._typed, field.unset, suggester=_Paths() if self._is_path else None, compact=True)
            yield self._fault

    def on_input_submitted(self, event: Input.Submitted) -> None:
        try:
            if event.value != self._typed:
                self._field.read(event.value)
        except FovtuiError as error:
            self._fault.update(plain(explain(error), "$error"))
        else:
            self.dismiss(True)


class Form(Vertical):
    """`rows` gives the fields, and headings as text. It is asked again after every change."""

    class Changed(Message):
        pass

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "edit", "change", priority=True),
        Binding("backspace,delete", "unset", "back to the default", show=False),
    ]

    def __init__(self, rows: Callable[[], Sequence[Field | str]]) -> None:
        super().__init__()
        self._make_rows = rows
        self._rows: Sequence[Field | str] = ()
        self._list, self._help = OptionList(compact=True), Static(classes="help muted")
        self._wide = False

    def compose(self) -> ComposeResult:
        yield self._list
        yield self._help

    def on_mount(self) -> None:
        self._wide = self.app.size.width >= _WIDE
        self.show()

    def on_resize(self) -> None:
        if self._wide != (self.app.size.width >= _WIDE):
            self.on_mount()

    @property
    def field(self) -> Field | None:
        """The highlighted one."""
        at = self._list.highlighted
        row = self._rows[at] if at is not None and at < len(self._rows) else None
        return row if isinstance(row, Field) else None

    def show(self, values: dict[str, Any] | None = None, name: str = "") -> None:
        """Draw the rows afresh, and highlight the field `name` of `values`, or else the same one as before."""
        if values is None and (before := self.field):
            values, name = before.values, before.option.name
        near, self._rows = self._list.highlighted or 0, self._make_rows()
        fields = {at: row for at, row in enumerate(self._rows) if isinstance(row, Field)}
        self._list.set_options(self._drawn(row, first=not at) for at, row in enumerate(self._rows))
        self._list.highlighted = min(
            fields, key=lambda at: (fields[at].values is not values, fields[at].option.name != name, abs(at - near))
        )
        self._help.display = not self._wide
        self._show_help()

    def changed(self, values: dict[str, Any] | None = None, name: str = "") -> None:
        self.show(values, name)
        self.post_message(self.Changed())

    def _drawn(self, row: Field | str, first: bool) -> Row:
        if isinstance(row, str):
            return Row(Content("" if first else "\n") + plain(row, "bold $primary"), disabled=True)
        colors = self.app.theme_variables
        muted, is_set = colors["text-muted"], row.value is not None
        value = Text(printable(_shown(row.value)), colors["accent"]) if is_set else Text(printable(row.unset), muted)
        grid = Table.grid(expand=True, padding=(0, 1, 0, 0))
        grid.add_column(width=_LABEL)
        if self._wide:
            grid.add_column(width=_VALUE, overflow="fold")
        grid.add_column(ratio=1, overflow="fold")
        grid.add_row(Text(f" {row.label}"), value, *([Text(row.option.help, muted)] if self._wide else []))
        return Row(grid)

    def _show_help(self) -> None:
        self._help.update(plain(self.field.option.help if self.field else ""))

    def on_option_list_option_highlighted(self) -> None:
        self._show_help()

    def on_option_list_option_selected(self) -> None:
        self.action_edit()

    def action_edit(self) -> None:
        async def edit(field: Field) -> None:
            await (field.edit(self.app, field) if field.edit else field.ask(self.app))
            self.changed()

        if self.field:
            self.run_worker(edit(self.field))

    def action_unset(self) -> None:
        if self.field:
            self.field.set(None)
            self.changed()
