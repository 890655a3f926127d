"""Any groups on the same axes, whatever their searchers and conditions."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from fovtui.analysis.arrays import Row
from fovtui.analysis.episodes import Group
from fovtui.analysis.measures.gaze import GAZE
from fovtui.analysis.measures.group import TFP_STEPS
from fovtui.reporting.figures.movement import draw_spread
from fovtui.reporting.figures.outcomes import draw_tfp_curve
from fovtui.reporting.figures.style import legend, measure_axis, panels
from fovtui.text import one_line

_PICKED_TITLES = {"d_prime": "Decide", "tfp_1": "Find: first saccade", "tfp_end": "Find: in the end"}


def overlaid(rows: Mapping[Group, Row], colors: Mapping[Group, str]) -> Figure | None:
    """The groups that have a colour. `rows` have their intervals."""
    curved = [group for group in colors if rows[group]["tfp_curve"]]
    keys = [key for key in _PICKED_TITLES if any(rows[group][key] is not None for group in colors)]
    if not keys:
        return None
    figure, grid = panels(len(keys) + bool(curved), 4, (2.7, 3))
    if curved:
        axes = grid.pop(0)
        axes.get_gridspec().set_width_ratios([4, *[1] * len(keys)])  # type: ignore[union-attr]
        axes.set(title="Target fixated", xlim=(-0.3, TFP_STEPS - 0.7))
        for group in curved:
            style = {"color": colors[group], "marker": "o"}
            draw_tfp_curve(axes, rows[group], style)
    for axes, key in zip(grid, keys, strict=True):
        for place, (group, color) in enumerate(colors.items()):
            if bounds := rows[group].get(f"{key}_ci"):
                axes.plot([place, place], bounds, color=color)
            if (value := rows[group][key]) is not None:
                axes.plot(place, value, "o", color=color, markersize=6)
        axes.set(title=_PICKED_TITLES[key], xticks=[], xlim=(-0.8, len(colors) - 0.2))
        measure_axis(axes, key)
    return _with_legend(figure, colors)


def overlaid_gaze(rows: Mapping[Group, Row], colors: Mapping[Group, str]) -> Figure | None:
    if not (keys := [key for key in GAZE if any(rows[group][key] is not None for group in colors)]):
        return None
    present = {group: group.present for group in colors}
    figure, grid = panels(len(keys), 4, (2.7, 2.2))
    for axes, key in zip(grid, keys, strict=True):
        for place, (group, episodes) in enumerate(present.items()):
            if len(values := episodes[key][~np.isnan(episodes[key])]):
                draw_spread(axes, place, values, {"color": colors[group], "marker": "o"})
        axes.set(xticks=[], xlim=(-0.8, len(colors) - 0.2))
        measure_axis(axes, key)
    return _with_legend(figure, colors)


def _with_legend(figure: Figure, colors: Mapping[Group, str]) -> Figure:
    looks = {one_line(f"{group.searcher} · {group.condition}"): color for group, color in colors.items()}
    return legend(figure, {name: {"color": color, "marker": "o"} for name, color in looks.items()})
