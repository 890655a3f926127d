"""From a trial to its pixels: picture files as phones and tools save them, and drawn scenes."""

import hashlib
import io
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from fovtui.errors import FovtuiError, InputError
from fovtui.files import require_file
from fovtui.search.frame import HEIGHT, WIDTH, Box
from fovtui.stimuli import paper
from fovtui.stimuli.drawn.classic import ClassicRecipe
from fovtui.stimuli.drawn.objects import ObjectsRecipe
from fovtui.stimuli.drawn.recipe import is_recipe
from fovtui.stimuli.trial import Trial

if TYPE_CHECKING:
    from fovtui.search.foveation import Scene

MAX_PIXELS = 120_000_000
MAX_BYTES = 500_000_000

# Pillow's other readers are rarely wanted, and one of them starts Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF", "PPM")
# The two are one library. pi-heif leaves out the GPL encoder, but has no wheel for Python 3.15.
_HEIF = "pi_heif" if sys.version_info < (3, 15) else "pillow_heif"
_TURN = Image.Transpose
# By EXIF orientation. From 5 up, width and height change places.
_UPRIGHT = {
    2: _TURN.FLIP_LEFT_RIGHT,
    3: _TURN.ROTATE_180,
    4: _TURN.FLIP_TOP_BOTTOM,
    5: _TURN.TRANSPOSE,
    6: _TURN.ROTATE_270,
    7: _TURN.TRANSVERSE,
    8: _TURN.ROTATE_90,
}
# MAX_PIXELS is the limit here, and Pillow's warning starts below it.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
# Cameras often write faulty EXIF tags, which do the pixels no harm.
warnings.filterwarnings("ignore", category=UserWarning, module="PIL.TiffImagePlugin")


@dataclass(frozen=True)
class PictureFile:
    """A picture file that is known to decode."""

    path: Path
    checksum: str
    size: tuple[int, int]  # upright
    orientation: int = 1

    @property
    def stored_size(self) -> tuple[int, int]:
        return self.size[::-1] if self.orientation >= 5 else self.size

    def holds(self, box: Box) -> bool:
        """Whether a box lies in the upright picture. Boxes drawn to the edge often overshoot it a little."""
        overshoot = max(-box.x, -box.y, box.x + box.width - self.size[0], box.y + box.height - self.size[1])
        return overshoot <= 1 + max(self.size) / 100

    def to_frame(self, box: Box) -> Box:
        """Where a box in the upright picture's pixels lands in the frame."""
        place = place_in_frame(self.size)
        across, down = place.width / self.size[0], place.height / self.size[1]
        return Box(place.x + box.x * across, place.y + box.y * down, box.width * across, box.height * down)

    def turn_upright(self, box: Box) -> Box:
        """Where a box in the pixels as they are stored lands in the upright picture."""
        x, y, width, height = (box.y, box.x, box.height, box.width) if self.orientation >= 5 else box
        if self.orientation in (2, 3, 6, 7):
            x = self.size[0] - x - width
        if self.orientation in (3, 4, 7, 8):
            y = self.size[1] - y - height
        return Box(x, y, width, height)


def place_in_frame(size: tuple[int, int]) -> Box:
    """Where a picture of this size lies in the frame."""
    scale = min(WIDTH / size[0], HEIGHT / size[1])
    width, height = (max(1, round(side * scale)) for side in size)
    return Box((WIDTH - width) // 2, (HEIGHT - height) // 2, width, height)


def _readable(start: bytes) -> list[str]:
    Image.init()
    if start[4:8] == b"ftyp":  # the library is loaded only for a file that may need it
        import_module(_HEIF).register_heif_opener()
    return [name for name in _FORMATS if name in Image.OPEN]


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    too_large = f"{path} is too large. The limit for a picture is {MAX_PIXELS // 10**6} megapixels"
    too_large += f" and {MAX_BYTES // 10**6} MB: scale it down."
    try:
        require_file(path)
        if path.stat().st_size > MAX_BYTES:
            raise InputError(too_large)
        # Given a path, Pillow maps an uncompressed TIFF into memory, and reads a quarter-turned one in stripes.
        with path.open("rb") as file, Image.open(file, formats=_readable(file.peek())) as image:
            if image.width * image.height > MAX_PIXELS:
                raise InputError(too_large)
            yield image
    except Image.DecompressionBombError as error:
        raise InputError(too_large) from error
    except UnidentifiedImageError as error:
        raise InputError(f"{path} is not a picture that can be read. Save it as JPEG, PNG, WebP or TIFF.") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from error


def _orientation(image: Image.Image) -> int:
    tag = image.getexif().get(ExifTags.Base.Orientation)
    return int(tag) if tag in _UPRIGHT else 1


def _decode(image: Image.Image, least_side: int) -> tuple[tuple[int, int], int]:
    """Load the pixels, a JPEG's at no more detail than is needed. Returns the upright size and the rotation to do."""
    size = image.size
    image.draft(None, (least_side, least_side))
    image.load()
    orientation = _orientation(image)  # in loading, Pillow turns a TIFF upright itself, and drops the tag
    return (size[::-1] if orientation >= 5 else size), orientation


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]


def inspect(path: Path) -> PictureFile:
    with _opened(path) as image:
        orientation = _orientation(image)
        size, _ = _decode(image, 1)
        return PictureFile(path.resolve(), checksum(path), size, orientation)


