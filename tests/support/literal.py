"""The viewing conditions, computed pixel by pixel just as they are defined."""

import numpy as np
from PIL import Image, ImageFilter


def literal_glimpse(frame, condition, x, y, layers=None):
    """`layers` keeps this frame's blurred copies from call to call."""
    layers = {} if layers is None else layers
    if condition == "sharp":
        return frame
    rows, columns = np.ogrid[:1050, :1680]
    radius = np.hypot(columns - round(x * 1679), rows - round(y * 1049)).astype(np.float32)
    if condition.startswith("crop"):
        weight = np.clip((radius - 30 * float(condition[5:] or 2.5)) / 24, 0, 1)[..., None]
        return Image.fromarray((np.asarray(frame) * (1 - weight) + 128 * weight).round().astype(np.uint8))
    factor = 1 if condition == "geisler-perry" else float(condition.removeprefix("gist-"))
    pitch = 2 * 0.6 * np.tan(np.radians(28)) / 1680

    def eccentricity(r):
        return np.degrees(np.arctan(r * pitch / 0.6))

    eye = 2.3 * np.log(64) / (0.106 * (eccentricity(radius) + 2.3))
    display = 1 / (eccentricity(radius + 1) - eccentricity(radius - 1))
    level = np.clip(np.log2(factor * display / eye), 0, 11).astype(np.float32)
    blend = np.zeros((1050, 1680, 3), np.float32)
    for j in range(int(level.min()), int(np.ceil(level.max())) + 1):
        if j not in layers:
            layers[j] = frame.filter(ImageFilter.GaussianBlur(0.3748 * 2**j)) if j else frame
        blend += np.asarray(layers[j]) * np.clip(1 - abs(level - j), 0, 1)[..., None]
    return Image.fromarray(blend.round().astype(np.uint8))
