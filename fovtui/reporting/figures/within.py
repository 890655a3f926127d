"""Figures of means within a searcher. Each function gives None when the data does not allow its figure."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from fovtui.analysis.arrays import Row
from fovtui.analysis.contrasts import CellMean, WithinSearcher, slope_levels
from fovtui.analysis.dataset import condition_order
from fovtui.analysis.factors import CONDITION, DISPLAY
from fovtui.analysis.results import Results
from fovtui.reporting.effects import shown_slopes, step_name
from fovtui.reporting.figures.style import MUTED, condition_look, legend, look, name_ticks, panels, shift
from fovtui.reporting.numbers import heading, side
from fovtui.text import one_line, shortened

_MEASURES = ("response_ms", "fixations", "accuracy")
_SIDES: dict[bool, dict[str, Any]] = {
    True: {"marker": "o"},
    False: {"marker": "o", "linestyle": "--", "markerfacecolor": "none"},
}


class Series(NamedTuple):
    """One line of a panel."""

    name: str
    style: dict[str, Any]
    is_people: bool
    cells: list[CellMean]


def _series(report: Results, within: WithinSearcher, cells: Iterable[CellMean]) -> Series:
    return Series(within.searcher, look(report, within.searcher), within.is_people, list(cells))


def by_condition(report: Results) -> list[WithinSearcher]:
    """The searchers that had several conditions or, if none did, all."""
    return [within for within in report.within if len(within.factors[CONDITION].levels) > 1] or report.within


def effects(report: Results) -> Figure | None:
    series = [_series(report, within, within.means(CONDITION)) for within in by_condition(report)]
    levels = sorted({cell.levels[0] for each in series for cell in each.cells}, key=condition_order)
    return _means([("", series, {level: level for level in levels})])


def factors(report: Results) -> Figure | None:
    """A lone searcher has a line for each condition, in which an interaction shows."""
    wanted = []
    for name in report.settings.by:
        having = [within for within in report.within if name in within.contrasted]
        series = [_series(report, within, within.means(name)) for within in having]
        if len(having) == len(report.within) == 1 and len(conditions := having[0].factors[CONDITION].levels) > 1:
            cells = list(having[0].means(name, CONDITION))
            series = [
                Series(
                    each,
                    condition_look(conditions, each),
                    having[0].is_people,
                    [c for c in cells if c.levels[1] == each],
                )
                for each in conditions
            ]
        wanted.append((name, series, {level: str(level) for within in having for level in within.factors[name].levels}))
    return _means(wanted)


def learning(report: Results) -> Figure | None:
    series = [_series(report, within, within.learning()) for within in report.within]
    blocks = sorted({cell.levels[0] for each in series for cell in each.cells})
    return _means([("trials of the session", series, {block: "{}–{}".format(*block) for block in blocks})])


def _means(wanted: Sequence[tuple[str, Sequence[Series], dict[Any, str]]]) -> Figure | None:
    """For each factor, with its lines and its levels' names: a row of panels for present, and one for absent."""
    if not (every := [each for _, series, _ in wanted for each in series if each.cells]):
        return None
    measures = [name for name in _MEASURES if any(cell.measure == name for each in every for cell in each.cells)]
    sides = sorted({cell.present for each in every for cell in each.cells}, reverse=True)
    figure, grid = panels(len(wanted) * len(sides) * len(measures), len(measures), (5.4, 2.5))
    for axes, ((factor, series, names), present, measure) in zip(grid, product(wanted, sides, measures), strict=True):
        drawn = [each for each in series if each.cells]
        for number, each in enumerate(drawn):
            places = {level: place + shift(number, len(drawn)) for place, level in enumerate(names)}
            cells = [cell for cell in each.cells if (cell.present, cell.measure) == (present, measure)]
            along = [places[cell.levels[0]] for cell in cells]
            if each.is_people and cells:
                _draw_people(axes, cells, along, each.style["color"])
            _draw(axes, cells, along, each.style)
        axes.set(title=f"Target {side(present)}", xlabel=one_line(factor).replace("_", " "))
        name_ticks(axes, list(names.values()))
    for column, measure in enumerate(measures):
        _one_scale(grid[column :: len(measures)], measure)
    return legend(figure, {one_line(each.name): each.style for each in every})


