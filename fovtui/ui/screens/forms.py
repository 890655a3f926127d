"""What the set-up screens share: a form above a summary, and a screen that follows the long job which it starts."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from textual import work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import ProgressBar, Static

from fovtui.errors import Cancelled, FovtuiError
from fovtui.formats.outputs import text_output
from fovtui.options import MODEL, MODEL_OPTIONS, Option, Options, PilotOptions, Values, as_list
from fovtui.protocols.design import Design, design_text, read_design
from fovtui.searchers.registry import BASELINES
from fovtui.stimuli.sets import BUILT_IN
from fovtui.text import with_fields
from fovtui.ui.widgets.chrome import Choose, Dialog, KeyBar, TitleBar, explain, keys, plain, tell
from fovtui.ui.widgets.form import Field, FieldDialog, Form

if TYPE_CHECKING:
    from fovtui.ui.app import FovtuiApp

FORM_KEYS = """\
| Key | Does |
|---|---|
| `↑` `↓` `enter` | Choose a field, and change it |
| `backspace` | Put a field back to its default |
"""
FILE_KEYS = "| `l` `s` | Load a design file, or save this as one |\n"
FILE_BINDINGS = [
    Binding("l", "load", "load", tooltip="load a design file"),
    Binding("s", "save", "save", tooltip="save as a design file"),
]
BACK = Binding("escape,q", "app.back", "back")


class FormScreen(Screen[None]):
    CSS_PATH = "setup.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [BACK]
    app: "FovtuiApp"

    def __init__(self, name: str) -> None:
        super().__init__()
        self.bar, self.form, self._summary = TitleBar(name), Form(self.rows), Static(id="summary")

    def rows(self) -> Sequence[Field | str]:
        raise NotImplementedError

    async def summary(self) -> Content:
        """What the values come to. An expected error is shown in its place."""
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield self.bar
        yield self.form
        yield self._summary
        yield KeyBar()

    def on_mount(self) -> None:
        self.call_after_refresh(self.on_form_changed)

    @work(exclusive=True, group="summary")
    async def on_form_changed(self) -> None:
        try:
            self._summary.update(await self.summary())
        except (FovtuiError, OSError) as error:
            self._summary.update(plain(explain(error), "$warning"))


class DesignScreen(FormScreen):
    """A form over the app's one draft of a design, which a design file holds whole."""

    ABOUT_THE_PILOT = False

    @property
    def draft(self) -> Design:
        return self.app.state.design(self.app.study)

    def on_mount(self) -> None:
        self.bar.set(file.name if (file := self.app.state.draft_file) else "")

    async def _ask_file(self, name: str, help: str, usual: Path | None) -> Path | None:
        field = Field(Option("FILE", help, name=name, kind=Path), {name: usual} if usual else {})
        return field.value if await self.app.push_screen_wait(FieldDialog(field)) else None

    @work
    async def action_load(self) -> None:
        state = self.app.state
        if path := await self._ask_file("load", "A design file, which replaces this form.", state.draft_file):
            draft = await asyncio.to_thread(read_design, path)
            draft.searchers = draft.searchers or [{}]
            state.draft, state.draft_file, state.joint = draft, path, True
            self.bar.set(path.name)
            self.form.changed()
            own, named = self.app.study.path, draft.run.get("study")
            if named and named.resolve() != own.resolve():
                tell(self.app, f"{path.name} names the study {named}, but the app records into {own}, which is open.")

    @work
    async def action_save(self) -> None:
        draft, state = self.draft, self.app.state
        draft.models()  # A fault is told before a name is asked for.
        if not (
            path := await self._ask_file("save", "The design file to write.", state.draft_file or Path("study.toml"))
        ):
            return
        # A slip must not replace some other kind of file.
        path = path if path.suffix.lower() == ".toml" else Path(f"{path}.toml")
        replacing = Dialog("Replace?", f"{path} exists. Any comments in it will be lost.", confirm="replace")
        if not path.exists() or await self.app.push_screen_wait(replacing):
            if draft.pilot or self.ABOUT_THE_PILOT:
                # In a file the pilot takes the run's scenes and conditions, so it must name those that differ.
                usual = {"scenes": PilotOptions.scenes, "condition": list(PilotOptions.condition)}
                before, after = usual | state.pilot_defaults(self.app.study), usual | draft.shared
                draft.pilot |= {name: value for name, value in before.items() if after.get(name) != value} | draft.pilot
                state.joint = True
            with text_output(path) as file:
                file.write(design_text(draft, path.parent))
            state.draft_file = path
            self.form.changed()
            self.bar.set(f"saved as {path.name}")


def notes(messages: Sequence[str]) -> Content:
    return plain("".join(f"\n{with_fields(message)}" for message in messages), "$text-muted")


def field_of(option: Option, values: dict[str, Any], sweeps: bool = False) -> Field:
    edit = {"scenes": _choose_scenes, "prompt": _choose_prompt, "model": _choose_model}.get(option.name)
    if option is MODEL:
        option = replace(option, help="A model from here or from a server, or a baseline.", unset="choose one")
    if option.name == "prompt":
        option = replace(option, help="What the model is told. Write your own, or name a file.", unset="built-in")
    return Field(option, values, sweeps, edit)


