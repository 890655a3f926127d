"""Telling the files of labelling tools from others, and finding them in a folder."""

import re
from collections.abc import Sequence
from pathlib import Path

YOLO_NAMES = ("data.yaml", "dataset.yaml", "data.yml", "classes.txt", "obj.names")
# How a file begins that labels one picture, and so stands for all like it in its folder.
_ONE_PICTURE = re.compile(rb'<annotation[\s>]|"shapes"|"image(Path|Data)"')
# How any label file begins, unlike the notes and settings that may lie beside it.
_LABELS = re.compile(
    rb'(?i)annotation|target|class|label|categor|"(images|imageData|info|licenses|shapes|regions|_via)|region_shape'
)


# Folders that are parts of one set.
_SPLITS = ("train", "valid", "val", "test")


def _files(folder: Path, *suffixes: str) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in suffixes and path.is_file())


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4096)


def siblings(path: Path) -> list[Path]:
    return [
        file for file in _files(path.parent, path.suffix.lower()) if file == path or _ONE_PICTURE.search(_head(file))
    ]


def label_files(folder: Path) -> list[Path]:
    """The files in a folder that may label its pictures, one for each set."""
    if names := yolo_names(folder, folder / "labels"):
        return [names]
    inner = sorted(place for place in folder.iterdir() if place.is_dir())
    places = [folder, *(place for place in inner if place.name.lower() in ("annotations", "labels"))]
    files = [file for place in places for file in _files(place, ".json", ".xml", ".csv", ".tsv")]
    files = [file for file in files if _LABELS.search(_head(file).replace(b"\0", b""))]
    single = next((file for file in files if _ONE_PICTURE.search(_head(file))), None)
    if single or files:
        return [single] if single else files
    return [file for place in inner if place.name.lower() in _SPLITS for file in label_files(place)]


def are_parts(files: Sequence[Path]) -> bool:
    """Whether these label the parts of one set, as Roboflow's folders and CVAT's subsets do."""
    in_splits = all(file.parent.name.lower() in _SPLITS for file in files)
    one_each = in_splits and len({file.parent for file in files}) == len(files)
    return all(map(is_label_file, files)) and (one_each or all(file.name.startswith("instances_") for file in files))


def is_label_file(path: Path) -> bool:
    if path.suffix.lower() == ".txt":
        return path.name in YOLO_NAMES or bool(re.match(rb"\d+( [\d.e-]+){4,}\s*(\n|$)", _head(path)))
    if path.suffix.lower() == ".csv":
        return b"region_shape_attributes" in _head(path)  # VIA's
    return path.suffix.lower() in (".json", ".xml", ".yaml", ".yml", ".names")


def yolo_names(*folders: Path) -> Path | None:
    usual = (folder / name for folder in folders for name in YOLO_NAMES)
    others = (file for folder in folders for file in _files(folder, ".yaml", ".yml") if b"names:" in _head(file))
    return next(filter(Path.is_file, usual), None) or next(others, None)
