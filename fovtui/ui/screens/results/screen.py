"""Results: the study's report in four views, and the keys that choose what is measured."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, get_args

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Static, Tab, Tabs

from fovtui.analysis.compare import NO_REFERENCE
from fovtui.errors import FovtuiError
from fovtui.files import user_path
from fovtui.options import Values
from fovtui.reporting.contents import Contents, contents_of
from fovtui.reporting.report import Report, build_report
from fovtui.search.episode import FoundFixation
from fovtui.stimuli.drawn.objects import OBJECTS
from fovtui.stimuli.sets import SceneSet
from fovtui.study.store import Study
from fovtui.text import count, one_line
from fovtui.ui.app import FovtuiApp
from fovtui.ui.screens.results.groups import GroupsView
from fovtui.ui.screens.results.views import AnswerView, FiguresView, TablesView, View
from fovtui.ui.widgets.chrome import Ask, Choose, Dialog, KeyBar, TitleBar, plain
from fovtui.ui.widgets.saving import save_as

# One thread, so that a measuring which is no longer wanted is dropped from the queue.
_MEASURING = ThreadPoolExecutor(1, "results")


def _measured(path: Path, options: Values, same: Report | None) -> tuple[Report, Contents]:
    """`same` is an earlier report that differs only in being long or short, which needs no measuring again."""
    if same:
        report = replace(same, settings=replace(same.settings, all=options["all"]))
    else:
        with Study(path) as study:  # a connection of its own, so that the app's stays free
            report = build_report(study, **options)
    return report, contents_of(report)


class ResultsScreen(Screen[None]):
    app: FovtuiApp
    contents: Contents  # of the report, once there is one
    HELP = """\
**Answer** says what the study found. **Groups** puts any groups on the same axes. **Figures**, in a terminal with
graphics, and **Tables** have the rest of the report.

A searcher is **alike** or **differs** from its reference where the intervals bear that out, and otherwise **unclear**.

