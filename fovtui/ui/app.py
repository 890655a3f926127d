"""The app: the theme, the keys that work everywhere, and what screens share."""

import asyncio
import signal
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from textual.app import SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen, Screen
from textual.theme import Theme
from textual.worker import WorkerFailed

from fovtui.errors import FovtuiError
from fovtui.jobs import Progress
from fovtui.options import ModelOptions, Values
from fovtui.search.conditions import ON_SCREEN_DEFAULT
from fovtui.study.store import Study
from fovtui.ui.graphics.picture import PictureApp
from fovtui.ui.graphics.terminal import Terminal
from fovtui.ui.widgets.chrome import Dialog, show_error, tell

if TYPE_CHECKING:
    from fovtui.engines.base import Listener
    from fovtui.protocols.design import Design
    from fovtui.searchers.base import Origin, Searcher
    from fovtui.stimuli.sets import SceneSet
    from fovtui.study.store import Study


@dataclass
class AppState:
    """What the command line chose for the screens. They change it as the user does."""

    scenes: "SceneSet | None" = None  # None: the built-in objects, loaded when a screen needs them
    model: str | None = None
    options: ModelOptions = field(default_factory=ModelOptions)
    label: str | None = None  # that watched episodes ask for: that of the group which is being repeated
    condition: str = ON_SCREEN_DEFAULT
    condition_chosen: bool = True  # else a guided model starts under the one where it does best
    seed: int = 0
    trial: int = 0
    participant: str = "you"
    server: str | None = None  # the one whose models the picker offers
    draft: "Design | None" = None  # what Run and the pilot's set-up edit; made when one of them opens
    draft_file: Path | None = None  # where it was loaded from or saved to
    joint: bool = False  # whether its pilot and its run are one design, as they are in a file

    @property
    def scene_values(self) -> Values:
        """The chosen scenes, as options."""
        scenes = self.scenes
        return {"scenes": scenes.spec} | ({"target": scenes.target} if scenes.target else {}) if scenes else {}

    def scene_set(self) -> "SceneSet":
        from fovtui.stimuli.sets import load_set

        self.scenes = self.scenes or load_set("objects")
        return self.scenes

    def use_scenes(self, study: "Study", scenes: "SceneSet") -> str | None:
        """Store the whole set, so that imported scanpaths find their pictures. Says if that corrected any boxes."""
        from fovtui.study.trials import as_stored
        from fovtui.study.write import add_trials

        scenes = replace(scenes, trials=as_stored(study, scenes.trials))
        corrected = add_trials(study, scenes.trials)
        self.scenes = scenes
        if self.draft:
            self._put_scenes_in(self.draft)
        return corrected

    def _put_scenes_in(self, design: "Design") -> None:
        design.run.pop("target", None)
        design.run |= self.scene_values

    def design(self, study: "Study") -> "Design":
        """At first the study's last run, so that it can be resumed, or else a run of the chosen model."""
        from fovtui.protocols.design import Design, last_design

        if not self.draft:
            searcher = ({"model": self.model} if self.model else {}) | self.options.given
            self.draft = last_design(study) or Design(searchers=[searcher])
            self.joint = bool(self.draft.pilot)
            if self.scenes and (self.scenes.spec != "objects" or self.scenes.target):
                self._put_scenes_in(self.draft)
        return self.draft

    def pilot_defaults(self, study: "Study") -> Values:
        """What a new pilot has unless it says otherwise: the run's in a joint design, or else the chosen scenes."""
        design = self.design(study)
        return design.shared if self.joint else self.scene_values


T = TypeVar("T")

# Below `fovtui.ui.screens`, by the name that opens each.
_SCREENS = {
    "watch": "watch:WatchScreen",
    "duel": "duel:DuelScreen",
    "models": "models:ModelsScreen",
    "scenes": "scenes:ScenesScreen",
    "check": "check:CheckScreen",
    "run": "run:RunScreen",
    "pilot": "pilot:PilotScreen",
    "import": "import_:ImportScreen",
    "results": "results.screen:ResultsScreen",
    "episodes": "episodes:EpisodesScreen",
    "groups": "groups:GroupsScreen",
}


