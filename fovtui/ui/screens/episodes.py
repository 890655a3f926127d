"""Episodes: browse and filter all that the study holds."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.message import Message
from textual.screen import Screen
from textual.widgets import DataTable, Input, Static

from fovtui.formats.animation import backdrop, group_name, path_until, rater_name, truth
from fovtui.formats.coco_search18.reference import adopt_reference
from fovtui.protocols.transcript import outcome_name
from fovtui.study.filters import Order, count_episodes
from fovtui.study.groups import list_groups
from fovtui.study.participants import note_sighting
from fovtui.study.read import newest_episode, read_records, record_by_id
from fovtui.study.records import EVERYTHING, Record, Selection
from fovtui.study.searchers import read_searchers
from fovtui.text import count, printable, shortened
from fovtui.ui.graphics.picture import PictureView
from fovtui.ui.graphics.raster import Layers
from fovtui.ui.screens.overlay import OverlayScreen
from fovtui.ui.screens.replay import ReplayScreen
from fovtui.ui.widgets.chrome import Choose, KeyBar, TitleBar, plain
from fovtui.ui.widgets.transcript import Transcript, verdict_line

if TYPE_CHECKING:
    from fovtui.ui.app import FovtuiApp

PAGE = 100  # episodes read at a time, so that a large study opens as quickly as a small one
_ORDERS: dict[Order, str] = {
    "newest": "newest first",
    "worst": "worst first",
    "longest": "most fixations first",
    "slowest": "slowest first",
}
_COLUMNS = "id", "searcher", "condition", "rater", "target", "present", "outcome", "at fixation", "time"
_NUMBERS = "id", "at fixation", "time"
# Where the table is too wide by more than this, these go. The preview has them.
_DROPPED = {"id": 0, "rater": 4}
_SHORTENED = {"target": 8, "condition": 9, "searcher": 8}  # then, each to no fewer cells than this
_WIDEST = 48


def _cells(record: Record) -> dict[str, str]:
    ms = sum(record.durations_ms) if record.response_ms is None else record.response_ms
    cells = (
        str(record.id),
        record.searcher.label or record.searcher.short_name,
        record.condition,
        record.rater + ("" if record.role == "measured" else f" ({record.role})"),
        record.trial.target,
        {True: "yes", False: "no", None: ""}[record.trial.present],
        {True: "✓ ", False: "✗ ", None: "  "}[record.right] + outcome_name(record),
        str(len(record.episode.fixations) - 1),
        f"{ms / 1000:4.1f}s" if ms > 0 else "",
    )
    return {column: " ".join(printable(cell).splitlines()) for column, cell in zip(_COLUMNS, cells, strict=True)}


def _widths(rows: Sequence[dict[str, str]], room: int) -> tuple[dict[str, int], int]:
    """The columns that the room holds, and their gap. Textual measures its own only after it may have drawn them."""
    widths = {name: min(max(map(cell_len, [name, *(row[name] for row in rows)])), _WIDEST) for name in _COLUMNS}

    def excess() -> int:
        return sum(widths.values()) + len(widths) + 1 - room

    for name, bearable in _DROPPED.items():
        if excess() > bearable:
            del widths[name]
    while excess() > 0 and (spare := [name for name, least in _SHORTENED.items() if widths[name] > least]):
        widths[max(spare, key=widths.__getitem__)] -= 1
    return widths, 2 if -excess() >= len(widths) else 1


def _fitted(column: str, cell: str, width: int) -> Text:
    cell = shortened(cell, width) if column == "searcher" else cell
    text = Text(cell.rjust(width) if column in _NUMBERS else cell)
    text.truncate(width, overflow="ellipsis")
    text.pad_left(1)
    return text


class _Table(DataTable[Text]):
    class Resized(Message):
        pass

    def on_resize(self) -> None:
        self.post_message(self.Resized())


class EpisodesScreen(Screen[None]):
    HELP = """\
Everything in the study. ✓ and ✗ say whether the answer was right, its place included. A **miss** is ABSENT when the
target is present, and a **false alarm** is FOUND when it is not. The start is fixation 0. The rater is a model's seed,
or a person's ID.