| Key | Does |
|---|---|
| `tab` | The next view; a view's number opens it too |
| `←` `→` | Another figure, or other tables |
| `space` | In Groups: pick the group, or drop it |
| `o` | In Groups: pick only the group and its reference |
| `enter` | In Groups: the group's episodes |
| `r` | Choose the reference |
| `b` | Contrast by a factor, such as the set size |
| `m` | The field's measures: sequence score, MultiMatch and others |
| `a` | All tables and figures, or the short report |
| `e` | Save the report: HTML, JSON, CSV, text, SVG or PDF |
| `s` | After `fovtui --scenes`: only that set's trials, or all |
| `g` | Gate: measure a model only where its existence answer was right |
| `f` | Count the FOUND point as a fixation if it moved, always, or never |
| `u` | Update with episodes recorded meanwhile |
"""
    CSS_PATH = "results.tcss"
    AUTO_FOCUS = ""
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (140, "wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "turn(1)", "view", tooltip="next view", priority=True),
        Binding("shift+tab", "turn(-1)", show=False, priority=True),
        *(Binding(str(number), f"view({number})", show=False) for number in range(1, 5)),
        Binding("right", "step(1)", "next", key_display="←→", tooltip="next figure or tables", priority=True),
        Binding("left", "step(-1)", show=False, priority=True),
        Binding("enter", "episodes", "episodes", priority=True),
        Binding("e", "save", "save", tooltip="save the report"),
        Binding("r", "reference", "reference"),
        Binding("b", "by", "by factor"),
        Binding("a", "all", "all", tooltip="all tables and figures, or the short report"),
        Binding("m", "field", "field's measures"),
        Binding("s", "scenes", "scenes", tooltip="only the chosen scenes, or all"),
        Binding("g", "gate", "gate on or off", show=False),
        Binding("f", "found", "when FOUND counts as a fixation", show=False),
        Binding("u", "update", "update", show=False),
        Binding("escape,q", "app.back", "back"),
    ]

    def __init__(self) -> None:
        super().__init__(classes="empty")
        self.study = self.app.study
        self.report: Report | None = None
        self._options: dict[str, Any] = {}  # as last asked for
        self._measured: dict[str, Any] = {}  # those of the findings
        self._outdated = True
        self._set: SceneSet | None = None  # as `fovtui --scenes` chose it
        self._filled: set[View] = set()
        self._tables = TablesView()
        self.views: dict[str, View] = {
            "Answer": AnswerView(),
            "Groups": GroupsView(),
            "Figures": FiguresView(),
            "Tables": self._tables,
        }
        self.view = self.views["Answer"]
        self.bar, self._message = TitleBar("results"), Static("Measuring…", id="message")

    def compose(self) -> ComposeResult:
        if self.app.terminal.display != "graphics":
            del self.views["Figures"]
        tabs = Tabs(*(Tab(f"{number} {name}", id=name) for number, name in enumerate(self.views, 1)))
        tabs.can_focus = False
        yield from (self.bar, tabs, self._message, *self.views.values(), KeyBar())

    def on_mount(self) -> None:
        # Filter by the set only if the user chose it: the default one would hide imported scanpaths.
        if (scenes := self.app.state.scenes) and (scenes.spec != OBJECTS or scenes.target):
            self._set = self._options["scenes"] = scenes
        self._show_settings()
        self.call_after_refresh(self.action_update)  # the thread would hold up the first paint

    def on_resize(self) -> None:
        self._filled.clear()
        self._show_view()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        report = self.report
        if action == "scenes":
            return self._set is not None
        if not (report and report.measured):
            return action == "update"
        needs = {
            "step": self.view is not self.views["Answer"] and (self.view.has_room or not self._in_groups),
            "episodes": self._in_groups,
            "reference": len(report.dataset.searchers) > 1,
            "by": bool(report.factors or report.settings.by),
            "field": any(group.is_people for group in report.measured)
            or bool(report.references or report.settings.field),
            "save": self._options is self._measured,  # what is saved is what the title bar says
        }
        return needs.get(action, True)

    @property
    def _in_groups(self) -> bool:
        return isinstance(self.view, GroupsView)

    def _change(self, then: Callable[[], None] | None = None, **options: Any) -> None:
        self._options = self._options | options
        self._measure(then)

    def action_update(self) -> None:
        self._outdated = True
        self._change()

    @work(group="measure", exclusive=True)
    async def _measure(self, then: Callable[[], None] | None) -> None:
        options = self._options
        self._show_settings("measuring…")
        changed = {name for name, value in options.items() if value is not self._measured.get(name)}
        same = self.report if not self._outdated and changed == {"all"} else None
        job = _MEASURING.submit(_measured, self.study.path, options, same)
        try:
            report, contents = await asyncio.wrap_future(job)
        except (FovtuiError, OSError):
            if self.report:
                self._options = self._measured
            self._message.update("The study could not be measured. The key u tries again.")
            self._show_settings()
            raise
        self.report, self.contents, self._measured, self._outdated = report, contents, options, False
        self._message.update(plain("\n".join([contents.opening[0].sentence, *map(str, contents.opening[0].caveats)])))
        self.set_class(not report.measured, "empty")
        self._show_settings()
        self._filled.clear()
        self._show_view()
        if then and report.measured:
            then()

    def _show_settings(self, doing: str = "") -> None:
        options, settings = self._options, [self.study.path.name]
        if scenes := options.get("scenes"):
            settings.append(": ".join(filter(None, (scenes.name, scenes.target))))
        if reference := options.get("reference"):
            settings.append(f"reference: {reference}")
        settings += [f"by {factor}" for factor in options.get("by", ())]
        settings += [word for name, word in {"all": "all", "gate": "gated"}.items() if options.get(name)]
        if (rule := options.get("found_fixation", "moved")) != "moved":
            settings.append(f"FOUND counts {rule}")
        self.bar.set(one_line(" · ".join(settings)), doing)
        self.refresh_bindings()

    def on_tabs_tab_activated(self, event: Tabs.TabActivated) -> None:
        self._open(event.tabs.active)

    def _open(self, name: str) -> None:
        tabs = self.query_one(Tabs)
        self.view = self.views[name]
        tabs.active = name
        self._show_view()

    def _show_view(self) -> None:
        if not (self.report and self.report.measured):
            return
        for view in self.views.values():
            view.set_class(view is self.view, "current")
        if self.view not in self._filled:
            self._filled.add(self.view)
            self.view.report, self.view.contents = self.report, self.contents
            self.view.fill()
        self.set_focus(next(widget for widget in self.view.walk_children(Widget, with_self=True) if widget.can_focus))
        self.refresh_bindings()

    def action_view(self, number: int) -> None:
        if number <= len(self.views):
            self._open(list(self.views)[number - 1])

    def action_turn(self, step: int) -> None:
        self.action_view((list(self.views.values()).index(self.view) + step) % len(self.views) + 1)

    def action_step(self, step: int) -> None:
        self.view.step(step)

    def action_episodes(self) -> None:
        if isinstance(self.view, GroupsView):
            group = self.view.group
            self.app.open_screen("episodes", group.searcher_id, group.condition)

    @work
    async def action_reference(self) -> None:
        assert self.report
        groups = self.report.dataset.candidates
        searchers = dict.fromkeys(group.searcher for group in groups if not group.is_watched)
        choices, now = [None, *searchers, NO_REFERENCE], self._options.get("reference")
        names = [one_line(choice or "automatic: people who share enough trials") for choice in choices]
        current = choices.index(now) if now in choices else 0
        if (chosen := await self.app.push_screen_wait(Choose("Compare with", names, current))) is not None:
            self._change(reference=choices[chosen])

    @work
    async def action_by(self) -> None:
        assert self.report
        now = self._options.get("by", [])
        factors = list(dict.fromkeys([*self.report.factors, *now]))
        names = [one_line(f"{'●' if factor in now else '○'} {factor}") for factor in factors]
        if (chosen := await self.app.push_screen_wait(Choose("Add a factor, or drop it", names, 0))) is not None:
            by = [factor for factor in factors if (factor in now) != (factor == factors[chosen])]
            self._change(partial(self._show_table, "Contrasts") if len(by) > len(now) else None, by=by)

    def action_field(self) -> None:
        wanted = not self._options.get("field")
        self._change(partial(self._show_table, "Field") if wanted else None, field=wanted)

    def _show_table(self, name: str) -> None:
        """Where there is no such table, the answer's notes say why."""
        assert self.report
        if any(table.name == name for section in self.contents.sections for table in section.tables):
            self._open("Tables")
            self._tables.turn_to(name)
        else:
            self._open("Answer")

    def action_all(self) -> None:
        wanted = not self._options.get("all")
        if wanted and isinstance(self.view, AnswerView | GroupsView):
            self._open("Tables")
        self._change(all=wanted)

    def action_scenes(self) -> None:
        self._change(scenes=None if self._options.get("scenes") else self._set)

    def action_gate(self) -> None:
        self._change(gate=not self._options.get("gate"))

    def action_found(self) -> None:
        rules = get_args(FoundFixation)
        now = rules.index(self._options.get("found_fixation", "moved"))
        self._change(found_fixation=rules[(now + 1) % len(rules)])

    def action_save(self) -> None:
        assert self.report
        self.app.run_worker(save_report(self, self.report))  # the app's, so that it outlives the screen


