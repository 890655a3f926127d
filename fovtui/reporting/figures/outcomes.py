"""Figures of the groups' measures. Each function gives None when the data does not allow its figure."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from fovtui.analysis.arrays import Row
from fovtui.analysis.breakdowns import LADDER
from fovtui.analysis.episodes import STRATA, Group
from fovtui.analysis.estimates import by_person
from fovtui.analysis.measures.group import TFP_STEPS
from fovtui.analysis.results import Results
from fovtui.reporting.figures.style import (
    MUTED,
    SHADE,
    add_legend,
    conditions_of,
    dodge,
    look,
    measure_axis,
    name_ticks,
    overlay,
    panels,
)
from fovtui.search.conditions import EYE_TRACKER, GEISLER_PERRY, SHARP
from fovtui.text import one_line

Panel = tuple[str, str, dict[Group, Row]]  # a title, a measure, and the rows that have it


def summary(report: Results) -> Figure | None:
    keys = {
        "d_prime": "Decide",
        "tfp_1": "Find: first saccade",
        "tfp_end": "Find: in the end",
        "delta_entropy_bits": "Gaze: grid cells visited",
        "delta_amplitude_deg": "Gaze: saccade size",
        "scanmatch_within": "Gaze: self-consistency",
    }
    if not report.comparisons:
        keys = {"d_prime": keys["d_prime"], "tfp_1": keys["tfp_1"], "tfp_end": keys["tfp_end"]}
    return _by_condition(report, [(title, key, report.sound) for key, title in keys.items()], 3, people=True)


def detection(report: Results) -> Figure | None:
    titles = {"d_prime": "Sensitivity (z units)", "criterion": "Bias (z units; positive leans to absent)"}
    return _by_condition(report, [(title, key, report.measured) for key, title in titles.items()], 2, people=True)


def strata(report: Results) -> Figure | None:
    groups = {(group.searcher, group.condition): group for group in report.measured}
    split: dict[str, dict[Group, Row]] = {name: {} for name in STRATA}
    for row in report.rows["strata"]:
        split[row["stratum"]][groups[row["searcher"], row["condition"]]] = row
    return _by_condition(report, [(name, "tfp_1", rows) for name, rows in split.items()], 4)


def _by_condition(report: Results, wanted: Sequence[Panel], per_row: int, people: bool = False) -> Figure | None:
    """A dot for each group. Eye-tracker data, which serves for every condition, is a horizontal line."""
    known = [(title, key, {g: row for g, row in rows.items() if row[key] is not None}) for title, key, rows in wanted]
    if not (known := [panel for panel in known if panel[2]]):
        return None
    groups = [group for group in report.measured if any(group in rows for _, _, rows in known)]
    conditions = conditions_of(groups)
    dotted = [group for group in groups if group.condition in conditions]
    known = [(title, key, rows) for title, key, rows in known if rows.keys() & dotted]
    figure, grid = panels(len(known), per_row, (max(3.6, 0.55 * len(conditions)), 2.9))
    own = {group: by_person(group) if people else [] for group in groups}
    for axes, (title, key, rows) in zip(grid, known, strict=True):
        for searcher in dict.fromkeys(group.searcher for group in rows):
            style, places = look(report, searcher), {}
            for group in (group for group in rows if group.searcher == searcher):
                if group in dotted:
                    places[group] = conditions.index(group.condition) + dodge(searcher, dotted)
                else:
                    _horizontal_line(axes, report, group, rows[group], key)
                if values := [row[key] for row in own[group] if row.get(key) is not None]:
                    axes.plot([places.get(group, -0.5)] * len(values), values, ".", color=style["color"], alpha=0.35)
            _plot(axes, [(x, rows[group]) for group, x in places.items()], key, style | {"linestyle": ""})
        axes.set_title(title)
        measure_axis(axes, key)
        name_ticks(axes, conditions)
    return add_legend(figure, report, (group.searcher for group in groups))


def _plot(axes: Axes, placed: Sequence[tuple[float, Row]], key: str, style: dict[str, Any]) -> None:
    """The rows' values with their intervals."""
    known = [(x, row) for x, row in placed if row[key] is not None]
    bars = [[(x, bound) for bound in row[f"{key}_ci"]] for x, row in known if row[f"{key}_ci"]]
    if bars:
        axes.add_collection(LineCollection(bars, colors=style["color"], linewidths=1))
    if known:
        axes.plot([x for x, _ in known], [row[key] for _, row in known], **style)


