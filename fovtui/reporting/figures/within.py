"""Figures of means within a searcher. Each function gives None when the data does not allow its figure."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from fovtui.analysis.contrasts import CONDITION, CellMean, WithinSearcher
from fovtui.analysis.dataset import condition_order
from fovtui.analysis.results import Results
from fovtui.reporting.figures.style import add_legend, condition_look, legend, look, name_ticks, panels, shift
from fovtui.reporting.numbers import heading, side
from fovtui.text import one_line

_MEASURES = ("response_ms", "fixations", "accuracy")

Series = dict[WithinSearcher, list[CellMean]]


def by_condition(report: Results) -> list[WithinSearcher]:
    """The searchers that had several conditions or, if none did, all."""
    return [within for within in report.within if len(within.factors[CONDITION].levels) > 1] or report.within


def effects(report: Results) -> Figure | None:
    series = {within: list(within.means(CONDITION)) for within in by_condition(report)}
    levels = sorted({cell.levels[0] for cells in series.values() for cell in cells}, key=condition_order)
    return _means(report, [("", series, {level: level for level in levels})])


def factors(report: Results) -> Figure | None:
    wanted = []
    for name in report.settings.by:
        series = {within: list(within.means(name)) for within in report.within if name in within.contrasted}
        levels = {level: str(level) for within in series for level in within.factors[name].levels}
        wanted.append((name, series, levels))
    return _means(report, wanted)


def learning(report: Results) -> Figure | None:
    series = {within: list(within.learning()) for within in report.within}
    blocks = sorted({cell.levels[0] for cells in series.values() for cell in cells})
    return _means(report, [("trials of the session", series, {block: "{}–{}".format(*block) for block in blocks})])


def _means(report: Results, wanted: Sequence[tuple[str, Series, dict[Any, str]]]) -> Figure | None:
    """For each factor, with its searchers' means and its levels' names: a row of panels for present, one for absent."""
    every = [(within, cell) for _, series, _ in wanted for within, cells in series.items() for cell in cells]
    measures = [name for name in _MEASURES if any(cell.measure == name for _, cell in every)]
    sides = sorted({cell.present for _, cell in every}, reverse=True)
    if not every:
        return None
    figure, grid = panels(len(wanted) * len(sides) * len(measures), len(measures), (5.4, 2.5))
    for axes, ((factor, series, names), present, measure) in zip(grid, product(wanted, sides, measures), strict=True):
        drawn = [within for within, cells in series.items() if cells]
        for number, within in enumerate(drawn):
            places = {level: place + shift(number, len(drawn)) for place, level in enumerate(names)}
            cells = [cell for cell in series[within] if (cell.present, cell.measure) == (present, measure)]
            _draw(axes, within, cells, [places[cell.levels[0]] for cell in cells], look(report, within.searcher))
        axes.set(title=f"Target {side(present)}", xlabel=one_line(factor).replace("_", " "))
        name_ticks(axes, list(names.values()))
    for column, measure in enumerate(measures):
        _one_scale(grid[column :: len(measures)], measure)
    return add_legend(figure, report, (within.searcher for within, _ in every))


def slopes(report: Results) -> Figure | None:
    if not (wanted := [(within, name) for within in report.within for name in within.sloped]):
        return None
    conditions = sorted(
        {each for within, _ in wanted for each in within.factors[CONDITION].levels}, key=condition_order
    )
    figure, grid = panels(2 * len(wanted), 2 if len(wanted) < 3 else 4, (5.4, 3.2))
    for number, (within, name) in enumerate(wanted):
        every, pair = list(within.means(CONDITION, name)), grid[2 * number : 2 * number + 2]
        measure = "response_ms" if any(cell.measure == "response_ms" for cell in every) else "fixations"
        for axes, present in zip(pair, (True, False), strict=True):
            for condition in conditions:
                cells = [c for c in every if (c.levels[0], c.present, c.measure) == (condition, present, measure)]
                _draw(axes, within, cells, [cell.levels[1] for cell in cells], condition_look(conditions, condition))
            axes.set(
                title=f"{one_line(within.searcher)}, target {side(present)}", xlabel=one_line(name).replace("_", " ")
            )
            if len(levels := within.factors[name].levels) <= 12:
                axes.set_xticks(levels)
        _one_scale(pair, measure)
    return legend(figure, {one_line(name): condition_look(conditions, name) for name in conditions})


def _draw(
    axes: Axes, within: WithinSearcher, cells: Sequence[CellMean], places: Sequence[float], style: dict[str, Any]
) -> None:
    """Means with their intervals and, faintly, each participant's own."""
    placed = list(zip(places, cells, strict=True))
    if within.is_people and placed:
        people = sorted({person for cell in cells for person in cell.points})
        own = [[(x, cell.points[person]) for x, cell in placed if person in cell.points] for person in people]
        axes.add_collection(LineCollection(own, colors=style["color"], linewidths=0.6, alpha=0.18))
        axes.plot(*zip(*(point for line in own for point in line), strict=True), ".", color=style["color"], alpha=0.35)
    bars = [np.array([(x, c.interval.ci_low), (x, c.interval.ci_high)]) for x, c in placed if c.interval.n > 1]
    # The interval of two people would dwarf the data, so it does not count in the axis's range.
    in_range = all(cell.interval.n != 2 for cell in cells)
    axes.add_collection(LineCollection(bars, colors=style["color"], linewidths=1.8), autolim=in_range)
    axes.plot(places, [cell.interval.value for cell in cells], **style, markersize=6)


def _one_scale(grid: Sequence[Axes], measure: str) -> None:
    top = 1.04 if measure == "accuracy" else 1.15 * max(1, *(axes.dataLim.y1 for axes in grid))  # −∞ if empty
    for axes in grid:
        axes.set(ylim=(-0.03 * top, top), ylabel=heading(measure))
        axes.grid(axis="y")
