"""What Watch and the replay share: an episode's glimpses, fovea and words, and the keys that walk through them."""

import asyncio
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.geometry import Region, Size
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Static

from fovtui.formats.animation import chosen_look, glimpse_of, path_until, priority_at, truth
from fovtui.options import COORDINATES
from fovtui.protocols.transcript import prompts_of
from fovtui.search.foveation import Scene
from fovtui.search.frame import GLIMPSE_SIZE
from fovtui.search.marks import FRAME, tinted
from fovtui.searchers.identity import BUILT_IN_PROMPT
from fovtui.searchers.prompted.coordinates import Coordinates
from fovtui.searchers.prompted.prompts import Prompts
from fovtui.study.groups import stored_origin
from fovtui.study.participants import note_sighting
from fovtui.study.records import Record
from fovtui.study.store import Study
from fovtui.ui.graphics.picture import PictureView
from fovtui.ui.graphics.raster import FOVEA_DEG, Layers, fit, fovea
from fovtui.ui.screens.reader import ReaderScreen, Reading
from fovtui.ui.widgets.chrome import Dialog, KeyBar, TitleBar, plain
from fovtui.ui.widgets.transcript import LiveReply, Transcript

if TYPE_CHECKING:
    from fovtui.ui.app import FovtuiApp

VIEWER_KEYS = """\
| `←` `→` | Walk through the glimpses; `↑` `↓` scroll the steps |
| `w` | Read a step's words on the whole screen, or the conversation as the model gets it, and copy them |
| `t` | Show the truth: the target's box and each step's distance from it, or that it is absent |
| `i` | Show every setting, with the prompt |
| `v` | View the glimpse, the sharp scene, or the model's input |
| `h` | Hide or show the priority map, which glows where the searcher would like to look |
| `z` | Zoom: swap the scene and the magnified fovea |
"""
WALK_BINDINGS = [
    Binding("left", "walk(-1)", "walk", key_display="←→", tooltip="earlier glimpse"),
    Binding("right", "walk(1)", "later glimpse", show=False),
    Binding("up", "scroll_words(-3)", show=False),
    Binding("down", "scroll_words(3)", show=False),
]
WORDS = Binding("w", "words", "words", tooltip="read the words and the conversation")
MORE_BINDINGS = [
    Binding("t", "truth", "truth", tooltip="show or hide the target's box"),
    Binding("h", "priority", "map", tooltip="hide or show the priority map"),
    Binding("v", "view", "view", tooltip="view the sharp scene, or what the model was given"),
    Binding("z", "zoom", "zoom", tooltip="swap the scene and the fovea"),
    Binding("i", "settings", "settings", tooltip="show every setting"),
]
BACK = Binding("escape,q", "app.back", "back")
_BARS = 4  # rows: the title, the target, the status and the keys
_VIEWS = "glimpse", "sharp scene", "model's input"