def slopes(report: Results) -> Figure | None:
    """A panel for each searcher, factor and display, in which present and absent stand together."""
    rows = shown_slopes(report)
    timed = {row["searcher"] for row in rows if row["measure"] == "response_ms"}
    wanted: dict[tuple[str, str, tuple[tuple[str, Any], ...]], list[Row]] = {}
    for row in rows:
        if row["measure"] == ("response_ms" if row["searcher"] in timed else "fixations"):
            wanted.setdefault((row["searcher"], row["factor"], (*slope_levels(row).items(),)), []).append(row)
    if not wanted:
        return None
    within = {each.searcher: each for each in report.within}
    conditions = sorted({row["condition"] for own in wanted.values() for row in own}, key=condition_order)
    figure, grid = panels(len(wanted), 3, (5.4, 2.9 + 0.3 * len(conditions)))
    for axes, ((searcher, name, levels), own) in zip(grid, wanted.items(), strict=True):
        _draw_slopes(axes, within[searcher], own, conditions, step_name(report, name))
        title = ", ".join([searcher, *(str(level) if key == DISPLAY else f"{key} {level}" for key, level in levels)])
        axes.set(title=shortened(title, 44), xlabel=one_line(name).replace("_", " "))
        if len(ticks := within[searcher].factors[name].levels) <= 12:
            axes.set_xticks(ticks)
    for searcher in dict.fromkeys(searcher for searcher, *_ in wanted):
        own_panels = [axes for axes, (whose, *_) in zip(grid, wanted, strict=True) if whose == searcher]
        # The slopes are printed above the data.
        _one_scale(own_panels, "response_ms" if searcher in timed else "fixations", 1.25 + 0.09 * len(conditions))
    sides = sorted({row["present"] for own in wanted.values() for row in own}, reverse=True)
    return legend(figure, {f"target {side(present)}": {"color": MUTED} | _SIDES[present] for present in sides})


def _draw_slopes(axes: Axes, within: WithinSearcher, rows: Sequence[Row], conditions: Sequence[str], step: str) -> None:
    name, measure = rows[0]["factor"], rows[0]["measure"]
    means = [cell for cell in within.means(name, *within.others(name)) if cell.measure == measure]
    spec, unit = ("z,.1f", "ms") if measure == "response_ms" else ("z.2f", "fixations")
    _write_line(axes, 0, shortened(f"{unit} for {step}", 44), MUTED)
    for line, condition in enumerate(dict.fromkeys(row["condition"] for row in rows), 1):
        style, own = condition_look(conditions, condition), [row for row in rows if row["condition"] == condition]
        for row in own:
            place = row["present"], within.levels_in(row)
            cells = [cell for cell in means if (cell.present, cell.levels[1:]) == place]
            _draw(axes, cells, [cell.levels[0] for cell in cells], style | _SIDES[row["present"]])
        printed = ", ".join(f"{row['slope']:{spec}} {side(row['present'])}" for row in own)
        _write_line(axes, line, f"{shortened(condition, 16)}: {printed}", style["color"])


def _write_line(axes: Axes, line: int, text: str, color: str) -> None:
    """At the top left, over the grid."""
    box = {"facecolor": axes.get_facecolor(), "linewidth": 0, "pad": 1}
    axes.annotate(
        text, (0, 1), (5, -3 - 12 * line), "axes fraction", "offset points", size=8.5, va="top", color=color, bbox=box
    )


def _draw_people(axes: Axes, cells: Sequence[CellMean], places: Sequence[float], color: str) -> None:
    """Each participant's own means, faintly."""
    placed, people = list(zip(places, cells, strict=True)), sorted({person for cell in cells for person in cell.points})
    own = [[(x, cell.points[person]) for x, cell in placed if person in cell.points] for person in people]
    axes.add_collection(LineCollection(own, colors=color, linewidths=0.6, alpha=0.18))
    axes.plot(*zip(*(point for line in own for point in line), strict=True), ".", color=color, alpha=0.35)


def _draw(axes: Axes, cells: Sequence[CellMean], places: Sequence[float], style: dict[str, Any]) -> None:
    """Means with their intervals."""
    placed = [(x, cell.interval) for x, cell in zip(places, cells, strict=True) if cell.interval.ci_low is not None]
    bars = [np.array([(x, found.ci_low), (x, found.ci_high)]) for x, found in placed]
    # The interval of two people would dwarf the data, so it does not count in the axis's range.
    in_range = all(cell.interval.n != 2 for cell in cells)
    axes.add_collection(LineCollection(bars, colors=style["color"], linewidths=1.8), autolim=in_range)
    axes.plot(places, [cell.interval.value for cell in cells], **style, markersize=6)


def _one_scale(grid: Sequence[Axes], measure: str, headroom: float = 1.15) -> None:
    top = 1.04 if measure == "accuracy" else headroom * max(1, *(axes.dataLim.y1 for axes in grid))  # −∞ if empty
    for axes in grid:
        axes.set(ylim=(-0.03 * top, top), ylabel=heading(measure))
        axes.grid(axis="y")
