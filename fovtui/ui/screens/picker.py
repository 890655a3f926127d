"""Choosing a model: one that is here, one to download, one on a server, or a baseline."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import Screen
from textual.widgets import OptionList, ProgressBar, Static

from fovtui.engines.weights import catalog, library
from fovtui.errors import Cancelled, FovtuiError
from fovtui.options import Option
from fovtui.searchers.registry import BASELINES
from fovtui.text import count, size_in_words, without_credentials
from fovtui.ui.widgets.chrome import Ask, KeyBar, TitleBar, explain, plain
from fovtui.ui.widgets.form import Field, FieldDialog

if TYPE_CHECKING:
    from fovtui.ui.app import FovtuiApp

_SERVER = Option(
    "URL",
    "An OpenAI-compatible server, such as localhost:8080. Its key is read from FOVTUI_API_KEY. Empty disconnects.",
    name="server",
)


@dataclass(frozen=True)
class Choice:
    spec: str
    summary: str = ""
    size_gb: float = 0
    ready: bool = True
    badge: str = ""
    guided: bool = False
    server: str | None = None
    memory_gb: float = 0

    @property
    def installed(self) -> bool:
        return self.ready and not self.server and self.spec not in BASELINES


def _badge(entry: catalog.KnownModel) -> str:
    if entry is catalog.entries()[0]:
        return "start here"
    return "recommended for prompts" if entry is catalog.recommended() else ""


def choices() -> list[Choice]:
    """What is here first, led by the starter; then the models to start with and the baselines; then the rest."""
    here = [
        Choice(
            model.name, model.entry.summary, model.size_gb, guided=model.entry.guided, memory_gb=model.entry.memory_gb
        )
        if model.entry
        else Choice(model.name, str(model.path), model.size_gb)
        for model in library.installed()
    ]
    here.sort(key=lambda choice: (choice.spec != catalog.entries()[0].name, not choice.guided))
    offered = [
        Choice(
            entry.name,
            entry.summary,
            entry.size_gb,
            ready=False,
            badge=_badge(entry),
            guided=entry.guided,
            memory_gb=entry.memory_gb,
        )
        for entry in catalog.entries()
        if entry.name not in {choice.spec for choice in here}
    ]
    baselines = [Choice(name, f"{kind.summary} Needs no download.") for name, kind in BASELINES.items()]
    return [
        *here,
        *(choice for choice in offered if choice.badge),
        *baselines,
        *(choice for choice in offered if not choice.badge),
    ]


def _row(number: int, choice: Choice) -> Content:
    name = f"{choice.spec}, guided" if choice.guided else choice.spec
    size = size_in_words(choice.size_gb) if choice.size_gb else ""
    state = (f"ready {size}", "$success") if choice.ready else (f"download {size}", "$text-muted")
    memory = f"Memory {size_in_words(choice.memory_gb)}. " if choice.memory_gb else ""
    return Content.assemble(
        (f"{number if number < 10 else ' '}  ", "bold $accent"),
        plain(f"{name:<22} ", "bold"),
        state,
        (f"  {choice.badge}", "$accent"),
        plain(f"\n   {memory}{choice.summary}", "$text-muted"),
    )


class ModelPicker(Screen[Any]):
    """Dismissed with a `Choice`, or None."""

    HELP = """\
A model is downloaded once, into the Hugging Face cache, and after that needs no network.

A **prompted** model writes where to look, as in the paper. A **guided** one only perceives; a rule moves its eye.

| Key | Does |
|---|---|
| `enter`, `1` to `9` | Use the model |
| `g` | Use it the other way: guided, or prompted if it is listed as guided |
| `s` | Connect to a server, and list its models |
| `o` | Use another: a `.gguf` file, its folder, `owner/repo[:QUANT]`, or a name on the server |
"""
    CSS_PATH = "setup.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "use", "use", priority=True),
        *(Binding(str(number), f"use({number - 1})", show=False) for number in range(1, 10)),
        Binding("g", "use_other_way", "guided or not"),
        Binding("s", "server", "server", tooltip="connect to a server"),
        Binding("o", "other", "other", tooltip="another file, repository or served name"),
        Binding("escape,q", "leave", "back"),
    ]
    app: "FovtuiApp"

    def __init__(self, server: str | list[str] | None = None) -> None:
        super().__init__()
        self._server = server[0] if isinstance(server, list) else server
        self.choices: list[Choice] = []
        self.list = OptionList(compact=True)
        self.message, self.bar = Static(id="message"), ProgressBar(show_eta=False)

    def compose(self) -> ComposeResult:
        yield TitleBar("models")
        with Vertical(classes="column"):
            yield self.message
            yield self.bar
            yield self.list
        yield KeyBar()

    def on_mount(self) -> None:
        self._server = self._server or self.app.state.server
        self.list_models()
        self.begin()

    def begin(self) -> None:
        if self._server:
            self.connect(self._server)

    def list_models(self, served: tuple[Choice, ...] = ()) -> None:
        self.choices = [*served, *choices()]
        any_here = any(choice.installed for choice in self.choices)
        self.message.update("Choose a model:" if any_here else "No model is installed yet. Choose one:")
        self.list.set_options(_row(number, choice) for number, choice in enumerate(self.choices, 1))
        # A newcomer who just presses enter gets a guided model, which finds things.
        self.list.highlighted = next(at for at, each in enumerate(self.choices) if each.server or each.guided)

    @work(exclusive=True, group="server")
    async def connect(self, server: str) -> None:
        from fovtui.engines.server.engine import served_models

        address = without_credentials(server)
        self.message.update(plain(f"Asking {address} for its models…"))
        self.list.visible = False  # Its numbers are about to change.
        try:
            names = await self.app.host.run(lambda cancel: served_models(server, cancel))
        except Cancelled:
            return
        except FovtuiError as error:
            self.message.update(plain(explain(error), "$error"))
            return
        finally:
            self.list.visible = True
            self.list.focus()
        self._server = self.app.state.server = server
        self.list_models(tuple(Choice(name, f"Served at {address}", server=server) for name in names))
        if names:
            self.message.update(plain(f"{address} serves {count(len(names), 'model')}. Choose one:"))
        else:
            advice = "Most addresses end in /v1: s changes it. If it is right, name a model with o."
            self.message.update(plain(f"{address} lists no models. {advice}", "$warning"))

    def use(self, choice: Choice) -> None:
        self.dismiss(choice)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.action_use(event.option_index)

    def action_use(self, index: int | None = None) -> None:
        index = self.list.highlighted if index is None else index
        if self.list.visible and index is not None and index < len(self.choices):
            self.list.highlighted = index
            self.use(self.choices[index])

    def action_use_other_way(self) -> None:
        choice = self.choices[self.list.highlighted or 0]
        if self.list.visible:
            self.use(replace(choice, guided=not choice.guided))

    @work
    async def action_server(self) -> None:
        field = Field(_SERVER, {"server": without_credentials(self._server)} if self._server else {})
        if not await self.app.push_screen_wait(FieldDialog(field)):
            return
        if field.value:
            self.connect(field.value)
        else:
            self._server = self.app.state.server = None
            self.list_models()

    @work
    async def action_other(self) -> None:
        server, text = self._server, "A .gguf file, its folder, or owner/repo[:QUANT]."
        if server:
            text = f"Its name at {without_credentials(server)}."
        if spec := await self.app.push_screen_wait(Ask("Another model", text)):
            self.use(Choice(spec, server=server))

    async def action_leave(self) -> None:
        self.dismiss(None)
