"""Glimpses: a scene as it looks from one fixation.

A glimpse blends, at each pixel, the two blurred layers around that pixel's level. A scene's layers are made once and
kept as tiles. Most tiles lie between just two layers, so a glimpse costs little more than one blend of the frame.
"""

import math
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from importlib.util import find_spec

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageFilter

from fovtui.search.conditions import SHARP, blur_factor, crop_radius
from fovtui.search.frame import DISTANCE_M, HEIGHT, PIXELS_PER_DEGREE, WIDTH, Point, glimpse_shape

TOP_LEVEL = 11
CROP_FADE_PX = 24

_PITCH_M = 2 * DISTANCE_M * math.tan(math.radians(WIDTH / PIXELS_PER_DEGREE / 2)) / WIDTH
_TILES = [(x, y, x + 120, y + 150) for y in range(0, HEIGHT, 150) for x in range(0, WIDTH, 120)]
_GREY = [Image.new("RGB", (120, 150), (128, 128, 128))] * len(_TILES)


def blur_level(radius_px: ArrayLike, factor: float) -> NDArray[np.float64]:
    """The Geisler-Perry pyramid level at a distance from the gaze, before clipping.

    >>> blur_level([0, 300], 16).round(4).tolist()
    [2.4911, 5.0468]
    """
    radius = np.asarray(radius_px, dtype=np.float64)
    inner, here, outer = (np.degrees(np.arctan((radius + step) * _PITCH_M / DISTANCE_M)) for step in (-1, 0, 1))
    eye = 2.3 * math.log(64) / (0.106 * (here + 2.3))
    return np.asarray(np.log2(factor / (outer - inner) / eye))


# Levels are tabulated against the radius, finely enough that the table's error is far below one grey level.
_STEPS_PER_PX = 16


@cache
def _radius_steps() -> NDArray[np.uint16]:
    """Each pixel's distance from the top left corner: one quadrant around a gaze."""
    x, y = np.arange(WIDTH, dtype=np.float32), np.arange(HEIGHT, dtype=np.float32)[:, None]
    return np.asarray(np.sqrt(x * x + y * y) * _STEPS_PER_PX + 0.5, dtype=np.uint16)


@lru_cache(maxsize=32)
def _levels(condition: str) -> NDArray[np.float64]:
    radius = np.arange(int(math.hypot(WIDTH, HEIGHT)) * _STEPS_PER_PX) / _STEPS_PER_PX
    if clear_deg := crop_radius(condition):
        return np.clip((radius - clear_deg * PIXELS_PER_DEGREE) / CROP_FADE_PX, 0, 1)
    return np.clip(blur_level(radius, blur_factor(condition) or 1), 0, TOP_LEVEL)


@lru_cache(maxsize=32)
def _mask(condition: str, level: int) -> Image.Image:
    """How much of this layer covers the blurrier ones, centred on the gaze and cut off where it falls to nothing."""
    weights = (np.clip(level + 1 - _levels(condition), 0, 1) * 255).round().astype(np.uint8)
    reach = int(np.count_nonzero(weights)) // _STEPS_PER_PX + 1
    quadrant = weights.take(_radius_steps()[:reach, :reach])
    half = np.hstack([quadrant[:, :0:-1], quadrant])
    return Image.fromarray(np.vstack([half[:0:-1], half]))


def _tile_levels(condition: str, gaze: tuple[int, int]) -> list[tuple[int, int]]:
    """The sharpest and the blurriest layer in each tile."""
    tiles = np.array(_TILES)
    before, after = tiles[:, :2] - gaze, gaze - (tiles[:, 2:] - 1)
    nearest, farthest = np.maximum(np.maximum(before, after), 0), np.maximum(abs(before), abs(after))
    low, high = (_levels(condition)[_radius_steps()[offset[:, 1], offset[:, 0]]] for offset in (nearest, farthest))
    return list(zip(np.floor(low).astype(int).tolist(), np.ceil(high).astype(int).tolist(), strict=True))


