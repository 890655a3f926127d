"""Figures made of frames: scanpaths on their scenes, one scene under every condition, and density maps."""

import textwrap
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

from fovtui.analysis.arrays import Array
from fovtui.analysis.dataset import condition_order
from fovtui.analysis.episodes import Group
from fovtui.analysis.measures.density import coarse_map, fixated_pixels
from fovtui.analysis.measures.group import tfp_by_trial
from fovtui.analysis.results import Results
from fovtui.errors import FovtuiError
from fovtui.reporting.figures.style import MUTED, WIDTH_IN
from fovtui.search.conditions import parse_condition
from fovtui.search.foveation import Scene
from fovtui.search.frame import CENTER, HEIGHT, WIDTH
from fovtui.stimuli.images import find_picture, open_scene
from fovtui.stimuli.trial import Trial
from fovtui.text import one_line, shortened

MOST_SCANPATH_ROWS, MOST_MAPS = 4, 8
_TRIALS_SHOWN = 3
_NUMBERED = 9  # fixations of a scanpath
_RATER_COLORS = ("#0072B2", "#D55E00", "#009E73")
_PICTURES_TRIED = 30
_STEP_X, _STEP_Y = WIDTH + 50, HEIGHT + 50


def _sheet(
    columns: int, rows: int, step_y: float, margins_in: tuple[float, float], frame_in: float
) -> tuple[Figure, Axes]:
    """One pair of axes in frame pixels, with room for a grid of frames and for names to the left and above."""
    left, top = margins_in
    width = min(columns * frame_in, WIDTH_IN - left)
    scale = columns * _STEP_X / width  # frame pixels to an inch
    figure = Figure((left + width, top + rows * step_y / scale))
    axes = figure.add_axes((0, 0, 1, 1), aspect="equal")
    limits = (-left * scale - 10, columns * _STEP_X - 10), (rows * step_y - 10, -top * scale - 10)
    axes.set(xlim=limits[0], ylim=limits[1], autoscale_on=False)
    axes.set_axis_off()
    return figure, axes


def _paste(axes: Axes, picture: Image.Image, x: float, y: float) -> None:
    axes.imshow(picture, extent=(x, x + WIDTH, y + HEIGHT, y), interpolation="none")


def _some(report: Results, groups: Sequence[Group], most: int) -> list[Group]:
    """All with --all. Else each searcher's clearest condition, then its poorest, then those between."""
    if report.settings.all:
        return list(groups)
    turns: dict[Group, int] = {}
    for _, each in groupby(groups, lambda group: group.searcher):
        first, *others = each
        turns |= {group: turn for turn, group in enumerate([first, *reversed(others)])}
    chosen = sorted(groups, key=turns.__getitem__)[:most]
    return [group for group in groups if group in chosen]


def _name(group: Group, width: int, lines: int) -> str:
    searcher = textwrap.fill(shortened(group.searcher, width * lines - lines + 1), width)
    return f"{searcher}\n{one_line(group.condition)}"


def _scene(trials: Sequence[Trial]) -> Scene | None:
    """The first of these trials' scenes that is on this machine."""
    for trial in sorted(trials, key=lambda trial: not trial.picture)[:_PICTURES_TRIED]:
        with suppress(FovtuiError):  # a report needs no pictures
            return open_scene(find_picture(trial) or trial)
    return None


def _chosen_trials(report: Results, groups: Sequence[Group], units: Array) -> list[int]:
    """Trials that most groups searched, evenly spread from easy to hard for the first group: people, if any."""
    searched, difficulty = np.zeros(len(units), int), np.ones(len(units))
    for group in reversed(groups):
        present = group.present
        searched[np.unique(units[present["trial"]])] += 1
        boxed, curves = tfp_by_trial(present.having(unit=units[present["trial"]]))
        difficulty[boxed] = -curves.mean(axis=1)
    chosen: list[int] = []
    for groups_there in sorted(set(searched.tolist()) - {0}, reverse=True):
        ranked = sorted(np.flatnonzero(searched == groups_there).tolist(), key=difficulty.__getitem__)
        room = min(len(ranked), _TRIALS_SHOWN - len(chosen))
        chosen += [ranked[round(at)] for at in np.linspace(0, len(ranked) - 1, room)]
    return sorted(chosen, key=difficulty.__getitem__)


