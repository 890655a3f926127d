"""A dialog in which a prompt is edited and saved to a file."""

from pathlib import Path
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widgets import Input, Static, TextArea

from fovtui.errors import FovtuiError, InputError
from fovtui.files import read_text, user_path
from fovtui.formats.outputs import text_output
from fovtui.searchers.prompted.prompts import MAX_PROMPT_BYTES, Prompts, parse_prompts
from fovtui.text import printable
from fovtui.ui.widgets.chrome import Dialog, explain, keys, plain

_HINT = "{target} is the target, {point} the form of a position, {scale} its meaning. The file's name is the label."


def _unused_name() -> Path:
    number = 1
    while (path := Path(f"prompt-{number}.txt")).exists():
        number += 1
    return path


class PromptEditor(ModalScreen[Path | None]):
    """Starts from the file `current`, or the built-in prompts. Dismissed with the saved file, or None if cancelled."""

    CSS = """
    PromptEditor {
        align: center middle;
        background: $background 70%;
        #editor.dialog { width: 124; height: 95%; max-height: 40; padding: 0 1; }
        TextArea, TextArea:focus { height: 1fr; border: none; padding: 0; background: $background; }
        #note { height: auto; max-height: 4; }
        #naming { height: 1; }
        #naming Static { width: auto; margin-right: 1; }
        #naming Input { width: 1fr; margin: 0; }
    }
    """
    AUTO_FOCUS = "TextArea"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "save", "save", priority=True),
        Binding("escape", "cancel", "cancel", priority=True),
    ]

    def __init__(self, current: Path | None = None) -> None:
        super().__init__()
        self._note = Static(plain(_HINT, "$text-muted"), id="note")
        text = str(Prompts())
        try:
            text = read_text(current, MAX_PROMPT_BYTES) if current else text
        except (FovtuiError, OSError) as error:
            self._note.update(plain(f"{explain(error)} This is the built-in prompt.", "$warning"))
        self._text = TextArea("\n".join(map(printable, text.splitlines())), highlight_cursor_line=False)
        self._unedited = self._text.text
        if self._unedited.startswith("["):  # What is typed at once belongs under the heading, not before it.
            self._text.cursor_location = 1, 0
        self._file = Input(str(_unused_name()), compact=True)

    def compose(self) -> ComposeResult:
        with Vertical(id="editor", classes="dialog") as box:
            box.border_title = plain("Prompt")
            box.border_subtitle = keys(**{"ctrl+s": "save and use"}, tab="text or name", esc="cancel")
            yield self._text
            yield self._note
            yield Horizontal(Static("Save as"), self._file, id="naming")

    def on_input_submitted(self) -> None:
        self.action_save()

    @work(exclusive=True)
    async def action_save(self) -> None:
        try:
            path, text = self._chosen_path(), self._text.text.rstrip() + "\n"
            if len(text.encode()) > MAX_PROMPT_BYTES:
                raise InputError(f"A prompt takes at most {MAX_PROMPT_BYTES:,} bytes. Shorten it.")
            parse_prompts(text, path)
            replacing = Dialog("Replace?", f"{path} exists.", confirm="replace")
            if path.is_file() and not await self.app.push_screen_wait(replacing):
                self._file.focus()
                return
            with text_output(path) as file:
                file.write(text)
        except (FovtuiError, OSError) as error:
            self._note.update(plain(explain(error), "$error"))
        else:
            self.dismiss(path.absolute())

    def _chosen_path(self) -> Path:
        if not (name := self._file.value.strip()):
            self._file.focus()
            raise InputError("Give the file a name.")
        path = user_path(name)
        return path if path.suffix or path.is_dir() else path.with_suffix(".txt")

    @work(exclusive=True)
    async def action_cancel(self) -> None:
        discarding = Dialog("Discard?", "Your changes to the prompt are not saved.", confirm="discard")
        if self._text.text == self._unedited or await self.app.push_screen_wait(discarding):
            self.dismiss(None)