class ModelHost:
    """The one loaded model, which outlives screens, and the one thread that talks to it."""

    def __init__(self) -> None:
        self.searcher: Searcher | None = None
        self._thread = ThreadPoolExecutor(1, "model")
        self._cancel = threading.Event()

    async def run(self, job: Callable[[threading.Event], T]) -> T:
        """Cancel the current job and do this one. Cancelling the caller cancels the job."""
        self._cancel.set()
        self._cancel = cancel = threading.Event()
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, job, cancel)
        finally:
            cancel.set()

    def stop(self) -> None:
        """Ask the current job to stop. Whoever waits for it hears how it ended."""
        self._cancel.set()

    async def open(self, origin: "Origin", progress: Progress, listen: "Listener") -> None:
        """Make this the loaded model, downloading it if need be."""

        def job(cancel: threading.Event) -> None:
            from fovtui.searchers.registry import open_searcher

            if not self.searcher or self.searcher.origin != origin:
                self.unload()
                self.searcher = open_searcher(origin, progress=progress, listen=listen, cancel=cancel)

        await self.run(job)

    async def retune(self, wanted: "Origin") -> bool:
        """Whether the loaded model could become the wanted one without its weights being loaded again."""

        def job(cancel: threading.Event) -> bool:
            from fovtui.searchers.registry import retuned

            changed = self.searcher and retuned(self.searcher, wanted, cancel)
            self.searcher = changed or self.searcher
            return bool(changed)

        return await self.run(job)

    def unload(self) -> None:
        searcher, self.searcher = self.searcher, None
        if searcher:
            searcher.close()

    def close(self) -> None:
        self._cancel.set()
        self._thread.submit(self.unload)
        self._thread.shutdown()


THEME = Theme(
    "fovtui",
    primary="#5f87af",
    secondary="#5fafff",
    accent="#ffd75f",
    foreground="#d0d0d0",
    background="#121212",
    surface="#1c1c1c",
    panel="#262626",
    success="#5fd7af",
    warning="#ffaf5f",
    error="#ff8787",
    variables={
        "text-muted": "#9e9e9e",
        "text-disabled": "#767676",
        "footer-key-foreground": "#ffd75f",
        "block-cursor-background": "#3a4a5f",
        "block-cursor-foreground": "#ffffff",
        "block-cursor-text-style": "none",
    },
)


class FovtuiApp(PictureApp):
    TITLE = "fovtui"
    CSS_PATH = "app.tcss"
    VERTICAL_BREAKPOINTS = [(0, "low"), (12, "tall")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("question_mark", "help", "help", key_display="?"),
        Binding("ctrl+c", "interrupt", "quit", show=False, priority=True),
    ]

    def __init__(
        self,
        study: Study,
        start: Callable[[], Screen[Any]],
        state: AppState | None = None,
        terminal: Terminal | None = None,
        notice: str | None = None,
    ) -> None:
        """`notice` is shown over the first screen."""
        super().__init__(terminal or Terminal())
        self.study, self.state, self._start = study, state or AppState(), start
        self.host, self._notice = ModelHost(), notice
        self.failure: Exception | None = None
        self.register_theme(THEME)
        self.theme = THEME.name
        self.animation_level = "none"

    def on_mount(self) -> None:
        # A killed app must still put the terminal right. Windows has no such handlers.
        with suppress(NotImplementedError):
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self.action_interrupt)
        self.push_screen(self._start())
        if self._notice:
            tell(self, self._notice)

    def on_unmount(self) -> None:
        self.host.close()

    def open_screen(self, name: str, *arguments: object) -> None:
        """A screen is imported only when it is opened, so that Home appears at once."""

        def screen(name: str) -> Any:
            return resolve_name(f"fovtui.ui.screens.{_SCREENS[name]}")

        if name in ("watch", "duel", "models"):  # These need a loaded model first.
            self.push_screen(screen("models")(screen("duel" if name == "duel" else "watch"), ask=name == "models"))
        else:
            self.push_screen(screen(name)(*arguments))

    def action_interrupt(self) -> None:
        self.exit(return_code=130)

    async def action_back(self) -> None:
        if len(self.screen_stack) > 2:
            self.clear_notifications()
            self.pop_screen()
        else:
            self.exit()

    def action_help(self) -> None:
        from textual.widgets import Markdown, Static  # Markdown is slow to import

        text = getattr(self.screen, "HELP", None) or ""
        self.push_screen(Dialog("Help", Markdown(text) if isinstance(text, str) else Static(text)))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "command_palette" or (
            not isinstance(self.screen, ModalScreen) and getattr(self.screen, "PALETTE", True)
        )

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        """Whatever a key does on this screen."""
        listed = {"", "Copy selected text", "Focus next", "Focus previous"}  # Textual gives these to every screen.
        for node, binding, enabled, _ in screen.active_bindings.values():
            title = (binding.tooltip or binding.description).capitalize()
            if enabled and (node is screen or binding.show) and not binding.system and title not in listed:
                listed.add(title)
                run = lambda action=binding.action, node=node: self.run_action(action, node)  # noqa: E731
                yield SystemCommand(title, f"Key: {self.get_key_display(binding)}", run)
        yield SystemCommand("Quit fovtui", "Key: ^c", self.exit)

    def handled(self, error: Exception) -> bool:
        """An expected failure is a message, never a traceback. Work in the background may fail and the app go on."""
        cause = error.error if isinstance(error, WorkerFailed) else error
        if not isinstance(cause, FovtuiError | OSError):
            return False
        if cause is error:
            self.failure = cause
            self.exit()
        else:
            self.call_later(show_error, self, cause)
        return True
