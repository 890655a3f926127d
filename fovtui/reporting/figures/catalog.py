"""Every figure of the report with its caption, and the ways of saving one."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from threading import Lock
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from fovtui.analysis.results import Results
from fovtui.reporting.figures import frames, movement, outcomes, within
from fovtui.reporting.figures.style import RC, dark_rc, lay_out
from fovtui.search.conditions import EYE_TRACKER

# Without dates, the same study gives the same bytes.
_FORMATS: dict[str, tuple[str, dict[str, Any]]] = {
    "svg": ("image/svg+xml", {"metadata": {"Date": None, "Creator": None}}),
    "pdf": ("application/pdf", {"metadata": {"CreationDate": None}}),
    "jpeg": ("image/jpeg", {"pil_kwargs": {"quality": 85, "subsampling": 0}}),
}
_drawing = Lock()  # matplotlib's settings are global


class Remark(NamedTuple):
    """A sentence of a caption that only some studies need."""

    text: str
    applies: Callable[[Results], bool]


class Drawing(NamedTuple):
    name: str
    draw: Callable[[Results], Figure | None]  # None when the data does not allow the figure
    title: str
    caption: str
    remarks: tuple[Remark, ...] = ()

    def caption_for(self, report: Results) -> str:
        return " ".join([self.caption, *(remark.text for remark in self.remarks if remark.applies(report))])


class Image(NamedTuple):
    drawing: Drawing
    content: bytes
    media_type: str
    width_px: int


def _some_groups(most: int) -> Remark:
    return Remark("Not every group is drawn.", lambda it: len(it.measured) > most and not it.settings.all)


_MEANS = "Means with 95% intervals. Only accuracy counts the wrong answers."
_POINTS = Remark("Faint points are participants.", lambda report: any(each.is_people for each in report.within))
_VARIED_POINTS = Remark(_POINTS.text, lambda report: any(each.is_people for each in within.by_condition(report)))
_TRACKED = Remark(
    "A horizontal line is eye-tracker data.",
    lambda report: {group.condition == EYE_TRACKER for group in report.measured} == {True, False},
)
_DELTA = Remark(
    "A δ is the difference from the reference, and small in the grey band.", lambda it: bool(it.comparisons)
)
_SOUND = Remark(
    "A group that lost more than a tenth of its episodes is left out.",
    lambda it: len(it.sound) < len(it.representative),
)
_BOXED = Remark(
    "The target is in yellow, and trials run from easy to hard for the first row.",
    lambda it: any(row["tfp_curve"] for row in it.measured.values()),
)
_BARS = "Each group on all its trials, with 95% intervals."
_CROWDED = "G-P is geisler-perry; crowded points go unnamed."

_DRAWINGS = (
    Drawing(
        "summary",
        outcomes.summary,
        "Deciding, finding and gaze at a glance",
        _BARS,
        (_TRACKED, _POINTS, _DELTA, _SOUND),
    ),
    Drawing("effects", within.effects, "Speed and accuracy by condition", _MEANS, (_VARIED_POINTS,)),
    Drawing("factors", within.factors, "Speed and accuracy by factor", _MEANS, (_POINTS,)),
    Drawing("slopes", within.slopes, "Search slopes", "Means of the right answers, with 95% intervals."),
    Drawing("learning", within.learning, "The learning curve", _MEANS, (_POINTS,)),
    Drawing(
        "scanpaths",
        frames.scanpaths,
        "Scanpaths",
        "Up to three raters, each in a colour, with fixations numbered from the start.",
        (_BOXED, _some_groups(frames.MOST_SCANPATH_ROWS)),
    ),
    Drawing("conditions", frames.conditions, "The viewing conditions", "One scene, seen from the centre of the frame."),
    Drawing("detection", outcomes.detection, "d′ and criterion", _BARS, (_TRACKED, _POINTS)),
    Drawing(
        "tfp-curves",
        outcomes.tfp_curves,
        "Target-fixation curves",
        "The probability of having fixated the target by each fixation. Fixation 0 is the start. Bands are 95%"
        " intervals.",
        (_SOUND,),
    ),
    Drawing(
        "blur-ladder",
        outcomes.blur_ladder,
        "The blur ladder",
        "Success, declaring absent and refixation as the blur grows, with 95% intervals.",
        (_TRACKED,),
    ),
    Drawing(
        "strata",
        outcomes.strata,
        "First-saccade hits in each stratum",
        "Targets near or far from the centre, small or large, split at the medians of each group's own trials. With"
        " 95% intervals.",
    ),
    Drawing(
        "gaze-distributions",
        movement.distributions,
        "Gaze distributions",
        "Over present episodes: the median, the middle half (thick) and the 5th to 95th percentile (thin).",
    ),
    Drawing(
        "directions",
        movement.directions,
        "Saccade directions",
        "The share of saccades on present trials in each of 16 directions; 0° is rightward and 90° upward.",
    ),
    Drawing("turns", movement.turns, "Turns between saccades", "0° goes straight on, and ±180° turns back."),
    Drawing(
        "sharp-vs-geisler-perry",
        outcomes.sharp_against_foveated,
        "Sharp against geisler-perry",
        "A level line means that blur matched to human acuity (G-P) changed nothing. With 95% intervals.",
    ),
    Drawing(
        "density-maps",
        frames.density_maps,
        "Fixation density",
        "Fixations after the first on present trials, over the 56°×35° frame.",
        (_some_groups(frames.MOST_MAPS),),
    ),
    Drawing(
        "density-vs-entropy",
        movement.density_against_entropy,
        "Density agreement against entropy",
        "At the upper right, a group looks where the reference looks, yet visits more or fewer grid cells in each"
        f" search. {_CROWDED}",
    ),
    Drawing(
        "pca",
        movement.pca_plane,
        "The plane of gaze styles",
        f"Groups that lie close together move their gaze alike. {_CROWDED}",
    ),
    Drawing(
        "temperature",
        outcomes.temperature,
        "Self-consistency against temperature",
        "Between seeds on one trial, with 95% intervals.",
        (_TRACKED,),
    ),
)
FIGURES = {drawing.name: drawing for drawing in _DRAWINGS}


@contextmanager
def _styled(settings: Any) -> Iterator[None]:
    with _drawing, matplotlib.rc_context(settings), threadpool_limits(1, "blas"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # SVG keeps the text, for the viewer's own fonts
        yield


def draw_figures(report: Results, names: Iterable[str] = FIGURES, form: str | None = None) -> list[Image]:
    """Those that the data allows, as svg or pdf. By default they suit a web page: JPEG for pictures, else SVG."""
    images = []
    with _styled(RC):
        for drawing in map(FIGURES.__getitem__, names):
            if figure := drawing.draw(report):
                chosen = form or ("jpeg" if drawing.draw.__module__ == frames.__name__ else "svg")
                media_type, options = _FORMATS[chosen]
                lay_out(figure).savefig(file := BytesIO(), format=chosen, dpi=140, **options)
                images.append(Image(drawing, file.getvalue(), media_type, round(figure.get_figwidth() * 100)))
    return images


def can_draw(report: Results, name: str) -> bool:
    with _styled(RC):
        return FIGURES[name].draw(report) is not None


def draw_png(draw: Callable[[], Figure | None], size: tuple[int, int], background: str, line_px: int) -> bytes | None:
    """A figure of exactly this many pixels, in light colours on a dark background. It may be called in a thread.

    Its lettering stays near the size of the text around it, whose lines are `line_px` high.
    """
    with _styled(RC | dark_rc(background)):
        if not (figure := draw()):
            return None
        # As large as fits; the figure then spreads over the room that is left.
        across, down = size / figure.get_size_inches()
        if figure.axes[0].get_subplotspec():  # panels can be flattened or spread, and pictures cannot
            down = min(max(down, 4 * line_px), 6.5 * line_px)
        dpi = max(10, int(min(across, down)))
        figure.set_size_inches((size[0] + 0.01) / dpi, (size[1] + 0.01) / dpi)
        lay_out(figure).savefig(file := BytesIO(), format="png", dpi=dpi, pil_kwargs={"compress_level": 1})
    return file.getvalue()
