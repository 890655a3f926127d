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

_FINE_DEG, _COARSE_DEG, _SUPPRESSED_DEG = 0.5, 4, 2
_CELL_PX = 15
_Y, _X = np.mgrid[_CELL_PX / 2 : HEIGHT : _CELL_PX, _CELL_PX / 2 : WIDTH : _CELL_PX]
_CHANNELS = "lightness", "red-green", "yellow-blue"


@cache
def _to_lab() -> ImageCms.ImageCmsTransform:
    return ImageCms.buildTransform(ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB"), "RGB", "LAB")


def _contrasts(image: Image.Image) -> NDArray[np.float64]:
    """For each Lab channel, how far each cell differs from its surround, with a peak of 1."""
    from scipy.ndimage import gaussian_filter

    lab = np.array(_to_lab().apply(image.reduce(_CELL_PX)).split(), np.float64)
    fine, coarse = (
        gaussian_filter(lab, degrees * PIXELS_PER_DEGREE / _CELL_PX, axes=(1, 2))
        for degrees in (_FINE_DEG, _COARSE_DEG)
    )
    contrasts = abs(fine - coarse)
    # A peak below one level is rounding, as in a grey picture's colour channels, and is not scaled up.
    return np.asarray(contrasts / contrasts.max(axis=(1, 2), keepdims=True).clip(min=1))


class SaliencySearcher(Searcher):
    identity = Identity(
        "saliency",
        "program",
        {"fine_deg": _FINE_DEG, "coarse_deg": _COARSE_DEG, "suppressed_deg": _SUPPRESSED_DEG, "looks": BLIND_LOOKS},
    )
    summary = "Six looks at what stands out, then a coin flip."

    def decide(self, turn: Turn) -> Step:
        contrasts = _contrasts(turn.glimpses[-1].image())
        places = (glimpse.fixation for glimpse in turn.glimpses)
        fresh = np.all([np.hypot(_X - x, _Y - y) > _SUPPRESSED_DEG * PIXELS_PER_DEGREE for x, y in places], axis=0)
        saliency = contrasts.sum(axis=0).round(6) * fresh
        detail = priority_detail(saliency**2)  # squared, so that the peaks show
        if len(turn.steps) >= BLIND_LOOKS:
            return guess(turn, detail)
        row, column = np.random.default_rng(turn.seed).choice(np.argwhere(fresh & (saliency == saliency.max())))
        channel = _CHANNELS[contrasts[:, row, column].argmax()]
        answer = f"drawn by {channel} contrast" if saliency.any() else "nothing stands out, so looks anywhere"
        point = Point(float(_X[row, column]), float(_Y[row, column]))
        return Step(look(*point.fractions), answer=answer, detail=detail)
