"""A person's search: the glimpse, the aim, and the keys that turn into directives."""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.geometry import Offset, Size
from textual.message import Message
from textual.timer import Timer
from textual.widgets import Static

from fovtui.errors import FovtuiError
from fovtui.formats.animation import truth
from fovtui.protocols.attempt import Attempt, now
from fovtui.protocols.pilot.session import TIME_UP, begin
from fovtui.search.episode import Directive, Episode, Step
from fovtui.search.foveation import Glimpse
from fovtui.search.frame import CENTER, HEIGHT, WIDTH, Point
from fovtui.search.marks import FRAME, Mark
from fovtui.study.records import Record
from fovtui.ui.graphics.picture import PictureView, clock
from fovtui.ui.graphics.raster import Layers, Raster, fit, fovea
from fovtui.ui.graphics.terminal import Terminal
from fovtui.ui.widgets import aiming
from fovtui.ui.widgets.aiming import Aim
from fovtui.ui.widgets.chrome import keys, plain

if TYPE_CHECKING:
    from fovtui.ui.app import FovtuiApp

SEARCH_HELP = Content.from_markup("""\
You see the scene sharply only where you look, in the white ring. First aim, then look.

  [b $accent]q w e[/]      Each key aims at that ninth of the scene. A second key
  [b $accent]a s d[/]      picks a ninth of that ninth, and a third does so again.
  [b $accent]z x c[/]      The number pad works too, with Num Lock on.

  [b $accent]← ↓ ↑ →[/]    Nudge the aim (or [b $accent]h j k l[/]). [b $accent]backspace[/] undoes a key.
  [b $accent]space[/]      Look where you aim. Or click where you want to look.

  [b $accent]f[/], [b $accent]enter[/]   Found: the object is where you aim.
  [b $accent]n[/], [b $accent]enter[/]   It is not there.""")
_ANSWERS: dict[str, Literal["FOUND", "ABSENT"]] = {"f": "FOUND", "n": "ABSENT"}
# Any other key is no response: some terminals report even Shift.
_KEYS = {*aiming.AIMING_KEYS, *_ANSWERS, "space", "enter"}
_DOUBLE_CLICK_S = 0.4
_RESTING_S = 0.02  # an aim that stays this long may be looked at next

Pictures = tuple[dict[PictureView, Layers], dict[PictureView, Raster]]


