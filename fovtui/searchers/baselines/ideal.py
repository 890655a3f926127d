"""An ideal observer, after Najemnik and Geisler (2009). It sees no pixels: its noisy evidence comes from the boxes."""

from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fovtui.errors import InputError
from fovtui.search.conditions import blur_factor, crop_radius
from fovtui.search.episode import MAX_FIXATIONS, Directive, Step, absent
from fovtui.search.foveation import CROP_FADE_PX
from fovtui.search.frame import HEIGHT, PIXELS_PER_DEGREE, WIDTH, Point
from fovtui.search.marks import priority_detail
from fovtui.searchers.base import Informed, Turn
from fovtui.searchers.identity import Identity
from fovtui.stimuli.trial import Trial

_COLUMNS, _ROWS = 32, 20
_CELLS = [
    Point((x + 0.5) * WIDTH / _COLUMNS, (y + 0.5) * HEIGHT / _ROWS) for y in range(_ROWS) for x in range(_COLUMNS)
]
_X, _Y = np.array(_CELLS).T
_D_PRIME, _HALVED_AT_DEG = 8, 8
_PER_OCTAVE = 0.9  # the share of d′ that is left when the blur doubles
_SURE = 0.99


def d_prime(condition: str, gaze: Point) -> NDArray[np.float64]:
    """How well one look tells the target from anything else, in each cell."""
    degrees = np.hypot(_X - gaze.x, _Y - gaze.y) / PIXELS_PER_DEGREE
    if radius := crop_radius(condition):
        share = np.clip(1 - (degrees - radius) * PIXELS_PER_DEGREE / CROP_FADE_PX, 0, 1)
    else:
        share = _PER_OCTAVE ** np.log2(blur_factor(condition) or 1)
    return np.asarray(share * _D_PRIME / (1 + degrees / _HALVED_AT_DEG))


@lru_cache(maxsize=16)
def _information(condition: str) -> NDArray[np.float64]:
    """d′², with a row for each cell that could be looked at."""
    return np.array([d_prime(condition, cell) ** 2 for cell in _CELLS])


class IdealSearcher(Informed):
    identity = Identity(
        "ideal",
        "program",
        {
            "knows_box": True,
            "d_prime": _D_PRIME,
            "halved_at_deg": _HALVED_AT_DEG,
            "share_per_octave": _PER_OCTAVE,
            "certainty": _SURE,
        },
    )
    summary = "Ideal observer: knows the box, but through noise."

    def __init__(self, target_cells: tuple[int, ...] | None = None) -> None:
        self.target_cells = target_cells

    def told(self, trial: Trial) -> Self:
        if trial.present is None or (trial.present and not trial.boxes):
            raise InputError(
                f"ideal sees no pixels and works from the target's box, but {trial.image} has no box for"
                f" {trial.target!r} and is not marked absent. Label it, or choose another searcher, such as saliency."
            )
        centers = [box.center for box in trial.boxes if trial.present]
        return type(self)(tuple(int(np.hypot(_X - x, _Y - y).argmin()) for x, y in centers))

    def _belief(self, turn: Turn) -> tuple[float, NDArray[np.float64]]:
        """The chance that the target is present, from even odds, and where it is if so."""
        assert self.target_cells is not None, "ideal has not been told the trial"
        sign = np.where(np.isin(np.arange(len(_CELLS)), self.target_cells), 1, -1)
        seeds = [*(step.detail["noise_seed"] for step in turn.steps), turn.seed]
        log_ratio = np.zeros(len(_CELLS))
        for glimpse, seed in zip(turn.glimpses, seeds, strict=True):
            d = d_prime(glimpse.condition, glimpse.fixation)
            log_ratio += sign * d**2 / 2 + d * np.random.default_rng(seed).standard_normal(len(_CELLS))
        total = np.logaddexp.reduce(log_ratio)
        return float(np.exp(total - np.logaddexp(total, np.log(len(_CELLS))))), np.exp(log_ratio - total)

    def decide(self, turn: Turn) -> Step:
        present, where = self._belief(turn)
        glimpse, best = turn.glimpses[-1], int(where.argmax())
        chance, last = present * where[best], len(turn.glimpses) == MAX_FIXATIONS - 1
        # Rounded, so that places of equal worth are ranked alike on every machine.
        gain = (_information(glimpse.condition) @ where).round(9)
        priority = (gain - gain.min()) ** 3  # cubed, so that the peaks show
        if chance >= _SURE and _CELLS[best] == glimpse.fixation:
            directive, why = Directive("FOUND", _CELLS[best]), "sure that it is here"
        elif 1 - present >= _SURE:
            directive, why, priority = absent(), "sure that it is absent", np.zeros_like(gain)
        elif last:
            directive = Directive("FOUND", _CELLS[best]) if chance > 1 - present else absent()
            why = "out of looks, so gives the likelier answer"
        else:
            goal = int(gain.argmax())
            directive = Directive("LOOK", _CELLS[goal])
            why = f"checks a place that is {chance:.0%} likely" if goal == best else "looks where it will learn most"
        detail = priority_detail(priority.reshape(_ROWS, _COLUMNS)) | {"noise_seed": turn.seed}
        return Step(directive, answer=f"{present:.0%} present: {why}", detail=detail)