| Key | Does |
|---|---|
| `enter` | Replay the episode step by step |
| `g` | Show one group, or all |
| `w` | Worst first: wrong answers, then failures, each with the most fixations first. Again for the newest first |
| `s` | Sort: the newest, the worst, the most fixations or the slowest first |
| `o` | Overlay this group's scanpaths on the scene, with the people's |
| `/` | Filter by words, all of which must match: a searcher, condition, target, picture, rater or outcome, or \
`wrong`, `right`, `miss`, `false alarm`, `wrong place`, `present`, `not present` |
| `esc` | Leave the filter, or go back |
"""
    CSS_PATH = "viewing.tcss"
    AUTO_FOCUS = "DataTable"
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (140, "wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "replay", "replay", priority=True),
        Binding("g", "group", "group", tooltip="show one group, or all"),
        Binding("w", "worst", "worst first"),
        Binding("slash", "filter", "filter", key_display="/"),
        Binding("o", "overlay", "overlay", tooltip="overlay scanpaths"),
        Binding("s", "sort", "sort"),
        Binding("escape,q", "leave", "back"),
    ]
    app: "FovtuiApp"

    def __init__(self, searcher_id: int | None = None, condition: str | None = None) -> None:
        super().__init__()
        self.study = self.app.study
        self.filter = Selection(
            searcher_ids=[searcher_id] if searcher_id else None,
            conditions=[condition] if condition else None,
            hidden=bool(searcher_id),
        )
        self.order: Order = "newest"
        self.records: list[Record] = []
        self._rows: list[dict[str, str]] = []
        self._columns: object = None
        self._read, self._more = 0, False
        self._turning = asyncio.Lock()
        self._newest: int | None = None
        self.bar, self._picture, self._about = TitleBar("episodes"), PictureView(), Static(id="about")
        self._transcript = Transcript()
        self._table = _Table(cursor_type="row", cell_padding=0)
        self._input = Input(placeholder="/ filter, for example: wrong, miss, false alarm, gist-16 cup", compact=True)

    def compose(self) -> ComposeResult:
        yield self.bar
        yield self._input
        with Container(id="browser"):
            yield self._table
            with Container(id="preview"):
                yield self._picture
                yield self._about
                yield self._transcript
        yield KeyBar()

    def on_mount(self) -> None:
        self._load(adopt=True)

    def on_screen_resume(self) -> None:
        """An episode that was run again has joined the study."""
        if self._newest is not None and self._newest != newest_episode(self.study):
            self._load(stay=True)
        self._preview()

    @work(group="load", exclusive=True)
    async def _load(self, *, adopt: bool = False, stay: bool = False, pause: float = 0) -> None:
        await asyncio.sleep(pause)
        if adopt:
            await asyncio.to_thread(adopt_reference, self.study)
        self._newest = await asyncio.to_thread(newest_episode, self.study)
        await self._read_page(first=True, stay=stay)
        if not self.records:
            self.workers.cancel_group(self, "preview")
            self._picture.clear()
            self._transcript.show(None)
            empty = "No episodes yet. Watch a model, play a pilot, or bring some in with `fovtui import`."
            self._about.update(plain("No episode matches." if self.filter != EVERYTHING else empty))
        shown = [self.study.path.name]
        if self.filter.searcher_ids:
            searchers = await asyncio.to_thread(read_searchers, self.study)
            shown += [who.label or who.name for row, who in searchers.items() if row in self.filter.searcher_ids]
        title = " · ".join([*shown, *(self.filter.conditions or ()), _ORDERS[self.order]])
        self.bar.set(title)
        await asyncio.sleep(0.15)  # The count holds the study, so the preview goes first.
        self.bar.set(title, count(await asyncio.to_thread(count_episodes, self.study, self.filter), "episode"))

    async def _read_page(self, *, first: bool = False, stay: bool = False) -> None:
        """The first page in place of all that is listed, or else the next. `stay` keeps the cursor on its episode."""
        async with self._turning:
            if not (first or self._more):
                return
            offset, limit = 0 if first else self._read, self._read + PAGE if stay else PAGE
            asked = selection, order = self.filter, self.order

            read = partial(read_records, self.study, selection, steps=False, order=order, limit=limit, offset=offset)
            page = await asyncio.to_thread(lambda: list(read()))
            if asked != (self.filter, self.order):
                return
            kept = self.current.id if self.current and stay else None
            if first:
                self.records, self._rows = [], []
                self._table.clear()
            listed = {record.id for record in self.records}  # A run may add episodes between two pages.
            for record in page:
                if record.id not in listed:
                    self.records.append(record)
                    self._rows.append(_cells(record))
            self._read, self._more = offset + len(page), len(page) == limit
            self._fill_table()
            if kept:
                self._table.move_cursor(row=next((n for n, each in enumerate(self.records) if each.id == kept), 0))

    @on(_Table.Resized)
    def _fill_table(self) -> None:
        table, row = self._table, self._table.cursor_row
        widths, gap = _widths(self._rows, table.size.width - 1)
        if self._columns != (widths, gap):
            self._columns = widths, gap
            table.clear(columns=True)
            for name, width in widths.items():
                table.add_column(_fitted(name, name, width), width=width + gap)
        rebuilt = not table.row_count
        for cells in self._rows[table.row_count :]:
            table.add_row(*(_fitted(name, cells[name], width) for name, width in widths.items()))
        if rebuilt and row:
            table.move_cursor(row=row)

    @property
    def current(self) -> Record | None:
        return self.records[self._table.cursor_row] if self.records else None

    def on_data_table_row_highlighted(self, event: DataTable.RowHighlighted) -> None:
        if self._more and not self._turning.locked() and event.cursor_row > len(self.records) - PAGE // 2:
            self.run_worker(self._read_page())
        if self.is_active:
            self._preview()

    async def _turn(self, by: int) -> Record | None:
        """Move the cursor for the replay."""
        row = self._table.cursor_row + by
        if row >= len(self.records):
            await self._read_page()
        if not 0 <= row < len(self.records):
            return None
        self._table.move_cursor(row=row)
        return self.records[row]

    @work(group="preview", exclusive=True)
    async def _preview(self) -> None:
        await asyncio.sleep(0.05)  # Rows that a held key passes are not drawn.
        if not (listed := self.current):
            return
        record = await asyncio.to_thread(record_by_id, self.study, listed.id) or listed
        scene, missing = await asyncio.to_thread(backdrop, self.study, record.trial)
        await asyncio.to_thread(note_sighting, self.study, self.app.state.participant, scene.key)
        who = f"\n{group_name(record)} · {rater_name(record)}"
        where = f"\nepisode {record.id} · {missing or record.trial.image}"
        self._about.update(verdict_line(record) + plain(who) + plain(where, "$text-muted"))
        self._transcript.show(record if self.has_class("wide") else None, truth=True)
        marks = path_until(record, len(record.episode.fixations) - 1) + truth(record.trial)
        await self.app.show({self._picture: Layers(lambda: scene.frame, marks)})

    def on_input_changed(self, event: Input.Changed) -> None:
        self.filter = replace(self.filter, words=event.value)
        self._load(pause=0.1)  # A word that is still being typed is not looked up.

    def action_worst(self) -> None:
        self.order = "newest" if self.order == "worst" else "worst"
        self._load()

    @work(group="ask", exclusive=True)
    async def action_sort(self) -> None:
        orders = list(_ORDERS)
        index = await self.app.push_screen_wait(Choose("Sort", list(_ORDERS.values()), orders.index(self.order)))
        if index is not None:
            self.order = orders[index]
            self._load()

    @work(group="ask", exclusive=True)
    async def action_group(self) -> None:
        groups = [group for group in await asyncio.to_thread(list_groups, self.study) if not group.hidden]
        choices, highlighted = [("all groups", EVERYTHING)], 0
        for group in groups:
            if self.current and self.current.searcher.key == group.searcher.key and not self.filter.searcher_ids:
                highlighted = len(choices)
            choices.append((f"{group.label}  ({group.episodes:,})", Selection(searcher_ids=[group.id])))
            if len(group.conditions) > 1:
                choices += [
                    (f"    {condition}  ({number:,})", Selection(searcher_ids=[group.id], conditions=[condition]))
                    for condition, number in group.conditions.items()
                ]
        index = await self.app.push_screen_wait(Choose("Group", [name for name, _ in choices], highlighted))
        if index is not None:
            self.filter = replace(choices[index][1], words=self.filter.words)
            self._load()

    def on_data_table_row_selected(self) -> None:
        self.action_replay()

    def action_replay(self) -> None:
        if self._input.has_focus:
            self._table.focus()
        elif self.current:
            self.app.push_screen(ReplayScreen(self.current, self._turn))

    def action_overlay(self) -> None:
        if self.current:
            self.app.push_screen(OverlayScreen(self.current))

    def action_filter(self) -> None:
        self._input.focus()

    async def action_leave(self) -> None:
        if self._input.has_focus:
            self._table.focus()
        else:
            await self.app.action_back()