class Scene:
    """A frame and its blurred layers (at most 85 MB). Threads may share one."""

    def __init__(self, frame: Image.Image, key: str = "") -> None:
        self.frame = frame
        self.key = key
        self._layers: dict[int, list[Image.Image]] = {}
        self._blurring = threading.Lock()

    def prepare(self, condition: str) -> None:
        """Do ahead all the work that glimpses under this condition share, wherever they fall."""
        if condition != SHARP:
            levels = range(math.floor(_levels(condition)[0]), math.ceil(_levels(condition)[-1]) + 1)
            self._layers_for(condition, levels)
            for level in levels[:-1]:
                _mask(condition, level)

    def render(self, condition: str, fixation: Point) -> Image.Image:
        if condition == SHARP:
            return self.frame.copy()
        x, y = gaze = fixation.gaze_pixel
        spans = _tile_levels(condition, gaze)
        levels = range(min(low for low, _ in spans), max(high for _, high in spans) + 1)
        layers = self._layers_for(condition, levels)
        masks = {level: _mask(condition, level) for level in levels[:-1]}
        glimpse = Image.new("RGB", (WIDTH, HEIGHT), None)

        def blend(indices: range) -> None:
            for index in indices:
                tile, (low, high) = _TILES[index], spans[index]
                glimpse.paste(layers[high][index], tile)
                for level in range(high - 1, low - 1, -1):
                    mask = masks[level]
                    dx, dy = mask.width // 2 - x, mask.height // 2 - y
                    part = mask.crop((tile[0] + dx, tile[1] + dy, tile[2] + dx, tile[3] + dy))
                    glimpse.paste(layers[level][index], tile, part)

        half = len(_TILES) // 2
        side_by_side(partial(blend, range(half)), partial(blend, range(half, len(_TILES))))
        return glimpse

    def _layers_for(self, condition: str, levels: range) -> dict[int, list[Image.Image]]:
        cropped = crop_radius(condition)
        with self._blurring:
            missing = [level for level in ([0] if cropped else levels) if level not in self._layers]
            self._layers.update(zip(missing, pool.map(self._blurred_tiles, missing), strict=True))
        return {0: self._layers[0], 1: _GREY} if cropped else self._layers

    def _blurred_tiles(self, level: int) -> list[Image.Image]:
        layer = self.frame.filter(ImageFilter.GaussianBlur(0.3748 * 2**level)) if level else self.frame
        return [layer.crop(tile) for tile in _TILES]


@dataclass(frozen=True)
class Glimpse:
    """What is seen from one fixation. It is rendered only when asked for."""

    _scene: Scene  # private, since searchers are given glimpses
    condition: str
    fixation: Point

    @property
    def key(self) -> tuple[str, str, tuple[int, int] | None]:
        """Equal for glimpses that are sure to have the same pixels."""
        return self._scene.key, self.condition, None if self.condition == SHARP else self.fixation.gaze_pixel

    def scene_is_open(self) -> Callable[[], bool]:
        """A test of whether anyone still holds the scene, which does not itself keep it."""
        scene = weakref.ref(self._scene)
        return lambda: scene() is not None

    def image(self, long_side: int = WIDTH) -> Image.Image:
        """The full frame, or the scaled copy that a model is given."""
        size = glimpse_shape(long_side)
        return lanczos(self._scene.render(self.condition, self.fixation), size)


# Pillow releases the interpreter lock while it works.
pool = ThreadPoolExecutor(4, "pixels")


def side_by_side(first: Callable[[], None], second: Callable[[], None]) -> None:
    """On two cores if one is free. The second job is not left waiting behind another scene's blurring."""
    other = pool.submit(second)
    first()
    second() if other.cancel() else other.result()


# It is installed only where it has a wheel: see pyproject.toml.
_HAS_RESIZER = find_spec("cykooz_resizer") is not None


def lanczos(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    """An RGB image, within two grey levels of Pillow's Lanczos filter and several times as fast."""
    if not _HAS_RESIZER:
        return image.resize(size, Image.Resampling.LANCZOS)
    from cykooz_resizer import FilterType, ResizeAlg, ResizeOptions, Resizer

    options = ResizeOptions(ResizeAlg.convolution(FilterType.lanczos3))
    # Across and then down, as Pillow goes. The other order clips the filter's overshoot differently.
    for stage in (size[0], image.height), size:
        if stage != image.size:
            source, image = image, Image.new("RGB", stage, None)
            Resizer().resize_pil(source, image, options)
    return image
