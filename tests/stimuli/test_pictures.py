import struct
import subprocess
import sys
import weakref
import zlib
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

from fovtui.errors import FovtuiError, InputError
from fovtui.search.frame import Box
from fovtui.stimuli.images import MAX_BYTES, find_picture, inspect, load_frame, open_scene
from fovtui.stimuli.sets import load_set
from fovtui.stimuli.trial import Trial
from tests.support.data import CASES


def bright_box(frame):
    left, top, right, bottom = frame.convert("L").point(lambda value: 255 * (value > 160)).getbbox()
    return left, top, right - left, bottom - top


@pytest.mark.parametrize(
    ("orientation", "suffix"), [*((n, "jpg") for n in range(1, 9)), (6, "tif"), (8, "webp"), (6, "png")]
)
def test_a_picture_is_turned_upright_and_its_boxes_move_with_it(tmp_path, orientation, suffix):
    image, exif, path = Image.new("RGB", (400, 300), (60, 60, 60)), Image.Exif(), tmp_path / f"a.{suffix}"
    image.paste("white", (40, 20, 120, 60))
    exif[274] = orientation
    image.save(path, exif=exif)
    picture = inspect(path)
    assert picture.size == ((300, 400) if orientation >= 5 else (400, 300))
    with Image.open(path) as saved:
        box = Box(*bright_box(ImageOps.exif_transpose(saved)))
    assert picture.turn_upright(Box(40, 20, 80, 40)) == box
    assert bright_box(load_frame(path)) == pytest.approx(picture.to_frame(box), abs=2)


@pytest.mark.parametrize(
    ("name", "image", "color"),
    [
        ("grey.jpg", Image.new("L", (30, 60), 100), (100, 100, 100)),
        ("cmyk.jpg", Image.new("CMYK", (30, 60), (0, 255, 255, 0)), (255, 0, 0)),
        ("deep.png", Image.fromarray(np.full((60, 30), 25700, np.uint16)), (100, 100, 100)),
        ("deep.tif", Image.fromarray(np.full((60, 30), 25700, ">u2")), (100, 100, 100)),
        ("float.tif", Image.fromarray(np.full((60, 30), 0.4, np.float32)), (102, 102, 102)),
        ("clear.png", Image.new("RGBA", (30, 60), (255, 0, 0, 0)), (255, 255, 255)),
        ("half.png", Image.new("LA", (30, 60), (0, 128)), (127, 127, 127)),
        ("palette.gif", Image.new("RGB", (30, 60), (0, 0, 255)), (0, 0, 255)),
        ("lossy.webp", Image.new("RGB", (30, 60), (0, 200, 0)), (0, 200, 0)),
    ],
)
def test_pictures_of_every_kind_become_rgb_frames(tmp_path, name, image, color):
    image.save(tmp_path / name)
    frame = load_frame(tmp_path / name)
    assert (frame.mode, frame.size, frame.getbbox()) == ("RGB", (1680, 1050), (577, 0, 1102, 1050))
    assert frame.getpixel((840, 525)) == pytest.approx(color, abs=3)


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "CMYK", "I;16"])
@pytest.mark.parametrize("orientation", [5, 6, 8])
def test_an_uncompressed_tiff_is_turned_whole(tmp_path, mode, orientation):
    image = Image.linear_gradient("L").resize((40, 25)).convert(mode)
    for name, compression in ("raw.tif", None), ("packed.tif", "tiff_lzw"):
        image.save(tmp_path / name, tiffinfo={274: orientation}, compression=compression)
    assert inspect(tmp_path / "raw.tif").size == (25, 40)
    assert load_frame(tmp_path / "raw.tif") == load_frame(tmp_path / "packed.tif")


@pytest.mark.parametrize(("middle", "peak"), [(0.4, 1.02), (102, 260), (4, 10), (1638, 4095)])
def test_a_float_picture_keeps_its_greys_whatever_its_peak(tmp_path, middle, peak):
    values = np.full((60, 30), middle, np.float32)
    values[0, 0] = peak
    Image.fromarray(values).save(tmp_path / "a.tif")
    assert load_frame(tmp_path / "a.tif").getpixel((840, 525)) == pytest.approx([102] * 3, abs=1)


def test_a_colour_profile_is_applied(tmp_path):
    wide = CASES / "picture-colour-profile/wide.png"
    assert load_frame(wide).getpixel((840, 525)) == (219, 53, 32)
    with Image.open(wide) as image:
        stored = image.getpixel((160, 100))
        image.convert("RGBA").save(tmp_path / "alpha.png")
        assert load_frame(tmp_path / "alpha.png").getpixel((840, 525)) == (219, 53, 32)
        for profile in b"broken", ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes():
            image.save(tmp_path / "other.png", icc_profile=profile)
            assert load_frame(tmp_path / "other.png").getpixel((840, 525)) == stored