class Viewer(Screen[None]):
    CSS_PATH = Path(__file__).with_name("viewing.tcss")
    app: "FovtuiApp"

    def __init__(self, name: str) -> None:
        super().__init__()
        self.record: Record | None = None
        self.scene: Scene | None = None
        self.reply: LiveReply | None = None
        self.settings: dict[str, str] = {}
        self.index = self._view = 0
        self._truth = self._seen_end = self._zoom = False
        self._show_priority, self._has_priority = True, False
        self._drawn: object = None
        self.bar, self.transcript = TitleBar(name), Transcript(reader_key="w")
        self._stage, self._settings = Horizontal(), Static(id="settings")
        self._main, self._inset = PictureView("main"), PictureView("inset")
        self._cue, self._caption = Static(classes="line"), Static(classes="line muted centered")
        self.status = Static(id="status")

    def compose(self) -> ComposeResult:
        yield self.bar
        yield self._cue
        with self._stage:
            yield self._main
            with Vertical(id="side"):
                yield self._inset
                yield self._caption
                yield self._settings
        yield self.transcript
        yield self.status
        yield KeyBar()

    def on_resize(self) -> None:
        (width, height), cell = self.size, self.app.terminal.cell
        self.set_class(cramped := width < 60, "cramped")
        self.set_class(height >= 36, "spacious")
        side = fit_stage(self._stage, self._main, Size(width, height - _BARS), cell, share=0.25, side=not cramped)
        square = round((side.width - 2) * cell[0] / cell[1])
        self._inset.styles.height = max(min(square, side.height * 2 // 3), 1)

    async def open_record(self, record: Record, scene: Scene) -> None:
        await asyncio.to_thread(note_sighting, self.app.study, self.app.state.participant, scene.key)
        self.settings = await asyncio.to_thread(main_settings, self.app.study, record)
        self._settings.update(listing(self.settings))
        self.record, self.scene, self.index, self._seen_end = record, scene, 0, False
        self.redraw()

    def close_record(self) -> None:
        self.record = self.scene = self._drawn = None
        self._cue.update("")
        self._settings.update("")
        self.transcript.show(None)
        self._main.clear()
        self._inset.clear()

    def redraw(self) -> None:
        record, scene = self.record, self.scene
        if not (record and scene):
            return
        trial, last = record.trial, len(record.episode.fixations) - 1
        answer = {True: " (present)", False: " (absent)", None: " (no labels)"}[trial.present] if self._truth else ""
        where = f"   {self._name_of(main=True)} · fixation {self.index}{f' of {last}' if self.index < last else ''}"
        stuck = "   stuck: it repeats one LOOK" if record.stuck else ""
        self._cue.update(
            Content.assemble(
                "Find: ",
                plain(trial.target, "bold $accent"),
                (answer, "$success"),
                (where, "$text-muted"),
                (stuck, "bold $warning"),
            ),
            layout=False,
        )
        self._caption.update(self._name_of(main=False), layout=False)
        self._seen_end |= self.index == last and record.episode.outcome not in (None, "interrupted")
        self.transcript.show(record, self.index, truth=self._truth or self._seen_end)

        glimpse = glimpse_of(record, scene, self.index)
        marks = chosen_look(record, self.index) + path_until(record, self.index) + (truth(trial) if self._truth else [])
        priority = priority_at(record, self.index)
        if self._has_priority != bool(priority):
            self._has_priority = bool(priority)
            self.refresh_bindings()
        priority = priority if self._show_priority else None
        state = glimpse, marks, priority, self._view, self._zoom
        if state == self._drawn:
            return
        self._drawn, seen = state, cache(glimpse.image)
        whole = [
            Layers(lambda: tinted(seen(), priority), marks),
            Layers(lambda: tinted(scene.frame, priority), marks),
            Layers(lambda: glimpse.image(record.searcher.settings.get("glimpse_size", GLIMPSE_SIZE))),
        ][self._view]
        pictures = (self._inset, self._main) if self._zoom else (self._main, self._inset)
        contents = dict(zip(pictures, (whole, Layers(seen, window=fovea(glimpse.fixation))), strict=True))
        self.run_worker(self.app.show(contents))

    def _name_of(self, *, main: bool) -> str:
        return f"fovea, {FOVEA_DEG}° across" if main == self._zoom else _VIEWS[self._view]

    def action_walk(self, by: int) -> None:
        if self.record:
            self.index = min(max(self.index + by, 0), len(self.record.episode.fixations) - 1)
            self.redraw()

    def action_scroll_words(self, lines: int) -> None:
        self.transcript.following = False
        self.transcript.scroll_relative(y=lines, animate=False)

    def action_words(self) -> None:
        if not (opened := self.record):
            return

        def read() -> Reading:
            return Reading(self.record or opened, self.reply, self._truth or self._seen_end)

        def back(fixation: int | None) -> None:
            if fixation is not None and reader.walked:
                self.action_walk(fixation - self.index)

        self.app.push_screen(reader := ReaderScreen(read, self.index), back)

    def action_settings(self) -> None:
        if self.record:
            self.app.push_screen(Dialog("Settings", Static(every_setting(self.app.study, self.record))))

    def action_truth(self) -> None:
        self._truth = not self._truth
        self.redraw()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "priority" or self._has_priority

    def action_priority(self) -> None:
        self._show_priority = not self._show_priority
        self.redraw()

    def action_view(self) -> None:
        by_model = self.record and self.record.searcher.kind == "model"
        self._view = (self._view + 1) % (3 if by_model else 2)
        self.redraw()

    def action_zoom(self) -> None:
        self._zoom = not self._zoom
        self.redraw()


def _prompt_name(study: Study, record: Record) -> str:
    settings = record.searcher.settings
    if path := stored_origin(study, record.searcher).get("prompt"):
        return Path(path).name
    if (scale := settings.get("coordinates")) in COORDINATES:
        built_in = Prompts().asking_in(Coordinates.named(scale, settings.get("glimpse_size", GLIMPSE_SIZE)))
        return BUILT_IN_PROMPT if prompts_of(record) == built_in else "its own"
    return "its own"


def main_settings(study: Study, record: Record) -> dict[str, str]:
    """Those that people change most, first."""
    who, settings = record.searcher, record.searcher.settings
    shown = {}
    if prompts_of(record):
        budget = settings.get("thinking")
        shown["prompt"] = _prompt_name(study, record)
        shown["thinking"] = f"{budget:,} tokens" if budget and isinstance(budget, int) else "off"
    if who.kind == "model" and "temperature" in settings:
        shown["temperature"] = str(settings["temperature"])
    if prompts_of(record):
        shown["memory"] = str(settings.get("memory") or "all")
    shown["condition"] = record.condition
    shown["seed" if who.kind in ("model", "program") else "person"] = record.rater
    return shown | {"picture": record.trial.image}


def listing(facts: Mapping[str, object]) -> Content:
    width = max(map(len, facts), default=0)
    return Content("\n").join(
        plain(f"{name:<{width}}  ", "$text-muted") + plain("none" if value is None else str(value))
        for name, value in facts.items()
    )


def every_setting(study: Study, record: Record) -> Content:
    """What defines the episode's group, its prompt in full, and how it was run."""
    prompts, who = prompts_of(record), record.searcher
    facts = {"searcher": who.label or who.title, "target": record.trial.target}
    facts |= main_settings(study, record)
    facts |= {name: value for name, value in who.settings.items() if name not in facts}
    parts = [listing(facts | record.trial.factors | record.factors)]
    if prompts:
        parts += [plain("System prompt\n", "bold") + plain(prompts.system or "None.")]
        parts += [plain("With each glimpse\n", "bold") + plain(prompts.turn)]
    ran = {name: value for name, value in record.provenance.items() if not isinstance(value, dict | list)}
    if ran := ({"started": record.started} if record.started else {}) | ran:
        parts += [plain("How it ran\n", "bold") + listing(ran)]
    return Content("\n\n").join(parts)


_LEAST_SIDE, _MOST_SIDE, _LEAST_BELOW = 30, 56, 4


def fit_stage(
    stage: Widget, picture: Widget, room: Size, cell: tuple[int, int], *, share: float, side: bool = True
) -> Size:
    """Make the row just as high as the scene, and return the size of the panel.

    The panel gets at least `share` of the room's width, and the words under the row that much of its height.
    """
    beside = min(max(round(room.width * share), _LEAST_SIDE), _MOST_SIDE) if side else 0
    below = max(round(room.height * share), _LEAST_BELOW) if room.height >= 3 * _LEAST_BELOW else 0
    scene = fit(FRAME, Region(0, 0, max(room.width - beside, 1), max(room.height - below, 1)), cell)
    stage.styles.height = scene.height
    picture.styles.width = scene.width if side else room.width
    return Size(room.width - scene.width, scene.height)
