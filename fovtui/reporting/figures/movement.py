"""Figures of how the gaze moves. Each function gives None when the data does not allow its figure."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fovtui.analysis.arrays import Array, Row
from fovtui.analysis.breakdowns import PCA_MEASURES
from fovtui.analysis.dataset import condition_order
from fovtui.analysis.episodes import Group
from fovtui.analysis.measures.catalog import MEASURES
from fovtui.analysis.measures.gaze import GAZE
from fovtui.analysis.results import Results
from fovtui.reporting.figures.style import (
    FAINT,
    MUTED,
    add_legend,
    dodge,
    look,
    measure_axis,
    name_ticks,
    overlay,
    panels,
)
from fovtui.reporting.tables import shows_pca
from fovtui.search.conditions import GEISLER_PERRY
from fovtui.text import one_line


def distributions(report: Results) -> Figure | None:
    present = {group: group.present for group, row in report.measured.items() if row["n_present"]}
    keys = [key for key in GAZE if any(report.measured[group][key] is not None for group in present)]
    if not keys:
        return None
    conditions = sorted({group.condition for group in present}, key=condition_order)
    figure, grid = panels(len(keys), 2 if len(present) > 8 else 4, (5.4, 2.6))
    for axes, key in zip(grid, keys, strict=True):
        for group, episodes in present.items():
            if len(values := episodes[key][~np.isnan(episodes[key])]):
                beside = [other for other in present if other.eye_tracked == group.eye_tracked]
                x, style = (
                    conditions.index(group.condition) + dodge(group.searcher, beside),
                    look(report, group.searcher),
                )
                draw_spread(axes, x, values, style)
        measure_axis(axes, key)
        name_ticks(axes, conditions)
    return add_legend(figure, report, (group.searcher for group in present))


def draw_spread(axes: Axes, x: float, values: Array, style: dict[str, Any]) -> None:
    low, first, middle, third, high = np.percentile(values, [5, 25, 50, 75, 95])
    axes.vlines([x, x], [low, first], [high, third], style["color"], linewidth=[0.8, 4.5])
    axes.plot(x, middle, **style, markerfacecolor=axes.get_facecolor(), markersize=4)


def directions(report: Results) -> Figure | None:
    def draw(axes: Axes, group: Group, style: dict[str, Any]) -> None:
        ring = [*shares[group], shares[group][0]]
        axes.plot(np.linspace(0, 2 * np.pi, len(ring)), ring, **style, markersize=2.5)
        axes.set_xticks(np.radians([0, 90, 180, 270]), ["0°", "", "180°", "270°"])
        axes.tick_params(axis="y", labelsize=7, labelcolor=MUTED)
        _percent_axis(axes, shares)

    shares = _shares(report, "directions")
    return overlay(report, list(shares), draw, (3.8, 3.3), projection="polar") if shares else None


def turns(report: Results) -> Figure | None:
    def draw(axes: Axes, group: Group, style: dict[str, Any]) -> None:
        axes.plot(np.linspace(-170, 170, len(shares[group])), shares[group], **style, markersize=2.5)
        axes.set(xlabel="turn (°, anticlockwise positive)", ylabel="share of turns", xticks=range(-180, 181, 90))
        _percent_axis(axes, shares)

    shares = _shares(report, "turns")
    return overlay(report, list(shares), draw, (5.4, 2.8)) if shares else None


def _shares(report: Results, table: str) -> dict[Group, list[float]]:
    groups = {(group.searcher, group.condition): group for group in report.measured}
    shares: dict[Group, list[float]] = {}
    for row in report.rows[table]:
        shares.setdefault(groups[row["searcher"], row["condition"]], []).append(row["share"])
    return shares


def _percent_axis(axes: Axes, shares: dict[Group, list[float]]) -> None:
    axes.set_ylim(0, 1.05 * max(map(max, shares.values())))
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))  # whole percents, so no label is rounded
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def density_against_entropy(report: Results) -> Figure | None:
    if not (rows := [row for row in report.measured.values() if row["density_cc"] is not None]):
        return None
    figure, (axes,) = panels(1, 1, (7.5, 4.4))
    axes.set(xlabel="|entropy δ| (0 is like the reference)", ylabel="density CC (1 is like the reference)")
    axes.set(xlim=(-0.02, 1.02), ylim=(min(0, *(row["density_cc"] for row in rows)) - 0.03, 1.03))
    axes.grid()
    _scatter(axes, report, rows, [(abs(row["delta_entropy_bits"]), row["density_cc"]) for row in rows])
    return add_legend(figure, report, (row["searcher"] for row in rows))


def pca_plane(report: Results) -> Figure | None:
    rows, components = report.rows["pca"], report.rows["pca_loadings"]
    if not shows_pca(report):
        return None
    figure, (axes, compass) = panels(2, 2, (5.4, 4.4))
    compass.get_gridspec().set_width_ratios([3, 2])  # type: ignore[union-attr]
    labels = [f"{row['component'].upper()} ({row['variance_share']:.0%} of variance)" for row in components]
    axes.set(title="Groups (standard deviations)", xlabel=labels[0], ylabel=labels[1])
    axes.margins(0.15)
    _scatter(axes, report, rows, [(row["pc1"], row["pc2"]) for row in rows])
    compass.set(title="Loadings", xlabel="PC1", ylabel="PC2", xlim=(-1.1, 1.6), ylim=(-1.2, 1.2), aspect="equal")
    keys = [key for key in PCA_MEASURES if max(abs(row[key]) for row in components) > 1e-9]
    tips = [(components[0][key], components[1][key]) for key in keys]
    for tip in tips:
        compass.annotate("", tip, (0, 0), arrowprops={"arrowstyle": "->", "color": MUTED})
    _label(compass, tips, [MEASURES[key].name for key in keys], may_drop=False)
    for panel in (axes, compass):
        panel.axhline(0, color=FAINT, linewidth=0.8, zorder=0)
        panel.axvline(0, color=FAINT, linewidth=0.8, zorder=0)
    return add_legend(figure, report, (row["searcher"] for row in rows))


def _scatter(axes: Axes, report: Results, rows: Sequence[Row], points: Sequence[tuple[float, float]]) -> None:
    for row, point in zip(rows, points, strict=True):
        axes.plot(*point, **look(report, row["searcher"]), markersize=6)
    _label(axes, points, [one_line(row["condition"]).replace(GEISLER_PERRY, "G-P") for row in rows], may_drop=True)


def _label(axes: Axes, points: Sequence[tuple[float, float]], names: Sequence[str], may_drop: bool) -> None:
    """Name each point where there is room beside it. Without room, a name is dropped if `may_drop`."""
    axes.autoscale_view()
    # Positions and sizes in points, which is near enough before the layout is done.
    places = axes.transData.transform(points) * 72 / axes.figure.dpi
    taken = [(x - 3, y - 3, 6.0, 6.0) for x, y in places]
    for point, (x, y), name in zip(points, places, names, strict=True):
        width, height = 4.3 * len(name), 8.0
        offsets = [(5, -4), *([(-5 - width, -4), (-width / 2, 4), (-width / 2, -13)] if may_drop else [])]
        offsets += [] if may_drop else [(5, 5), (5, -13), (5, 14), (5, -22)]
        free = [
            (right, up)
            for right, up in offsets
            if not any(-width < x + right - left < w and -height < y + up - bottom < h for left, bottom, w, h in taken)
        ]
        for right, up in (free if free or may_drop else offsets)[:1]:
            taken.append((x + right, y + up, width, height))
            axes.annotate(name, point, (right, up), textcoords="offset points", va="bottom", size=7.5, color=MUTED)
