"""Home: the study's front page. All that is slow, imports included, waits until the first frame is on screen."""

import asyncio
from typing import TYPE_CHECKING, ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid
from textual.content import Content
from textual.screen import Screen
from textual.widgets import OptionList, Static
from textual.widgets.option_list import Option

from fovtui.search.frame import CENTER
from fovtui.text import count
from fovtui.ui.graphics.picture import PictureView
from fovtui.ui.widgets.chrome import KeyBar, TitleBar, plain

if TYPE_CHECKING:
    from fovtui.stimuli.sets import SceneSet
    from fovtui.study.groups import Overview
    from fovtui.ui.app import FovtuiApp
    from fovtui.ui.graphics.raster import Layers

# Under each heading, a screen's name with its key, its title and what it is for.
_MENU = {
    "Try": {
        "watch": ("w", "Watch", "a model search, live"),
        "duel": ("d", "Duel", "you against a model"),
        "models": ("m", "Models", "download one, or connect"),
        "scenes": ("s", "Scenes", "built in, or your own"),
    },
    "Collect": {
        "check": ("c", "Check", "can a model do the task?"),
        "run": ("u", "Run", "models on many trials"),
        "pilot": ("t", "Pilot", "set one up, for people"),
        "play": ("p", "Play", "a participant's session"),
        "import": ("i", "Import", "eye movements, or a study"),
    },
    "Understand": {
        "results": ("r", "Results", "who searches like whom?"),
        "episodes": ("e", "Episodes", "browse, replay, overlay"),
        "groups": ("g", "Groups", "compare, rename, remove"),
    },
}
_ITEMS = {name: item for items in _MENU.values() for name, item in items.items()}


def _item(key: str, title: str, text: str = "") -> Content:
    return Content.assemble((f" {key}  ", "bold $accent"), (f"{title:<9} ", "bold"), (text, "$text-muted"))


def _cover(scenes: "SceneSet | None") -> "Layers":
    """One look at a target. Participants pass this page, so the scene is one that nobody will search."""
    from fovtui.search.foveation import Glimpse
    from fovtui.search.marks import scanpath
    from fovtui.stimuli.images import open_scene
    from fovtui.stimuli.sets import unused_trial
    from fovtui.ui.graphics.raster import Layers

    trial = unused_trial(scenes.trials if scenes else ())
    gaze = trial.boxes[0].center
    return Layers(Glimpse(open_scene(trial), "gist-8", gaze).image, scanpath([CENTER, gaze]))


class HomeScreen(Screen[None]):
    HELP = """\
A searcher sees a scene sharply only where it looks, and must find a named object or say that it is absent. The
searcher is a vision-language model or a person; both follow the same rules.

- A **fixation** is a place looked at, and a **glimpse** is what is seen from there.
- A **trial** is a picture and a target. An **episode** is one search of it, and its **scanpath** is its fixations.
- A **condition** says how much blurs: `geisler-perry` is human acuity, and `gist-16` is 16 times coarser.
- A **group** is one searcher's episodes, and the **study** is the one file that holds everything recorded.

`?` gives help on every screen, `ctrl+p` lists its commands, and `ctrl+c` quits. For scripts, `fovtui --help` lists the
commands. `fovtui doctor` tells how to get sharper pictures than half cells.
"""
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (120, "wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(key, f"open('{name}')", title, show=False) for name, (key, title, _) in _ITEMS.items()),
        Binding("enter", "select", "open", priority=True),
        Binding("q", "app.quit", "quit"),
    ]
    app: "FovtuiApp"

    def __init__(self) -> None:
        super().__init__()
        self._bar, self._picture = TitleBar(""), PictureView()
        self._facts, self._next = Static(id="facts"), Static(id="next")
        self._pictured: str | None = None  # the set whose kind of scene is shown

    def compose(self) -> ComposeResult:
        rows: list[Option] = []
        for heading, items in _MENU.items():
            rows.append(Option(f"\n{heading}" if rows else heading, disabled=True))
            rows += [Option(_item(*item), name) for name, item in items.items()]
        yield self._bar
        yield Grid(OptionList(*rows, compact=True), self._picture, self._facts, id="front")
        yield self._next
        yield KeyBar()

    def on_mount(self) -> None:
        self._bar.set("a lab for foveated visual search", f"pictures in {self.app.terminal.renderer}")

    def on_screen_resume(self) -> None:
        self.call_after_refresh(self._fill)

    @work(exclusive=True, group="front")
    async def _fill(self) -> None:
        await self.app.writes_taken()
        from fovtui.study.groups import overview

        self._show(await asyncio.to_thread(overview, self.app.study))
        scenes = self.app.state.scenes
        if self.is_active and self._pictured != (spec := scenes.spec if scenes else "objects"):
            await self.app.show({self._picture: await asyncio.to_thread(_cover, scenes)})
            self._pictured = spec

    def _show(self, study: "Overview") -> None:
        state = self.app.state
        holds = [count(study.episodes, "episode"), count(len(study.groups), "group")]
        lines = [plain(self.app.study.path.name, "bold"), plain(" · ".join(holds))]
        chosen = [f"{count(study.participants, 'participant')} in the pilot"] if study.participants else []
        chosen += [f"{count(study.hidden, 'group')} hidden"] if study.hidden else []
        chosen += [f"scenes: {state.scenes.name if state.scenes else 'objects'}"]
        chosen += [f"model: {state.model}"] if state.model else []
        most = max(self._facts.size.height - len(lines) - len(chosen), 1)
        shown = study.groups if len(study.groups) <= most else study.groups[: most - 1]
        lines += [plain(f"{group.episodes:>7,}  ", "$text-muted") + plain(group.label) for group in shown]
        if more := len(study.groups) - len(shown):
            lines.append(plain(f"{'':9}and {more:,} more", "$text-muted"))
        self._facts.update(Content("\n").join([*lines, plain("\n".join(chosen), "$text-muted")]))
        name, why = study.next_step
        self._next.update(Content.assemble(("Next", "bold $primary"), (f"  {_ITEMS[name][0]}  ", "bold $accent"), why))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.action_open(str(event.option.id))

    def action_select(self) -> None:
        self.query_one(OptionList).action_select()

    def action_open(self, name: str) -> None:
        if name == "play":
            from fovtui.ui.screens.pilot import start_session

            self.run_worker(start_session(self.app), exclusive=True)
        else:
            self.app.open_screen(name)
