"""Overlay: several searchers' scanpaths on one scene."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.geometry import Size
from textual.screen import Screen
from textual.widgets import SelectionList, Static

from fovtui.analysis.episodes import PEOPLE
from fovtui.formats.animation import backdrop, group_name, legend_names, overlay, save_png
from fovtui.protocols.transcript import outcome_name
from fovtui.search.foveation import Scene
from fovtui.study.filters import on_trial
from fovtui.study.participants import note_sighting
from fovtui.study.read import read_records
from fovtui.study.records import Record
from fovtui.study.searchers import read_searchers
from fovtui.study.store import Study
from fovtui.text import count
from fovtui.ui.graphics.picture import PictureView
from fovtui.ui.graphics.raster import Layers
from fovtui.ui.screens.viewer import fit_stage
from fovtui.ui.widgets.chrome import KeyBar, TitleBar, plain
from fovtui.ui.widgets.saving import save_as
from fovtui.ui.widgets.transcript import verdict_line

if TYPE_CHECKING:
    from fovtui.ui.app import FovtuiApp

MOST_OVERLAID = 1000
_BARS = 3  # rows: the title, the status and the keys


def _reference(own: Record, others: Sequence[tuple[Record, str]]) -> str | None:
    """The report's order of preference, among the groups on this one trial: eye tracker, pilot, duel, then size."""
    kinds = PEOPLE[: PEOPLE.index(own.searcher.kind)] if own.searcher.kind in PEOPLE else PEOPLE
    sizes = Counter(
        (kinds.index(record.searcher.kind), record.condition != own.condition, group)
        for record, group in others
        if record.searcher.kind in kinds
        and (record.condition == own.condition or record.searcher.kind == "eye-tracker")
    )
    return min(sizes, key=lambda key: (*key[:2], -sizes[key]))[2] if sizes else None


def _on_trial(study: Study, own: Record, picture: str | None) -> list[tuple[Record, str]]:
    """With their groups' names. The episode comes first, whether it is measured or not, then its group and people."""
    selection = on_trial(study, replace(own.trial, picture=own.trial.picture or picture))
    searchers = read_searchers(study).items()
    ours = [row for row, who in searchers if who.key == own.searcher.key]
    people = [row for row, who in searchers if who.kind in PEOPLE]
    records = {own.id: own}
    for part in (
        replace(selection, searcher_ids=ours, conditions=[own.condition], hidden=True),
        replace(selection, searcher_ids=people),
        selection,
    ):
        for record in list(read_records(study, part, steps=False, order="group", limit=MOST_OVERLAID)):
            records.setdefault(record.id, record)
    return [(record, group_name(record)) for record in list(records.values())[:MOST_OVERLAID]]


def _summary(records: Sequence[Record]) -> Content:
    if len(records) == 1:
        return verdict_line(records[0])
    outcomes = Counter(map(outcome_name, records)).most_common()
    listed = ", ".join(f"{name} {number:,}" for name, number in outcomes)
    return plain(f"{count(len(records), 'scanpath')}: {listed}", "$text-muted")


class OverlayScreen(Screen[None]):
    HELP = """\
Scanpaths on this trial: at first the episode's own group and the people that it would be compared with. Practice,
repeats and excluded people are left out. The green box is the target. With one group shown, each seed or participant
has a colour; with several, each group has. With more than three scanpaths, a ring marks where each one ends.

| Key | Does |
|---|---|
| `↑` `↓` `space` | Show or hide a group |
| `e` | Export the figure as a PNG |
"""
    CSS_PATH = "viewing.tcss"
    AUTO_FOCUS = "SelectionList"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "toggle_group", "show/hide group", priority=True),
        Binding("e", "export", "export PNG"),
        Binding("escape,q", "app.back", "back"),
    ]
    app: "FovtuiApp"

    def __init__(self, record: Record) -> None:
        super().__init__()
        self.record, self.trial = record, record.trial
        self._stage = Horizontal()
        self.shown: list[Record] = []
        self._all: list[tuple[Record, str]] = []
        self._scene: Scene | None = None
        self.bar, self._picture, self._legend = TitleBar("overlay"), PictureView(), Static(id="legend")
        self._groups: SelectionList[str] = SelectionList(compact=True)
        self._status = Static(id="status", classes="muted")

    def compose(self) -> ComposeResult:
        yield self.bar
        with self._stage:
            yield self._picture
            yield Vertical(self._groups, id="side")
        yield VerticalScroll(self._legend, id="legend-room")
        yield self._status
        yield KeyBar()

    def on_resize(self) -> None:
        room = Size(self.size.width, self.size.height - _BARS)
        fit_stage(self._stage, self._picture, room, self.app.terminal.cell, share=0.12)

    def on_mount(self) -> None:
        self.run_worker(self._load())

    async def _load(self) -> None:
        study = self.app.study
        self._scene, missing = await asyncio.to_thread(backdrop, study, self.trial)
        note_sighting(study, self.app.state.participant, self._scene.key)
        self._all = await asyncio.to_thread(_on_trial, study, self.record, self._scene.key)
        first = [group for group in (self._all[0][1], _reference(self.record, self._all)) if group]
        groups = dict.fromkeys([*first, *(group for _, group in self._all)])
        self._groups.add_options([(plain(group), group, group in first) for group in groups])
        self._groups.highlighted = 0
        self._status.set_class(bool(missing), "wrapped")
        self._status.update(plain(missing))
        self.on_selection_list_selected_changed()

    def on_selection_list_selected_changed(self) -> None:
        if not (scene := self._scene):
            return
        chosen = [(record, group) for record, group in self._all if group in self._groups.selected]
        self.shown = [record for record, _ in chosen]
        marks, legend = overlay(self.shown)
        self.bar.set(f"{self.trial.target} · {self.trial.image}", count(len(chosen), "scanpath"))
        members = defaultdict(list)
        for record, name in zip(self.shown, legend_names(self.shown), strict=True):
            members[name].append(record)
        width = max(map(len, legend), default=0)
        lines = [
            Content.assemble(
                ("━━ ", "rgb({},{},{})".format(*color)), plain(f"{name:<{width}}  "), _summary(members[name])
            )
            for name, color in legend.items()
        ]
        self._legend.update(Content("\n").join(lines))
        self.run_worker(self.app.show({self._picture: Layers(lambda: scene.frame, marks)}))

    def action_toggle_group(self) -> None:
        self._groups.action_select()

    def action_export(self) -> None:
        if records := self.shown:
            save_as(self, f"scanpaths-{records[0].id}.png", lambda path: save_png(self.app.study, records, path))