def scanpaths(report: Results) -> Figure | None:
    if not (
        groups := _some(
            report, [group for group, row in report.measured.items() if row["n_present"]], MOST_SCANPATH_ROWS
        )
    ):
        return None
    trials = report.dataset.trials
    units = trials.units(*(group.attempted["trial"] for group in groups))
    chosen = _chosen_trials(report, groups, units)
    groups = [group for group in groups if np.isin(units[group.present["trial"]], chosen).any()]
    figure, axes = _sheet(len(chosen), len(groups), _STEP_Y, (1.4, 0.3), 4.5)
    backdrops = []
    for column, unit in enumerate(chosen):
        met = [trials.listed[number] for number in np.flatnonzero(units == unit)]
        found = _scene(met) if len({trial.picture for trial in met} - {None}) < 2 else None
        plain = Image.new("RGB", (WIDTH // 3, HEIGHT // 3), "#f4f5f7")
        backdrops.append(Image.blend(found.frame.reduce(3), plain, 0.55) if found else plain)
        title = f"{one_line(met[0].target)[:20]} · {one_line(met[0].image)[-22:]}"
        axes.text(column * _STEP_X, -30, title, va="bottom")
    for row, group in enumerate(groups):
        present = group.present
        axes.text(-60, row * _STEP_Y + HEIGHT / 2, _name(group, 16, 4), ha="right", va="center")
        for column, unit in enumerate(chosen):
            corner = np.array([column * _STEP_X, row * _STEP_Y])
            if not len(episodes := present.take(units[present["trial"]] == unit)):
                x, y = corner + CENTER
                axes.text(x, y, "no episode", ha="center", va="center", color=MUTED)
                continue
            _paste(axes, backdrops[column], *corner)
            for box in trials.listed[episodes["trial"][0]].boxes:
                place = tuple(corner + box[:2])
                axes.add_artist(Rectangle(place, box.width, box.height, fc="#F0E44280", ec="#454c55", lw=0.7))
            paths = episodes.scanpaths
            points = np.column_stack([paths.x.clip(0, WIDTH), paths.y.clip(0, HEIGHT)]) + corner
            for path, color in zip(np.split(points, paths.starts[1:]), _RATER_COLORS, strict=False):
                _numbered_path(axes, path, color)
    return figure


def _numbered_path(axes: Axes, points: Array, color: str) -> None:
    axes.plot(*points.T, ".-", color=color, linewidth=1.1, markersize=4)
    axes.plot(*points[1 : _NUMBERED + 1].T, "o", color=color, markersize=9)
    for number, (x, y) in enumerate(points[1 : _NUMBERED + 1], 1):
        axes.text(x, y, str(number), color="white", size=6.5, ha="center", va="center_baseline", zorder=2)


def conditions(report: Results) -> Figure | None:
    trials, names = report.dataset.trials, set()
    for group in report.measured:
        with suppress(FovtuiError):  # an imported condition may have any name
            names |= set() if group.eye_tracked or not group.decides else {parse_condition(group.condition)}
    used = sorted({number for group in report.measured for number in group.attempted["trial"].tolist()})
    by_presence = sorted((trials.listed[number] for number in used), key=lambda trial: not trial.present)
    if not names or not (found := _scene(by_presence)):
        return None
    step, columns = HEIGHT + 150, 2 if len(names) == 4 else min(len(names), 3)
    figure, axes = _sheet(columns, -(-len(names) // columns), step, (0, 0.25), 4.5)
    for number, condition in enumerate(sorted(names, key=condition_order)):
        x, y = number % columns * _STEP_X, number // columns * step
        _paste(axes, found.render(condition, CENTER).reduce(2), x, y)
        axes.text(x, y - 20, condition, va="bottom")
    return figure


def density_maps(report: Results) -> Figure | None:
    pixels = {group: fixated_pixels(group.present.scanpaths) for group in report.measured}
    if not (groups := _some(report, [group for group in pixels if len(pixels[group])], MOST_MAPS)):
        return None
    columns = 3 if len(groups) in (5, 6, 9) else min(len(groups), 4)
    step = HEIGHT + 70 * max(columns, 3) + 40
    figure, axes = _sheet(columns, -(-len(groups) // columns), step, (0.75, 0.42), 3.6)
    for number, group in enumerate(groups):
        row, column = divmod(number, columns)
        density = coarse_map(pixels[group])
        colors = colormaps["viridis"](density / density.max(), bytes=True)
        _paste(axes, Image.fromarray(colors), column * _STEP_X, row * step)
        axes.text(column * _STEP_X, row * step - 20, _name(group, min(150 // columns, 50), 1), va="bottom", size=8)
    bar = axes.inset_axes((-50 - 12 * columns, 0, 12 * columns, HEIGHT), transform=axes.transData)
    figure.colorbar(
        ScalarMappable(cmap="viridis"), bar, ticklocation="left", ticks=[0, 0.5, 1], label="of the map's peak"
    )
    return figure