class PersonSearch(Horizontal):
    """Takes keys only during `run`. A directive needs two different keys, so none can repeat."""

    app: "FovtuiApp"

    class Prompt(Message):
        def __init__(self, words: Content) -> None:
            super().__init__()
            self.words = words

    def __init__(self) -> None:
        super().__init__()
        self.attempt: Attempt | None = None
        self.episode = Episode()  # may be a step ahead of the attempt's, which is the saved one
        self.aim = Aim(CENTER)
        self.under_way = False
        self.time_limit: float | None = None  # seconds, on the clock of the response time
        self.scene_width: int | None = None  # in picture pixels; None takes all the room
        self.drawn_at: float | None = None  # None while there is no glimpse to respond to
        self.scene, self._fovea = PictureView("main"), PictureView("inset")
        self._first: Pictures = {}, {}
        self._ahead: tuple[Point, asyncio.Task[Pictures]] | None = None  # the glimpse at the aim, not yet shown
        self._deadline: Timer | None = None
        self._keys: list[tuple[str, float]] = []
        self._answer: Literal["FOUND", "ABSENT"] | None = None
        self._caption = Static(classes="caption muted centered")
        self._side = Vertical(self._fovea, self._caption, id="side")
        self._saving = asyncio.Lock()
        self._ended: asyncio.Queue[FovtuiError | None] = asyncio.Queue()
        self._stopped_at: float | None = None
        self._hidden = 0.0  # seconds of this step for which the scene was covered
        self._clicked = Offset(), float("-inf")

    def compose(self) -> ComposeResult:
        yield self.scene
        yield self._side

    def on_mount(self) -> None:
        self.add_class(self.app.terminal.display)

    def on_unmount(self) -> None:
        self._drop_ahead()

    @property
    def _half_cells(self) -> bool:
        return self.app.terminal.display == "half-cells"

    def widest_to_hold(self) -> int:
        """The scene's present width, less whatever holding it to whole rows would push out of this window."""
        widths = range(self.shown_as()["scene_pixels"][0], 0, -1)
        return next((width for width in widths if fits(self.app.size, window_for(width, self.app.terminal))), 0)

    def hold_size(self) -> Size:
        """Give the scene its fixed width, if it has one, in the terminal's present cells. Returns the window needed."""
        if not self.scene_width:
            return Size()
        cells = scene_cells(self.scene_width, self.app.terminal)
        self.scene.styles.width, self._side.styles.width = cells.width, side_columns(cells)
        return window_for(self.scene_width, self.app.terminal)

    def _contents(self, glimpse: Glimpse) -> dict[PictureView, Layers]:
        seen, gaze = cache(glimpse.image), aiming.gaze_mark(glimpse.fixation)
        if self._half_cells:
            return {self.scene: Layers(seen, [gaze]), self._fovea: Layers(seen, window=fovea(glimpse.fixation))}
        return {self.scene: Layers(seen, [*aiming.THIRDS, gaze], smooth=False)}

    async def _pictures(self, point: Point, after: float = 0) -> Pictures:
        """The glimpse from a point, ready to be sent."""
        assert self.attempt
        contents = self._contents(Glimpse(self.attempt.scene, self.attempt.record.condition, point))
        await asyncio.sleep(after)
        return contents, await self.app.encode(contents)

    def _prepare_ahead(self, point: Point) -> None:
        """Make the glimpse at the aim while the person aims. The terminal gets none of it until they look."""
        if not (self._ahead and self._ahead[0] == point):
            self._drop_ahead()
            self._ahead = point, asyncio.create_task(self._pictures(point, after=_RESTING_S))

    def _drop_ahead(self) -> None:
        if self._ahead:
            self._ahead[1].cancel()
        self._ahead = None

    async def teach(self, key: str | None = None) -> None:
        """Show the aiming lesson: from its start, or after one more key."""
        self.aim = aiming.moved(self.aim, key) if key else Aim(CENTER)
        self._caption.update("In a trial, this place magnifies where you look.", layout=False)
        await self.app.show({self.scene: aiming.lesson(self.aim, self._half_cells)})

    async def prepare(self, record: Record) -> None:
        """Do all that takes time while the cue is up, so that the trial starts at once, whatever it holds."""
        self.attempt = attempt = await asyncio.to_thread(Attempt, self.app.study, record)
        await asyncio.to_thread(attempt.scene.prepare, record.condition)
        self._first = await self._pictures(CENTER)

    def shown_as(self) -> dict[str, Any]:
        terminal = self.app.terminal
        columns, rows = fit(FRAME, self.scene.content_region, terminal.cell).size
        pixels = [columns * terminal.dots[0], rows * terminal.dots[1]]
        return {"scene_cells": [columns, rows], "scene_pixels": pixels, "window": list(self.app.size)}

    async def run(self) -> Record:
        """The prepared trial, from its first glimpse until its last step is saved."""
        attempt = self.attempt
        assert attempt
        provenance = attempt.record.provenance | self.app.terminal.facts | self.shown_as()
        attempt.record, self.episode = replace(attempt.record, provenance=provenance, started=now()), attempt.episode
        self._caption.update("the white ring, magnified", layout=False)
        self.under_way = True
        try:
            await asyncio.to_thread(begin, self.app.study, attempt)
            self._await_response(await self._send(self._first), CENTER)
            if error := await self._ended.get():
                raise error
        finally:
            self.under_way = False
        return attempt.record

    async def reveal(self, scanpaths: Sequence[Mark]) -> None:
        """Show the sharp scene of the finished trial, with scanpaths and the target."""
        assert self.attempt
        record, frame = self.attempt.record, self.attempt.scene.frame
        marks = [*scanpaths, *truth(record.trial)]
        contents, boxes = {self.scene: Layers(frame.copy, marks)}, record.trial.boxes
        if boxes:
            contents[self._fovea] = Layers(frame.copy, window=fovea(boxes[0].center))
        self._caption.update(plain(f"the {record.trial.target}" if boxes else ""), layout=False)
        await self.app.show(contents)

    def hide(self) -> None:
        self.drawn_at = None
        self._drop_ahead()
        self.scene.clear()
        self._fovea.clear()

    def stop_clock(self) -> None:
        self._stopped_at = clock()

    def restart_clock(self) -> None:
        """Time behind help or a window that is too small is not time spent on the glimpse."""
        if self._stopped_at is not None and self.drawn_at is not None:
            hidden = clock() - max(self._stopped_at, self.drawn_at)
            self.drawn_at, self._hidden = self.drawn_at + hidden, self._hidden + hidden
        self._stopped_at = None
        self._watch_the_time()

    def _time_left(self, time: float) -> float:
        if self.time_limit is None or self.drawn_at is None:
            return math.inf
        return self.time_limit - sum(step.seconds for step in self.episode.steps) - (time - self.drawn_at)

    def _watch_the_time(self) -> None:
        if self._deadline:
            self._deadline.stop()
        left = self._time_left(clock())
        if left == math.inf or self._stopped_at is not None:
            return
        if left > 0:
            self._deadline = self.set_timer(left, lambda: self.call_later(self._watch_the_time))
        elif self._answer:  # It was given in time, and may still be confirmed.
            self.scene.clear()
            self._fovea.clear()
        else:
            self._time_up()

    def _time_up(self) -> None:
        assert self.drawn_at is not None
        step = Step(None, self._time_left(self.drawn_at), detail=self._detail("keyboard"))
        self._advance(self.episode.apply(step).end("cap", TIME_UP))

    def _await_response(self, drawn_at: float, fixation: Point) -> None:
        if self.under_way:
            self.drawn_at, self.aim, self._keys, self._answer, self._hidden = drawn_at, Aim(fixation), [], None, 0
            self._prompt()
            self._watch_the_time()

    def _prompt(self) -> None:
        if self._answer:
            question = "Found it where you aim?" if self._answer == "FOUND" else "It is not there?"
            words = plain(question + "   ", "bold $warning") + keys(enter="yes", backspace="no")
        else:
            words = keys(**{"qwe asd zxc": "aim", "←↓↑→": "nudge"}, space="look", f="found", n="not there")
        self.post_message(self.Prompt(words))

    def press(self, key: str, time: float) -> None:
        if self.drawn_at is None or time < self.drawn_at or key not in _KEYS:
            return

        if self._answer and key == "enter":
            self._respond(Directive(self._answer, self.aim.point if self._answer == "FOUND" else None), "keyboard")
            return
        if self._answer and _ANSWERS.get(key) == self._answer:
            return
        if self._time_left(time) <= 0:
            self._time_up()
            return
        self._keys.append((key, time - self.drawn_at))
        if self._answer or key in _ANSWERS:
            self._answer = None if self._answer and key not in _ANSWERS else _ANSWERS[key]
            self._prompt()
            self._move(self.aim)
        elif key in ("space", "enter"):
            self._look(self.aim.point, "keyboard")
        else:
            self._move(aiming.moved(self.aim, key))

    def _point_at(self, cell: Offset) -> Point | None:
        points = (picture.raster.point_at(cell) for picture in (self.scene, self._fovea) if picture.raster)
        return next((point for point in points if point and 0 <= point.x <= WIDTH and 0 <= point.y <= HEIGHT), None)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.drawn_at is not None and (point := self._point_at(event.screen_offset)):
            self._prepare_ahead(point)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        cell, (last_cell, last_time) = event.screen_offset, self._clicked
        point = self._point_at(cell)
        doubled = event.time - last_time < _DOUBLE_CLICK_S and cell.get_distance_to(last_cell) < 2
        if not point or event.button != 1 or doubled or self.drawn_at is None or event.time < self.drawn_at:
            return
        if self._time_left(event.time) <= 0:
            self._time_up()
            return
        self._clicked = cell, event.time
        self._keys.append(("click", event.time - self.drawn_at))
        self._look(point, "mouse")

    def _move(self, aim: Aim) -> None:
        self.aim = aim
        self.scene.mark(aiming.aim_marks(aim, self._half_cells))
        if aim.point != self.episode.fixations[-1]:
            self._prepare_ahead(aim.point)

    def _look(self, point: Point, device: str) -> None:
        if point == self.episode.fixations[-1]:
            self._keys.pop()  # A held or doubled key, which is not yet a response to this glimpse.
            if self.aim.chosen:
                self._move(Aim(point))  # As after any look, the next key divides the whole scene.
        else:
            self._respond(Directive("LOOK", point), device)

    def _respond(self, directive: Directive, device: str) -> None:
        """The step is timed at the key that decided it, not at the one that confirmed it."""
        self._advance(self.episode.apply(Step(directive, self._keys[-1][1], detail=self._detail(device))))

    def _detail(self, device: str) -> dict[str, Any]:
        assert self.attempt
        detail: dict[str, Any] = {"input": device, "keys": [[key, round(time * 1000, 1)] for key, time in self._keys]}
        if self._keys:
            first, last = self._keys[0][1], self._keys[-1][1]
            detail |= {"first_key_ms": round(first * 1000, 1), "aiming_ms": round((last - first) * 1000, 1)}
        if self._hidden:
            detail["hidden_ms"] = round(self._hidden * 1000, 1)
        # What differs from the start of the trial: the window was resized.
        detail |= {name: size for name, size in self.shown_as().items() if size != self.attempt.record.provenance[name]}
        return detail

    def _advance(self, episode: Episode) -> None:
        assert self.attempt
        self.drawn_at, self.episode = None, episode
        if episode.outcome:
            self.hide()
        else:
            self.run_worker(self._show(episode.fixations[-1]))
        self.run_worker(self._save(self.attempt, episode))

    async def _show(self, point: Point) -> None:
        if self._ahead and self._ahead[0] == point:
            pictures = await self._ahead[1]
        else:
            self._drop_ahead()
            pictures = await self._pictures(point)
        self._await_response(await self._send(pictures), point)

    async def _send(self, pictures: Pictures) -> float:
        """Pictures made before the window changed are made again, so that the clock starts when they really show."""
        contents, rasters = pictures
        now_fit = all(
            (raster.room, raster.terminal) == (view.content_region, self.app.terminal)
            for view, raster in rasters.items()
        )
        return await self.app.show(contents, rasters if now_fit and self.scene in rasters else None)

    async def _save(self, attempt: Attempt, episode: Episode) -> None:
        """Runs beside the drawing, so that keys still count while another writer holds the study."""
        async with self._saving:
            if not self.under_way:
                return
            try:
                await asyncio.to_thread(attempt.save, episode)
                if episode.outcome:
                    self._ended.put_nowait(None)
            except FovtuiError as error:
                self.under_way = False
                self._ended.put_nowait(error)


_BAR_ROWS = 3  # the title, the target's name and the keys
# The magnified picture's share of the window, and its fewest columns, as in app.tcss.
_SIDE_PERCENT, _LEAST_SIDE = 24, 30


def scene_cells(width: int, terminal: Terminal) -> Size:
    """The whole cells that come nearest to a scene this many picture pixels wide."""
    columns_per_row = WIDTH / HEIGHT * terminal.cell[1] / terminal.cell[0]
    rows = max(round(width / terminal.dots[0] / columns_per_row), 1)
    return Size(round(rows * columns_per_row), rows)


def side_columns(scene: Size) -> int:
    return max(scene.width * _SIDE_PERCENT // (100 - _SIDE_PERCENT), _LEAST_SIDE)


def fits(size: Sequence[int], least: Sequence[int]) -> bool:
    return size[0] >= least[0] and size[1] >= least[1]


def window_for(width: int, terminal: Terminal) -> Size:
    """The smallest window that shows a scene this wide."""
    scene = scene_cells(width, terminal)
    beside = side_columns(scene) + 1 if terminal.display == "half-cells" else 0
    return Size(scene.width + beside, scene.height + _BAR_ROWS)
