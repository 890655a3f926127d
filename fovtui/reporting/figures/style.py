"""What the figures share: one colour and marker for each searcher, and grids of panels."""

import math
import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from matplotlib import colormaps, rcParams
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text

from fovtui.analysis.dataset import condition_order
from fovtui.analysis.episodes import Group
from fovtui.analysis.measures.catalog import NOTABLE_DELTA
from fovtui.analysis.results import Results
from fovtui.reporting.numbers import heading
from fovtui.search.conditions import EYE_TRACKER
from fovtui.text import one_line, shortened

WIDTH_IN = 10.8
# These suit a light background and a dark one.
MUTED, FAINT, SHADE = "#76808c", "#76808c70", "#76808c20"
RC: Any = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "axes.axisbelow": True,
    "grid.color": MUTED,
    "grid.alpha": 0.2,
    "lines.markersize": 4.5,
    "lines.linewidth": 1.4,
    "legend.frameon": False,
    "text.parse_math": False,  # a $ in a name is a $
    "axes.titley": 1.0,  # a fixed place needs no measuring
    "svg.fonttype": "none",
    "svg.hashsalt": "fovtui",
    "pdf.fonttype": 42,
}

# Okabe and Ito's colour-blind safe set, without its yellow. People have the text's colour, or grey.
_COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
_GREYS = ("#6e6e6e", "#a3a3a3")
_MARKERS = "os^DvPX"
_DASHES = ("-", "--", ":", "-.")
_SHARES = ("tfp_1", "tfp_end", "declared_absent", "scanmatch_within")


def dark_rc(background: str) -> dict[str, str]:
    backgrounds = dict.fromkeys(("figure.facecolor", "axes.facecolor"), background)
    return backgrounds | dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), "#dfe3e8")