def inspect_all(paths: Iterable[Path]) -> dict[Path, PictureFile | InputError]:
    """Each picture, or what is wrong with it."""

    def attempt(path: Path) -> PictureFile | InputError:
        try:
            return inspect(path)
        except InputError as error:
            return InputError(str(error))  # without the traceback, which holds the pixels

    distinct = list(dict.fromkeys(paths))
    # Two at a time, since the largest pictures take half a gigabyte each.
    with ThreadPoolExecutor(2) as pool:
        return dict(zip(distinct, pool.map(attempt, distinct), strict=True))


def _eight_bit(image: Image.Image) -> Image.Image:
    if image.mode == "F":
        # White is 1 or 255, which filters overshoot. Anything brighter is scaled to its peak.
        peak: Any = image.getextrema()[1]
        white = 1 if peak < 2 else 255 if 32 <= peak < 510 else peak
        return image.point(lambda value: value * (255 / white)).convert("L")
    if image.mode.startswith("I"):
        return image.convert("I").point(lambda value: value / 257 + 0.5).convert("L")
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    return image if image.mode == mode else image.convert(mode)


def _profile(image: Image.Image) -> ImageCms.ImageCmsProfile | None:
    """The colour profile that changes how the picture looks. As in viewers, a broken one is ignored."""
    try:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(image.info["icc_profile"]))
    except (KeyError, TypeError, OSError):
        return None
    return None if "srgb" in (profile.profile.profile_description or "").lower() else profile


def _in_srgb(image: Image.Image, profile: ImageCms.ImageCmsProfile | None) -> Image.Image:
    if profile:
        mode = "RGBA" if image.mode == "RGBA" else "RGB"
        with suppress(ImageCms.PyCMSError):
            return ImageCms.profileToProfile(image, profile, ImageCms.createProfile("sRGB"), outputMode=mode) or image
    return image


def pixels_digest(path: Path) -> str:
    """Equal for files that differ only in tags that do not change how they look."""
    with _opened(path) as image:
        geometry = _decode(image, WIDTH)
        profile = image.info["icc_profile"] if _profile(image) else b""
        pixels = _eight_bit(image)
        return hashlib.sha256(f"{geometry}{pixels.mode}".encode() + profile + pixels.tobytes()).hexdigest()[:24]


def load_frame(path: Path | str) -> Image.Image:
    """The picture upright, fitted inside the frame and centred on black, as sRGB. Transparent parts are white."""
    with _opened(Path(path)) as image:
        size, orientation = _decode(image, WIDTH)
        x, y, width, height = map(int, place_in_frame(size))
        profile = _profile(image)
        fitted = (image if profile and image.mode == "CMYK" else _eight_bit(image)).resize(
            (height, width) if orientation >= 5 else (width, height), Image.Resampling.LANCZOS, reducing_gap=3
        )
    fitted = _in_srgb(fitted, profile)
    if orientation in _UPRIGHT:
        fitted = fitted.transpose(_UPRIGHT[orientation])
    frame = Image.new("RGB", (WIDTH, HEIGHT))
    frame.paste("white", (x, y, x + width, y + height))
    frame.paste(fitted, (x, y), fitted if fitted.mode == "RGBA" else None)
    return frame


_opening = threading.Lock()
# Scenes that have left the cache, for as long as an episode holds them.
_in_use: WeakValueDictionary[tuple[str, str], "Scene"] = WeakValueDictionary()


def open_scene(trial: Trial) -> "Scene":
    """The trial's scene. The last three are kept with their blurred layers, and threads share them."""
    if not trial.picture or not trial.source:
        raise FovtuiError(
            f"{trial.image} came without its picture. Run `fovtui scenes pull paper` for the paper's trials,"
            " or use a set that holds it with ⟨scenes⟩."
        )
    with _opening:
        return _recent(trial.picture, trial.source, trial.pixels)


@lru_cache(maxsize=3)
def _recent(picture: str, source: str, pixels: str | None) -> "Scene":
    scene = _in_use[picture, source] = _in_use.get((picture, source)) or _scene(picture, source, pixels)
    return scene


def _scene(picture: str, source: str, pixels: str | None) -> "Scene":
    from fovtui.search.foveation import Scene  # with NumPy, which a list of scenes does not need

    if is_recipe(source):
        recipe = ObjectsRecipe.parse(source) or ClassicRecipe.parse(source)
        if not recipe or recipe.picture != picture:
            raise FovtuiError("This scene was drawn by another version of fovtui. Use that version to see it.")
        return Scene(recipe.paint(), picture)
    path = Path(source)
    if not path.is_file():
        raise FovtuiError(f"The picture {path} is gone. Put it back, or pass ⟨scenes⟩ with the set's new place.")
    if path.stat().st_size > MAX_BYTES or not (checksum(path) == picture or (pixels and pixels_digest(path) == pixels)):
        raise FovtuiError(f"The picture {path} has changed since it was used. Put the original back to see this trial.")
    return Scene(load_frame(path), picture)


def _at_hand(trial: Trial) -> bool:
    return bool(trial.picture and trial.source and (is_recipe(trial.source) or Path(trial.source).is_file()))


def find_picture(trial: Trial, candidates: Iterable[Trial] = ()) -> Trial | None:
    """A trial with this one's picture: itself, or one with its file name among the candidates or in the `paper` set.

    A trial that has a picture is only ever shown on those same pixels, wherever they now are.
    """
    if _at_hand(trial):
        return trial
    namesakes = [other for other in (*candidates, *paper.pulled_trials()) if other.image == trial.image]
    usable = [other for other in namesakes if trial.picture in (None, other.picture) and _at_hand(other)]
    return min(usable, key=lambda other: other.target != trial.target, default=None)
