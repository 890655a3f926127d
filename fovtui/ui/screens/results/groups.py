"""The Groups view: every group in a line, and those that the user picks on the same axes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from typing import ClassVar

from rich.cells import cell_len, set_cell_size
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.coordinate import Coordinate
from textual.widgets import DataTable

from fovtui.analysis.arrays import Row
from fovtui.analysis.episodes import Group
from fovtui.analysis.results import Results
from fovtui.reporting.numbers import heading, shown
from fovtui.text import one_line, shortened
from fovtui.ui.screens.results.figure import FigureView, Wanted, from_catalog
from fovtui.ui.screens.results.views import ANSWER_COLORS, Page, View
from fovtui.ui.widgets.chrome import plain

# After Okabe and Ito's colour-blind safe set, for a dark background.
_COLORS = ("#dfe3e8", "#56B4E9", "#E69F00", "#00B88A", "#CC79A7", "#F0E442", "#D55E00", "#7B7BFF", "#9ACD32", "#8C8C8C")
_PICKED_AT_FIRST = 6
_FIGURES = ("overlay", "density-maps", "gaze-distributions")
_ANSWERS = {"decide": "decides", "find": "finds", "gaze": "gaze"}
_MEASURES = ("accuracy", "d_prime", "criterion", "tfp_1", "tfp_end", "fixations_present", "scanmatch_within")
_PLOTTED = ("d_prime", "tfp_1", "tfp_end", "criterion", "scanmatch_within")

Key = tuple[int, str]  # names a group from one measuring to the next


def _key(group: Group) -> Key:
    return group.searcher_id, group.condition


class GroupsView(View):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "pick", "pick", tooltip="pick this group, or drop it"),
        Binding("o", "only", "only this group and its reference", show=False),
    ]

    def __init__(self) -> None:
        self.table: DataTable[Text] = DataTable(cursor_type="row", cursor_foreground_priority="renderable")
        self._page, self.figure = Page(), FigureView()
        super().__init__(self.table, self._page, self.figure)
        self._groups: list[Group] = []
        self._picked: dict[Key, int] = {}  # each keeps its colour while others come and go
        self._figure = 0

    @property
    def group(self) -> Group:
        return self._groups[self.table.cursor_row]

    @property
    def colors_picked(self) -> dict[Group, str]:
        picked = [group for group in self._groups if _key(group) in self._picked]
        return {group: _COLORS[self._picked[_key(group)] % len(_COLORS)] for group in picked}

    def fill(self) -> None:
        report, before = self.report, _key(self.group) if self._groups else None
        self._groups = list(report.measured)
        keys = [_key(group) for group in self._groups]
        self._picked = {key: number for key, number in self._picked.items() if key in keys}
        if not self._picked:
            self._pick(*self._first_picks())
        self._fill_table()
        self.table.move_cursor(row=keys.index(before) if before in keys else 0)
        self._show_picked()

    def _first_picks(self) -> list[Group]:
        """All of a few. Of many, those under one condition, with their reference."""
        if len(self._groups) <= _PICKED_AT_FIRST:
            return self._groups
        references = self.report.references
        first = next(iter(references or self._groups))
        alike = [
            group for group in self._groups if group.condition == first.condition or group is references.get(first)
        ]
        return alike[:_PICKED_AT_FIRST]

    def _fill_table(self) -> None:
        """With the columns that the study has, as far as they fit."""
        rows, width = list(self.report.measured.values()), self.app.size.width
        columns = {
            "": [Text("○") for _ in rows],
            "searcher": [Text(shortened(one_line(row["searcher"]), width // 3)) for row in rows],
            "condition": [Text(shortened(one_line(row["condition"]), width // 5)) for row in rows],
            "episodes": [Text(f"{row['n_present'] + row['n_absent']:,}", justify="right") for row in rows],
        }
        columns["failed"] = [Text(f"{row['n_failed']:,}" if row["n_failed"] else "", justify="right") for row in rows]
        for question, name in _ANSWERS.items():
            columns[name] = [self._answer(row[f"verdict_{question}"]) for row in rows]
        for key in _MEASURES:
            cells = ("" if row[key] is None else shown(key, row[key]) for row in rows)
            columns[heading(key)] = [Text(cell, justify="right") for cell in cells]
        self.table.clear(columns=True)
        kept, room = [], width - 1  # the scrollbar
        for name, column in columns.items():
            needed = max(len(name), *(cell.cell_len for cell in column))
            if any(column) and (room := room - needed - 2) >= 0:
                self.table.add_column(Text(name, justify=column[0].justify), width=needed)
                kept.append(column)
        self.table.add_rows(zip(*kept, strict=True))

    def _answer(self, answer: str | None) -> Text:
        return Text(answer or "", self.app.theme_variables[ANSWER_COLORS.get(answer or "", "text-muted")])

    def _pick(self, *groups: Group) -> None:
        for group in groups:
            free = (number for number in count(0 if group.is_people else 1) if number not in self._picked.values())
            self._picked[_key(group)] = next(free)

    def action_pick(self) -> None:
        if self._picked.pop(_key(self.group), None) is None:
            self._pick(self.group)
        self._show_picked()

    def action_only(self) -> None:
        self._picked = {}
        self._pick(*filter(None, (self.report.references.get(self.group), self.group)))
        self._show_picked()

    def step(self, step: int) -> None:
        if self.has_room:
            self._figure = (self._figure + step) % len(_FIGURES)
            self._show_picked()

    def _show_picked(self) -> None:
        colors, muted = self.colors_picked, self.app.theme_variables["text-disabled"]
        for row, group in enumerate(self._groups):
            mark = Text("●", colors[group]) if group in colors else Text("○", muted)
            self.table.update_cell_at(Coordinate(row, 0), mark)
        self.set_class(drawn := self.has_room and bool(colors), "drawn")
        if drawn:
            self.figure.place = f" · {self._figure + 1} of {len(_FIGURES)}"
            self.figure.show(partial(_wanted, self.report, colors, _FIGURES[self._figure]))
            return
        plot = partial(groups_plot, self.report.measured, colors, _PLOTTED)
        otherwise = "These groups cannot be scored." if colors else "Pick groups with space, to see them together."
        self._page.border_title = " The picked groups "
        self._page.show(lambda width: list(plot(width)) or [plain(otherwise, "$text-muted")])


def _wanted(report: Results, colors: Mapping[Group, str], figure: str) -> Wanted:
    from fovtui.reporting.figures.chosen import overlaid, overlaid_gaze

    if figure == "overlay":
        caption = "Each group on all its trials, with 95% intervals."
        return Wanted("The picked groups", caption, partial(overlaid, report.measured, colors))
    if figure == "gaze-distributions":
        return from_catalog(report, figure)._replace(draw=partial(overlaid_gaze, report.measured, colors))
    picked = {group: report.measured[group] for group in colors}
    return from_catalog(replace(report, measured=picked, settings=replace(report.settings, all=True)), figure)


_CAPTION = "A dot is the estimate, and its line the 95% interval."
_GAP, _NARROWEST, _WIDEST = 3, 14, 56  # in cells
_MOST_ACROSS = 3


def groups_plot(
    rows: Mapping[Group, Row], colors: Mapping[Group, str], keys: Sequence[str], width: int
) -> Iterator[Content]:
    """A panel for each measure, as many side by side as fit, with the groups' names before them."""
    if not (keys := [key for key in keys if any(rows[group][key] is not None for group in colors)]):
        return
    names = [one_line(f"{group.searcher} · {group.condition}") for group in colors]
    label_width = min(max(map(cell_len, names)), width // 3)
    labels = [plain(set_cell_size(shortened(name, label_width), label_width)) for name in ("", *names, "")]
    narrowest = max(_NARROWEST, *(len(heading(key)) for key in keys))
    across = max(min((width - label_width) // (narrowest + _GAP), len(keys), _MOST_ACROSS), 1)
    panel_width = max(min((width - label_width) // across - _GAP, _WIDEST), narrowest)
    picked = [(rows[group], color) for group, color in colors.items()]
    for start in range(0, len(keys), across):
        panels = [_panel(key, picked, panel_width) for key in keys[start : start + across]]
        yield from (Content(" " * _GAP).join(parts) for parts in zip(labels, *panels, strict=True))
    yield from (plain(_CAPTION, "$text-muted"), Content())


def _panel(key: str, rows: Sequence[tuple[Row, str]], width: int) -> Iterator[Content]:
    """Its scale takes in 0 and 1, so that a tiny difference looks tiny."""
    known = [row for row, _ in rows if row[key] is not None]
    ends = [0, 1, *(end for row in known for end in row[f"{key}_ci"] or [row[key]])]
    low, high = math.floor(2 * min(ends)) / 2, math.ceil(2 * max(ends)) / 2
    number_width = max(len(f"{row[key]:z.2f} ") for row in known)
    length = width - number_width

    def place(value: float) -> int:
        return round((value - low) / (high - low) * (length - 1))

    yield plain(heading(key).ljust(width), "$secondary")
    for row, color in rows:
        if (value := row[key]) is None:
            yield Content.blank(width)
            continue
        first, last = map(place, row[f"{key}_ci"] or (value, value))
        mark = "─" * (place(value) - first) + "●" + "─" * (last - place(value))
        before, after = ("·" * cells for cells in (first, length - last - 1))
        number = f"{value:z.2f} ".rjust(number_width)
        yield Content.assemble(number, (before, "$panel-lighten-2"), (mark, color), (after, "$panel-lighten-2"))
    yield plain(" " * number_width + f"{low:g}" + f"{high:g}".rjust(length - len(f"{low:g}")), "$text-muted")