class _Saved(NamedTuple):
    label: str
    ending: str  # of the name that is suggested
    folder_format: str | None = None


_KINDS = (
    _Saved("HTML: tables, figures, methods and prompts", "report.html"),
    _Saved("JSON: every value, for a script", "report.json"),
    _Saved("CSV: the table of groups", "report.csv"),
    _Saved("Text: the sentences and tables", "report.txt"),
    _Saved("A folder of CSV: every table", "tables", "csv"),
    _Saved("A folder of SVG: every figure", "figures", "svg"),
    _Saved("A folder of PDF: every figure", "figures", "pdf"),
)


async def save_report(screen: Screen[Any], report: Report) -> None:
    app = screen.app
    if (chosen := await app.push_screen_wait(Choose("Save the report as", [kind.label for kind in _KINDS], 0))) is None:
        return
    kind = _KINDS[chosen]
    suggestion = f"{report.path.stem}-{kind.ending}"

    def write(draft: Path) -> None:
        report.save(draft)

    if not kind.folder_format:
        save_as(screen, suggestion, write)
    elif name := await app.push_screen_wait(Ask("Save in a folder", f"In {Path.cwd()}, or give a path.", suggestion)):
        folder = user_path(name)
        question = Dialog("Replace?", f"{folder} exists. Files of the same names will be replaced.", confirm="replace")
        if not folder.is_dir() or await app.push_screen_wait(question):
            app.notify("Saving…")
            files = await asyncio.to_thread(report.save, folder, kind.folder_format)
            app.clear_notifications()
            app.push_screen(Dialog("Export", f"Saved {count(len(files), 'file')} in {folder.resolve()}"))