def test_a_phones_picture_opens():
    [trial] = load_set(str(CASES / "picture-heic"), "cup").trials
    assert open_scene(trial).frame.getbbox()


def png_header(width, height):
    chunks = b"IHDR" + struct.pack(">2I5B", width, height, 8, 2, 0, 0, 0), b"IDAT" + zlib.compress(bytes(1000))
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks
    )


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")
def test_limits_hold_under_a_memory_cap(tmp_path):
    Image.new("L", (8660, 5774), 90).save(tmp_path / "50-megapixels.jpg")
    (tmp_path / "wide.png").write_bytes(png_header(13_000, 10_000))
    (tmp_path / "vast.png").write_bytes(png_header(90_000, 90_000))
    for name, start, size in ("big.jpg", b"", MAX_BYTES), ("big.csv", b"", 10**8), ("big.json", b"[", 10**9):
        with (tmp_path / name).open("wb") as file:
            file.write(start)
            file.truncate(size + 1)
    script = """if True:
        import importlib, pathlib, pkgutil, resource
        from fovtui.errors import InputError
        from fovtui import formats, stimuli
        from fovtui.formats import importer
        from fovtui.stimuli import images, sets
        from fovtui.study import store
        # What is imported on first use must not count against the cap.
        for package in formats, stimuli:
            for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
                importlib.import_module(module.name)
        used = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 100_000_000,) * 2)
        print(images.load_frame("50-megapixels.jpg").getpixel((840, 525)))
        attempts = [(sets.load_set, name, "cup") for name in ("wide.png", "vast.png", "big.jpg", "big.csv", "big.json")]
        for call, *arguments in [*attempts, (importer.import_files, store.Study("s.db"), ["big.json"])]:
            try:
                call(*arguments)
            except InputError as error:
                print(error)
    """
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, encoding="utf-8")
    pixel, *refusals = done.stdout.splitlines()
    assert pixel == "(90, 90, 90)"
    assert ["limit" in refusal for refusal in refusals] == [True] * 6, done.stderr


def test_a_folder_reports_all_of_its_bad_pictures(tmp_path):
    Image.effect_noise((200, 200), 50).save(tmp_path / "good.JPG")
    (tmp_path / "._good.JPG").write_bytes(b"resource fork")
    (tmp_path / "camera.cr3").write_bytes(b"")
    loaded = load_set(str(tmp_path), " Coffee_Mug")
    assert [(trial.image, trial.target, trial.present) for trial in loaded.trials] == [("good.JPG", "coffee mug", None)]
    assert "camera.cr3" in loaded.notes[0]
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "good.JPG").read_bytes()[:4000])
    (tmp_path / "text.png").write_bytes(b"hello")
    with pytest.raises(InputError, match=r"(?s)2 problems.*cut.jpg.*truncated.*text.png is not a picture"):
        load_set(str(tmp_path), "mug")
    with pytest.raises(InputError, match="⟨target⟩"):
        load_set(str(tmp_path))


def test_a_picture_that_moved_or_changed_is_never_shown_in_its_place(tmp_path):
    path = tmp_path / "a.png"
    Image.new("RGB", (20, 20), "red").save(path)
    [trial] = load_set(str(path), "cup").trials
    (tmp_path / "moved").mkdir()
    [moved] = load_set(str(path.rename(tmp_path / "moved" / "a.png")), "cup").trials
    assert moved.key == trial.key
    with pytest.raises(FovtuiError, match="is gone"):
        open_scene(trial)
    assert find_picture(trial, [moved]) == moved
    Image.new("RGB", (20, 20), "blue").save(path)
    [changed] = load_set(str(path), "cup").trials
    assert changed.key != trial.key
    with pytest.raises(FovtuiError, match="has changed"):
        open_scene(trial)
    assert find_picture(replace(trial, source=str(tmp_path / "gone.png")), [changed]) is None


def test_an_imported_trial_borrows_the_picture_of_its_namesake(tmp_path):
    Image.new("RGB", (20, 20), "red").save(tmp_path / "a.png")
    cup, bowl = (load_set(str(tmp_path), target).trials[0] for target in ("cup", "bowl"))
    assert find_picture(Trial("a.png", "bowl"), [cup, bowl]) == bowl
    assert find_picture(Trial("a.png", "tv"), [cup]) == cup
    assert find_picture(Trial("b.png", "cup"), [cup]) is None
    with pytest.raises(FovtuiError, match="without its picture"):
        open_scene(Trial("a.png", "cup"))


def test_only_recent_scenes_and_those_in_use_are_kept(tmp_path):
    for number in range(6):
        Image.new("L", (8, 5), number).save(tmp_path / f"{number}.png")
    first, second, *rest = load_set(str(tmp_path), "cup").trials
    held, dropped = open_scene(first), weakref.ref(open_scene(second))
    for trial in rest:
        open_scene(trial)
    assert open_scene(first) is held
    assert dropped() is None