def _horizontal_line(axes: Axes, report: Results, group: Group, row: Row, key: str) -> None:
    style = look(report, group.searcher)
    if row[key] is not None:
        axes.axhline(row[key], color=style["color"], linestyle=style["linestyle"], linewidth=1.1)
    if bounds := row[f"{key}_ci"]:
        axes.axhspan(*bounds, color=SHADE, linewidth=0)


def tfp_curves(report: Results) -> Figure | None:
    if not (groups := [group for group, row in report.sound.items() if row["tfp_curve"]]):
        return None

    def draw(axes: Axes, group: Group, style: dict[str, Any]) -> None:
        draw_tfp_curve(axes, report.measured[group], style)

    return overlay(report, groups, draw, (5.4, 3))


def draw_tfp_curve(axes: Axes, row: Row, style: dict[str, Any]) -> None:
    if not axes.lines:
        axes.set(xlabel="fixation number", ylabel="target fixated (probability)", ylim=(-0.03, 1.03))
        axes.set_xticks(range(0, TFP_STEPS, 3))
        axes.grid(True, axis="y")
    axes.plot(row["tfp_curve"], **style, markersize=3)
    if band := row["tfp_curve_ci"]:
        low, high = zip(*band, strict=True)
        axes.fill_between(range(TFP_STEPS), low, high, color=style["color"], alpha=0.13, linewidth=0)


def blur_ladder(report: Results) -> Figure | None:
    rows = report.rows["ladder"]
    factors = sorted({row["k"] for row in rows})
    keys = [key for key in LADDER if any(row[key] is not None for row in rows)]
    if len(factors) < 2 or not keys:
        return None
    searchers = list(dict.fromkeys(row["searcher"] for row in rows))
    tracked = [group for group in report.measured if group.condition == EYE_TRACKER]
    figure, grid = panels(len(keys), 2, (5.4, 2.7))
    for axes, key in zip(grid, keys, strict=True):
        for searcher in searchers:
            _plot(axes, [(row["k"], row) for row in rows if row["searcher"] == searcher], key, look(report, searcher))
        for group in tracked:
            _horizontal_line(axes, report, group, report.measured[group], key)
        axes.set(xscale="log", xlabel="blur factor K (1 is geisler-perry)")
        axes.set_xticks(factors, [f"{k:g}" for k in factors])
        axes.minorticks_off()
        measure_axis(axes, key)
    return add_legend(figure, report, [*searchers, *(group.searcher for group in tracked)])


def sharp_against_foveated(report: Results) -> Figure | None:
    if not (rows := [row for row in report.rows["sharp_vs_geisler_perry"] if row["difference"] is not None]):
        return None
    keys = list(dict.fromkeys(row["measure"] for row in rows))
    measured = {(group.searcher, group.condition): row for group, row in report.measured.items()}
    figure, grid = panels(len(keys), 5, (2.3, 2.1))
    for axes, key in zip(grid, keys, strict=True):
        for searcher in (row["searcher"] for row in rows if row["measure"] == key):
            both = [measured[searcher, condition] for condition in (SHARP, GEISLER_PERRY)]
            _plot(axes, list(enumerate(both)), key, look(report, searcher))
        measure_axis(axes, key)
        name_ticks(axes, (SHARP, "G-P"))
    return add_legend(figure, report, (row["searcher"] for row in rows))


def temperature(report: Results) -> Figure | None:
    if not (rows := [row for row in report.rows["temperature"] if row["scanmatch_within"] is not None]):
        return None
    conditions = list(dict.fromkeys(row["condition"] for row in rows))
    tracked = [
        group for group, row in report.measured.items() if group.condition == EYE_TRACKER and row["scanmatch_within"]
    ]
    figure, grid = panels(len(conditions), 3, (5, 3))
    for axes, condition in zip(grid, conditions, strict=True):
        for model in dict.fromkeys(row["model"] for row in rows):
            sweep = [row for row in rows if (row["model"], row["condition"]) == (model, condition)]
            axes.plot([row["temperature"] for row in sweep], [row["scanmatch_within"] for row in sweep], color=MUTED)
            for row in sweep:
                _plot(axes, [(row["temperature"], row)], "scanmatch_within", look(report, row["searcher"]))
        for group in tracked:
            _horizontal_line(axes, report, group, report.measured[group], "scanmatch_within")
        axes.set(title=one_line(condition), xlabel="sampling temperature")
        measure_axis(axes, "scanmatch_within")
    return add_legend(figure, report, [*(row["searcher"] for row in rows), *(group.searcher for group in tracked)])
