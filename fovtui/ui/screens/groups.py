"""Groups: what each one is, and renaming, hiding and removing them."""

import asyncio
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, ClassVar

from rich.table import Table
from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, VerticalScroll
from textual.content import Content
from textual.screen import Screen
from textual.widgets import OptionList, Static

from fovtui.study import groups
from fovtui.study.groups import Description, StoredSearcher, describe
from fovtui.text import count, printable
from fovtui.ui.widgets.chrome import Ask, Choose, Dialog, KeyBar, TitleBar, plain

if TYPE_CHECKING:
    from fovtui.ui.app import FovtuiApp


def _row(group: StoredSearcher) -> Content:
    label = plain(group.label, "$text-disabled" if group.hidden else "bold")
    return Content.assemble(
        (f"{group.episodes:>8,}  ", "$text-muted"), label, ("  hidden" if group.hidden else "", "$warning")
    )


class GroupsScreen(Screen[None]):
    HELP = """\
A **group** is all the episodes of one searcher with the same settings. Groups are never pooled.

| Key | Does |
|---|---|
| `↑` `↓` | Choose a group; `page up` and `page down` scroll its description |
| `enter` | List its episodes |
| `n` | Rename it. It still resumes |
| `h` | Hide it from reports and exports, or restore it. Nothing is deleted |
| `d` | Remove it and its episodes, for good |
| `c` | Compare it with another group than the nearest |
"""
    CSS_PATH = "setup.tcss"
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (120, "wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "episodes", "episodes", priority=True),
        Binding("n", "rename", "rename"),
        Binding("h", "hide", "hide/restore", tooltip="hide or restore"),
        Binding("d", "remove", "remove"),
        Binding("c", "compare", "compare", tooltip="compare with another group"),
        Binding("pagedown", "scroll_sheet(1)", show=False, priority=True),
        Binding("pageup", "scroll_sheet(-1)", show=False, priority=True),
        Binding("escape,q", "app.back", "back"),
    ]
    app: "FovtuiApp"

    def __init__(self) -> None:
        super().__init__()
        self._groups: list[StoredSearcher] = []
        self._beside: int | None = None  # the id of the group that was chosen for comparing
        self._bar, self._list, self._sheet = TitleBar("groups"), OptionList(compact=True), VerticalScroll(id="sheet")
        self._status = Static(id="status")

    def compose(self) -> ComposeResult:
        yield self._bar
        yield Container(self._list, self._sheet, id="browser")
        yield self._status
        yield KeyBar()

    def on_mount(self) -> None:
        self.run_worker(self._load())

    @property
    def _group(self) -> StoredSearcher:
        return self._groups[self._list.highlighted or 0]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self._groups) or action not in ("episodes", "rename", "hide", "remove", "compare")

    async def _load(self) -> None:
        self._groups = await asyncio.to_thread(groups.list_groups, self.app.study)
        at = self._list.highlighted or 0
        self._list.set_options(map(_row, self._groups))
        episodes = sum(group.episodes for group in self._groups)
        self._bar.set(right=f"{count(episodes, 'episode')} in {count(len(self._groups), 'group')}")
        self._list.highlighted = min(at, len(self._groups) - 1) if self._groups else None
        self._list.display = bool(self._groups)
        self.refresh_bindings()
        self._describe()

    def on_option_list_option_highlighted(self) -> None:
        self._describe()

    @work(exclusive=True, group="sheet")
    async def _describe(self) -> None:
        parts = [Static("No groups yet. Watch, Run, Play and Import make them.")]
        if self._groups:
            group = self._group
            chosen = [other for other in self._groups if other.id == self._beside and other is not group]
            beside = chosen[0] if chosen else groups.neighbour(group, self._groups)
            parts = self._laid_out(await asyncio.to_thread(describe, self.app.study, group, beside), beside)
        with self.app.batch_update():
            self._sheet.remove_children()
            self._sheet.mount_all(parts)

    def _laid_out(self, sheet: Description, beside: StoredSearcher | None) -> list[Static]:
        def table(rows: Sequence[Sequence[str]]) -> Static:
            grid = Table.grid(padding=(0, 2, 0, 0))
            grid.add_column(style=self.app.theme_variables["text-muted"], min_width=16)
            grid.add_column(overflow="fold")
            for name, value in rows:
                grid.add_row(Text(printable(name.replace("_", " "))), Text(printable(value)))
            return Static(grid)

        def heading(text: str) -> Static:
            return Static(plain(f"\n{text}", "bold $primary"))

        parts = [table(sheet.facts[:5])]
        if beside:
            changes = [plain(line, "$success" if line[0] == "+" else "$error") for line in sheet.prompt_changes]
            parts += [heading(f"Differs from {beside.label}")]
            if sheet.differences:
                parts += [table([(name, f"{here}, against {there}") for name, here, there in sheet.differences])]
            if changes:
                parts += [
                    Static(Content("\n").join([plain("prompt: + only here, - only there", "$text-muted"), *changes]))
                ]
        for title, rows in ("Settings", sheet.facts[5:]), ("Last opened with", sheet.origin):
            parts += [heading(title), table(rows)] if rows else []
        return parts + ([heading("Prompt"), Static(plain(sheet.prompt))] if sheet.prompt else [])

    async def _change(self, change: Callable[[], object], news: str) -> None:
        self._status.update("Working…")
        try:
            await asyncio.to_thread(change)
        finally:
            self._status.update("")
            await self._load()
        self._status.update(plain(news))

    @work(group="change")
    async def action_rename(self) -> None:
        group = self._group
        if label := await self.app.push_screen_wait(Ask("Rename", "The group still resumes.", printable(group.label))):
            await self._change(lambda: groups.rename(self.app.study, group, label), f"{group.label} is now {label}.")

    @work(group="change")
    async def action_hide(self) -> None:
        group = self._group
        news = f"{group.label} is {'back in' if group.hidden else 'left out of'} reports and exports."
        await self._change(lambda: groups.set_hidden(self.app.study, group, not group.hidden), news)

    @work(group="change")
    async def action_remove(self) -> None:
        group = self._group
        what = f"{group.label} and its {count(group.episodes, 'episode')}"
        question = Dialog("Remove?", f"{what} will be gone for good. Hiding it would keep them.", confirm="remove")
        if await self.app.push_screen_wait(question):
            await self._change(lambda: groups.remove(self.app.study, group), f"Removed {what}.")

    @work(group="change")
    async def action_compare(self) -> None:
        others = [other for other in self._groups if other is not self._group]
        choose = Choose("Compare with", [other.label for other in others], 0)
        if others and (index := await self.app.push_screen_wait(choose)) is not None:
            self._beside = others[index].id
            self._describe()

    def action_scroll_sheet(self, pages: int) -> None:
        self._sheet.scroll_relative(y=pages * (self._sheet.size.height - 1), animate=False)

    def action_episodes(self) -> None:
        self.app.open_screen("episodes", self._group.id)