def fields_of(options: type[Options], values: Values) -> list[Field]:
    return [field_of(option, values) for option in options.declared().values()]


def model_fields(values: dict[str, Any], *, sweeps: bool = False) -> list[Field]:
    """The options that apply to the model as it is now set up, and any others that have a value."""
    guided, served = True in as_list(values.get("guided")), "server" in values

    baseline = all(model in BASELINES for model in as_list(values.get("model")))

    def applies(option: Option) -> bool:
        for_servers = option.name in ("timeout", "retries")
        return not (baseline or (option.local_only if served else for_servers) or (guided and option.prompted_only))

    return [
        field_of(each, values, sweeps and each.makes_group)
        for each in MODEL_OPTIONS.values()
        if applies(each) or each.name in values
    ]


async def _choose_scenes(app: App[Any], field: Field) -> None:
    now = BUILT_IN.index(field.value) if field.value in BUILT_IN else len(BUILT_IN) if field.value else 0
    index = await app.push_screen_wait(Choose("Scenes", [*BUILT_IN, "a file or folder of your own…"], now))
    if index == len(BUILT_IN):
        await field.ask(app)
    elif index is not None:
        field.set(BUILT_IN[index])


async def write_prompt(app: App[Any], field: Field) -> None:
    from fovtui.ui.widgets.prompt_editor import PromptEditor  # its text area is slow to import

    if path := await app.push_screen_wait(PromptEditor(as_list(field.value)[-1])):
        field.set(path)


async def _choose_prompt(app: App[Any], field: Field) -> None:
    ways = ["write one, starting from this…", "name a file…", "the built-in prompt"]
    match await app.push_screen_wait(Choose("Prompt", ways, 0)):
        case 0:
            await write_prompt(app, field)
        case 1:
            await field.ask(app)
        case 2:
            field.set(None)


async def _choose_model(app: App[Any], field: Field) -> None:
    from fovtui.ui.screens.picker import ModelPicker

    if choice := await app.push_screen_wait(ModelPicker(field.values.get("server"))):
        field.set(choice.spec)
        for name, value in ("server", choice.server), ("guided", choice.guided):
            field.values.pop(name, None)
            field.values.update({name: value} if value else {})


_REDRAW_SECONDS = 0.25  # redrawing takes a core from the model


class JobScreen(Screen[None]):
    """Any thread may `say` and `report`. While the job runs, `esc` stops it, and only then leaves."""

    CSS_PATH = "setup.tcss"
    AUTO_FOCUS = "#log"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q", "stop", "stop"),
        Binding("escape,q", "back", "back"),
    ]
    app: "FovtuiApp"

    def __init__(self, name: str) -> None:
        super().__init__()
        self.bar, self.messages, self.status = TitleBar(name), VerticalScroll(id="log"), Static(id="status")
        self._meter = ProgressBar(show_eta=False)
        self._said: deque[Content] = deque()
        self._news: tuple[str, int, int | None] = "", 0, None
        self.busy = self._stopping = False

    def body(self) -> Iterator[Widget]:
        yield self.messages

    def compose(self) -> ComposeResult:
        yield self.bar
        yield Horizontal(*self.body(), id="body")
        yield self._meter
        yield self.status
        yield KeyBar()

    def on_mount(self) -> None:
        self._meter.visible = False
        self.set_interval(_REDRAW_SECONDS, self.catch_up)

    def say(self, text: str, heading: str = "", style: str = "") -> None:
        head = plain(f"{heading}\n", "bold $primary") if heading else Content()
        self._said.append(head + plain(with_fields(text), style))

    def report(self, doing: str, done: int = 0, total: int | None = None) -> None:
        self._news = doing, done, total

    def catch_up(self) -> None:
        while self._said:
            self.messages.mount(Static(self._said.popleft()))
            self.messages.scroll_end(animate=False)
        doing, done, total = self._news
        self._meter.visible = bool(self.busy and total)
        if self.busy:
            self._meter.update(total=total or 1, progress=done)
            doing = "Stopping…" if self._stopping else with_fields(doing)
            self.status.update(keys(esc="stop") + plain(f"   {doing}"), layout=False)

    def start(self, job: Callable[[threading.Event], Content], stopped: Content, failed: Content) -> None:
        """The job returns what the status line is to say at its end. The other two are for other ends."""
        self.busy, self._stopping = True, False
        self.report("")
        self.refresh_bindings()
        self.catch_up()
        self._do(job, stopped, failed)

    @work(group="job")
    async def _do(self, job: Callable[[threading.Event], Content], stopped: Content, failed: Content) -> None:
        try:
            ending = stopped if self._stopping else await self.app.host.run(job)
        except Cancelled:
            ending = stopped
        except (FovtuiError, OSError) as error:
            self.say(explain(error), style="$error")
            ending = failed
        self.busy = False
        self.catch_up()
        self.status.update(ending)
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return {"stop": self.busy, "back": not self.busy}.get(action, True)

    def action_stop(self) -> None:
        self._stopping = True
        self.app.host.stop()
        self.catch_up()

    async def action_back(self) -> None:
        await self.app.action_back()