def look(report: Results, searcher: str) -> dict[str, Any]:
    """The searcher's colour, marker and dashes."""
    is_people = {group.searcher: group.is_people for group in report.measured}
    colors = (rcParams["text.color"], *_GREYS) if is_people[searcher] else _COLORS
    number = [name for name in is_people if is_people[name] == is_people[searcher]].index(searcher)
    dashes = _DASHES[(number // len(colors) + is_people[searcher]) % len(_DASHES)]
    return {"color": colors[number % len(colors)], "marker": _MARKERS[number % len(_MARKERS)], "linestyle": dashes}


def condition_look(conditions: Sequence[str], condition: str) -> dict[str, Any]:
    """Where conditions share a panel. Many of them run through a ramp, from the clearest to the poorest."""
    number = conditions.index(condition)
    few = len(conditions) <= len(_COLORS)
    color = _COLORS[number] if few else to_hex(colormaps["turbo"](0.08 + 0.87 * number / (len(conditions) - 1)))
    return {"color": color, "marker": _MARKERS[number % len(_MARKERS)], "linestyle": "-"}


def panels(count: int, per_row: int, size: tuple[float, float], **options: Any) -> tuple[Figure, list[Axes]]:
    """A figure of equal panels, each of `size` inches unless that is wider than the page."""
    rows = math.ceil(count / per_row)
    columns = math.ceil(count / rows)
    figure = Figure((max(min(columns * size[0], WIDTH_IN), 4.5), rows * size[1]))
    grid = figure.add_gridspec(rows, columns)
    return figure, [figure.add_subplot(grid[number], **options) for number in range(count)]


def overlay(
    report: Results,
    groups: Sequence[Group],
    draw: Callable[[Axes, Group, dict[str, Any]], None],
    size: tuple[float, float],
    **options: Any,
) -> Figure:
    """A panel for each searcher, which its conditions share with any eye-tracker data. One condition needs only one."""
    conditions = conditions_of(groups)
    if len(conditions) == 1:
        figure, (axes,) = panels(1, 1, (size[0] * 1.3, size[1] * 1.15), **options)
        for group in groups:
            draw(axes, group, look(report, group.searcher))
        axes.set_title(one_line(conditions[0]))
        return add_legend(figure, report, (group.searcher for group in groups))
    everywhere = [group for group in groups if group.condition not in conditions]
    searchers = list(dict.fromkeys(group.searcher for group in groups if group not in everywhere))
    figure, grid = panels(len(searchers), 3, size, **options)
    for axes, searcher in zip(grid, searchers, strict=True):
        for group in groups:
            if group in everywhere:
                draw(axes, group, look(report, group.searcher) | {"zorder": 3})
            elif group.searcher == searcher:
                draw(axes, group, condition_look(conditions, group.condition))
        axes.set_title(shortened(searcher, 44))
    looks = {one_line(group.searcher): look(report, group.searcher) for group in everywhere}
    return legend(figure, looks | {one_line(name): condition_look(conditions, name) for name in conditions})


def lay_out(figure: Figure) -> Figure:
    """Give the panels margins of a fixed size. Matplotlib's own layout would draw everything twice to measure it."""
    if not (spec := figure.axes[0].get_subplotspec()):
        return figure
    (width, height), (rows, columns) = figure.get_size_inches(), spec.get_gridspec().get_geometry()
    slanted = max((len(name.get_text()) for axes in figure.axes for name in _slanted_names(axes)), default=0)
    left, right, above = (0.55, 0.35, 0.34) if figure.axes[0].name == "polar" else (0.72, 0.14, 0.34)
    below = 0.32 + 0.04 * slanted + (0.2 if any(axes.get_xlabel() for axes in figure.axes) else 0)
    top = sum(each.get_window_extent().height / figure.dpi + 0.06 for each in figure.legends)
    panel_width, panel_height = width / columns - left - right, max((height - top) / rows - above - below, 0.3)
    figure.subplots_adjust(
        left=left / width,
        right=1 - right / width,
        bottom=min(below / height, 0.4),
        top=max(1 - (top + above) / height, 0.5),
        wspace=(left + right) / panel_width,
        hspace=(above + below) / panel_height,
    )
    return figure


def _slanted_names(axes: Axes) -> list[Text]:
    return axes.get_xticklabels() if axes.xaxis.majorTicks[0].label1.get_rotation() else []


def add_legend(figure: Figure, report: Results, searchers: Iterable[str]) -> Figure:
    wanted = set(searchers)
    names = [name for name in report.dataset.searchers if name in wanted]
    return legend(figure, {one_line(name): look(report, name) for name in names})


def legend(figure: Figure, looks: dict[str, dict[str, Any]]) -> Figure:
    """Put a legend above the panels, and make the figure taller by its height."""
    width, height = figure.get_size_inches()
    names = [textwrap.fill(name, int(width * 11)) for name in looks]
    columns = max(1, min(len(names), int(width / (0.8 + 0.08 * max(map(len, names))))))
    figure.set_figheight(height + 0.1 + 0.2 * math.ceil(len(names) / columns))
    figure.legend([Line2D([], [], **style) for style in looks.values()], names, loc="upper left", ncols=columns)
    return figure


def conditions_of(groups: Iterable[Group]) -> list[str]:
    """The conditions to give places or panels to. Eye-tracker data has its own only when it is alone."""
    listed = list(groups)
    return sorted(
        {group.condition for group in [g for g in listed if g.condition != EYE_TRACKER] or listed}, key=condition_order
    )


def measure_axis(axes: Axes, key: str) -> None:
    unit = " (probability)" if key.startswith("tfp") else " (share)" if key == "declared_absent" else ""
    axes.set_ylabel(heading(key) + unit)
    axes.grid(axis="y")
    if key.startswith("delta_"):
        axes.axhspan(-NOTABLE_DELTA, NOTABLE_DELTA, color=SHADE, linewidth=0, zorder=0)
        axes.axhline(0, color=FAINT, linewidth=1, zorder=1)
        axes.set_ylim(-1.05, 1.05)
    elif key in _SHARES:
        axes.set_ylim(-0.03, 1.03)
    else:
        # The axis always spans 0 to 1, so that a tiny difference looks tiny.
        low, high = min(axes.dataLim.ymin, -1 if key == "criterion" else 0), max(axes.dataLim.ymax, 1)
        axes.set_ylim(low - 0.04 * (high - low), high + 0.06 * (high - low))


def name_ticks(axes: Axes, names: Sequence[str]) -> None:
    axes.set_xlim(-0.6, len(names) - 0.4)
    if len(names) == 1:  # nothing varies along this axis
        axes.set(xticks=[], xlabel=f"{axes.get_xlabel()} {shortened(names[0], 24)}".strip())
        return
    slanted: Any = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if sum(map(len, names)) > 30 else {}
    axes.set_xticks(range(len(names)), [shortened(name, 24) for name in names], **slanted)


def shift(number: int, among: int) -> float:
    """A sideways step that keeps several marks at one place apart."""
    return (number - (among - 1) / 2) * min(0.2, 0.7 / among)


def dodge(searcher: str, groups: Iterable[Group]) -> float:
    names = list(dict.fromkeys(group.searcher for group in groups))
    return shift(names.index(searcher), len(names))
