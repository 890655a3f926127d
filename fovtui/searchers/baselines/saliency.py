"""Bottom-up saliency, after Itti, Koch and Niebur (1998): look at what stands out in the glimpse."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms

from fovtui.search.episode import Step, look
from fovtui.search.frame import HEIGHT, PIXELS_PER_DEGREE, WIDTH, Point
from fovtui.search.marks import priority_detail
from fovtui.searchers.base import Searcher, Turn
from fovtui.searchers.baselines.blind import BLIND_LOOKS, guess
from fovtui.searchers.identity import Identity

_FINE_DEG, _COARSE_DEG, _SUPPRESSED_DEG = 0.75, 4, 2
_PEAK_DEG = 2  # a peak is the highest cell within this reach, so that one object has one
_PEAK_FLOOR = 0.1  # of a map's highest peak: lower ones are ripples, not rivals
_LEAST_WEIGHT = 0.03  # so that equal objects still draw looks, rather than the gaps between them
_CELL_PX = 15
_CELLS_PER_DEGREE = PIXELS_PER_DEGREE / _CELL_PX
_Y, _X = np.mgrid[_CELL_PX / 2 : HEIGHT : _CELL_PX, _CELL_PX / 2 : WIDTH : _CELL_PX]
_TIE_BREAK = np.linspace(0, 1e-7, _X.size).reshape(_X.shape)  # less than the contrasts' rounding
# The positive side of each of the five channels, and then the negative side.
_FEATURES = (
    *("bright", "red", "yellow", "vertical", "right-leaning"),
    *("dark", "green", "blue", "horizontal", "left-leaning"),
)


@cache
def _to_lab() -> ImageCms.ImageCmsTransform:
    return ImageCms.buildTransform(ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB"), "RGB", "LAB")


def _channels(image: Image.Image) -> NDArray[np.float64]:
    """Lightness, two opponent colours, and two pairs of opponent orientations, in each cell."""
    lab = np.array(_to_lab().apply(image.reduce(_CELL_PX)).split(), np.float64)
    down, across = np.gradient(lab[0])
    # The gradient with its angle doubled, so that both edges of a line agree and perpendicular edges cancel.
    edges = np.array([across**2 - down**2, 2 * across * down]) / np.hypot(across, down).clip(min=1)
    return np.concatenate([lab, edges])


def _contrasts(image: Image.Image) -> NDArray[np.float64]:
    """For each feature, how much more of it each cell has than its surround."""
    from scipy.ndimage import gaussian_filter

    channels = _channels(image)
    fine, coarse = (
        gaussian_filter(channels, degrees * _CELLS_PER_DEGREE, axes=(1, 2), truncate=3)
        for degrees in (_FINE_DEG, _COARSE_DEG)
    )
    return np.concatenate([fine - coarse, coarse - fine]).clip(min=0).round(6)


def _weight(contrast: NDArray[np.float64]) -> float:
    """Least for a map of equal peaks, and most for a map with just one."""
    from scipy.ndimage import maximum_filter

    untied = contrast + _TIE_BREAK  # or a flat top would count as its own rival
    is_peak = untied == maximum_filter(untied, 2 * round(_PEAK_DEG * _CELLS_PER_DEGREE) + 1)
    peaks = np.sort(contrast[is_peak & (contrast > _PEAK_FLOOR * contrast.max())])
    lead = 1 - peaks[:-1].mean() / peaks[-1] if peaks.size > 1 else 1
    return _LEAST_WEIGHT + float(lead) ** 2


class SaliencySearcher(Searcher):
    identity = Identity(
        "saliency",
        "program",
        {
            "fine_deg": _FINE_DEG,
            "coarse_deg": _COARSE_DEG,
            "orientations": 4,
            "peak_deg": _PEAK_DEG,
            "peak_floor": _PEAK_FLOOR,
            "least_weight": _LEAST_WEIGHT,
            "suppressed_deg": _SUPPRESSED_DEG,
            "looks": BLIND_LOOKS,
        },
    )
    summary = "Six looks at what stands out, then a coin flip."

    def decide(self, turn: Turn) -> Step:
        maps = np.array([contrast * _weight(contrast) for contrast in _contrasts(turn.glimpses[-1].image())])
        places = (glimpse.fixation for glimpse in turn.glimpses)
        fresh = np.all([np.hypot(_X - x, _Y - y) > _SUPPRESSED_DEG * PIXELS_PER_DEGREE for x, y in places], axis=0)
        saliency = maps.sum(axis=0).round(6) * fresh
        detail = priority_detail(saliency**2)  # squared, so that the peaks show
        if len(turn.steps) >= BLIND_LOOKS:
            return guess(turn, detail)
        row, column = np.random.default_rng(turn.seed).choice(np.argwhere(fresh & (saliency == saliency.max())))
        feature = _FEATURES[maps[:, row, column].round(6).argmax()]
        answer = f"drawn by {feature} contrast" if saliency.any() else "nothing stands out, so looks anywhere"
        point = Point(float(_X[row, column]), float(_Y[row, column]))
        return Step(look(*point.fractions), answer=answer, detail=detail)
