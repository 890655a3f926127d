"""The views that follow the report: its answer, its figures and its tables."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import ClassVar

from textual import work
from textual.binding import Binding, BindingType
from textual.containers import Container, VerticalScroll
from textual.content import Content, Span
from textual.widgets import OptionList, Static
from textual.widgets.option_list import Option

from fovtui.reporting.contents import Contents, Section
from fovtui.reporting.report import Report
from fovtui.reporting.tables import Table
from fovtui.reporting.terminal import table_lines, wrapped
from fovtui.ui.app import FovtuiApp
from fovtui.ui.screens.results.figure import FigureView, from_catalog, is_drawable, off_loop
from fovtui.ui.widgets.chrome import plain

ANSWER_COLORS = {"alike": "success", "differs": "warning"}
_COLORS = {
    "heading": "$secondary",
    "dim": "$text-muted",
    "alike": "$success",
    "differs": "$warning",
    "notable": "$warning",
}
Layout = Callable[[int], Iterable[Content]]  # from a width to lines


class Page(VerticalScroll):
    """Text that is laid out for the width that it gets, so that nothing is cut off."""

    def __init__(self, classes: str = "") -> None:
        self._text = Static()
        self._lay_out: Layout = lambda width: ()
        super().__init__(self._text, classes=classes)

    def show(self, lay_out: Layout) -> None:
        self._lay_out = lay_out
        self.on_resize()
        self.scroll_home(animate=False)

    def on_resize(self) -> None:
        if (width := self.scrollable_content_region.width) > 0:
            self._text.update(Content("\n").join(self._lay_out(width)))


def tables_text(tables: Iterable[Table], width: int) -> Iterator[Content]:
    for table in tables:
        yield from (plain(table.title, "bold"), plain(table.caption, "$text-muted"))
        for line in table_lines(table, width):
            spans = [Span(span.start, span.end, _COLORS.get(str(span.style), "")) for span in line.spans]
            yield Content(line.plain, spans).stylize_before(_COLORS.get(str(line.style), ""))
        yield Content()


class View(Container):
    """It is filled when it is first seen, so that a view which nobody opens costs nothing."""

    app: FovtuiApp
    report: Report
    contents: Contents

    @property
    def has_room(self) -> bool:
        """Whether a figure is legible beside text."""
        return self.app.terminal.display == "graphics" and self.app.size.width >= 100 and self.app.size.height >= 34

    def fill(self) -> None:
        raise NotImplementedError

    def step(self, step: int) -> None:
        """Go to the next or the previous of the things that the view has."""


class AnswerView(View):
    def __init__(self) -> None:
        self._page, self.figure = Page(), FigureView()
        super().__init__(self._page, self.figure)

    def fill(self) -> None:
        figures = self.contents.sections[0].figures
        self._write(drawn := self.has_room and bool(figures))
        if drawn:
            self.figure.show(partial(from_catalog, self.report, figures[0]))

    def on_canvas_blank(self) -> None:
        self._write(drawn=False)

    def _write(self, drawn: bool) -> None:
        """Without the figure, the first tables take its place."""
        shown = self.contents

        def lay_out(width: int) -> Iterator[Content]:
            for statement in shown.opening:
                for number, line in enumerate(wrapped(statement.sentence, width - 3)):
                    yield Content.assemble(("  " if number else "• ", "$accent"), plain(line, "$text"))
                for caveat in statement.caveats:
                    yield from (plain(f"    {line}", "$warning") for line in wrapped(str(caveat), width - 5))
            yield from (Content(), plain(" ".join(shown.facts), "$text-muted"))
            if not drawn:
                yield Content()
                yield from tables_text(shown.sections[0].tables, width)

        self.set_class(drawn, "drawn")
        self._page.show(lay_out)


class IndexedView(View):
    """A list of titles where the screen is wide, and beside it the one that is chosen."""

    def __init__(self, body: Page | FigureView) -> None:
        self.index = OptionList(classes="index", compact=True)
        self.index.can_focus = False
        super().__init__(self.index, body)

    @property
    def chosen(self) -> str | None:
        return option.id if (option := self.index.highlighted_option) else None

    @property
    def place(self) -> str:
        return f" · {(self.index.highlighted or 0) + 1} of {self.index.option_count}"

    def list_titles(self, titles: Mapping[str, str]) -> None:
        """By name. The one that was chosen stays so."""
        before = self.chosen
        self.index.set_options(Option(plain(title), name) for name, title in titles.items())
        self.index.highlighted = list(titles).index(before) if before and before in titles else 0
        self.show_chosen()

    def on_option_list_option_highlighted(self) -> None:
        self.show_chosen()

    def show_chosen(self) -> None:
        raise NotImplementedError

    def step(self, step: int) -> None:
        if self.index.option_count:
            self.index.highlighted = ((self.index.highlighted or 0) + step) % self.index.option_count


class FiguresView(IndexedView, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "screen.step(1)", show=False),
        Binding("up", "screen.step(-1)", show=False),
    ]

    def __init__(self) -> None:
        self.figure = FigureView()
        self._shown: object = None
        super().__init__(self.figure)

    def fill(self) -> None:
        self._shown = None
        self.figure.canvas.say("Drawing…")
        self._list_figures()

    @work(group="titles", exclusive=True)
    async def _list_figures(self) -> None:
        """Only drawing tells whether the data allows a figure, so those that it does not allow go afterwards."""
        report = self.report
        names = [name for section in self.contents.sections for name in section.figures]
        self.list_titles(await off_loop(lambda: {name: from_catalog(report, name).title for name in names}))
        for name in names:
            if not await off_loop(is_drawable, report, name):
                self.index.remove_option(name)
                self.show_chosen()
        if not self.index.option_count:
            self.figure.canvas.say("The study has nothing to draw yet.")

    def show_chosen(self) -> None:
        if self.chosen and self._shown != (wanted := (self.report, self.chosen)):
            self._shown = wanted
            self.figure.show(partial(from_catalog, *wanted))
        self.figure.place = self.place


class TablesView(IndexedView):
    _BLANKS = "Missing values"

    def __init__(self) -> None:
        self._page = Page()
        self._sections: dict[str, Section] = {}
        super().__init__(self._page)

    def fill(self) -> None:
        self._sections = {section.title: section for section in self.contents.sections if section.tables}
        titles = [*self._sections, *([self._BLANKS] if self.report.settings.all and self.contents.blanks else [])]
        self.list_titles({title: title for title in titles})

    def turn_to(self, table: str) -> None:
        """Choose the section that has the table of this name."""
        for number, section in enumerate(self._sections.values()):
            if any(each.name == table for each in section.tables):
                self.index.highlighted = number

    def show_chosen(self) -> None:
        section, blanks = (
            self._sections.get(self.chosen or ""),
            self.contents.blanks if self.report.settings.all else [],
        )

        def lay_out(width: int) -> Iterator[Content]:
            if not section:
                yield from map(plain, blanks or ["The short report has no table for this study. The key a adds all."])
                return
            yield from tables_text(section.tables, width)
            if more := "; ".join(table.title for table in section.more_tables):
                yield Content.assemble(("a", "bold $accent"), plain(f" adds: {more}.", "$text-muted"))

        self._page.border_title = plain(f" {self.chosen}{self.place} " if self.chosen else "")
        self._page.show(lay_out)
