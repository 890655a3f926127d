"""The labels in COCO, VOC, CVAT, Label Studio, LabelMe, VIA and YOLO files."""

import cmath
import json
import math
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import unquote
from xml.etree import ElementTree

import msgspec
import yaml
from globox import BoundingBox, ParsingError
from msgspec import Meta, Struct

from fovtui.errors import InputError
from fovtui.files import MAX_JSON_BYTES, check_size, read_json, read_text, refuse
from fovtui.search.frame import Box
from fovtui.stimuli.labels.folders import YOLO_NAMES, siblings, yolo_names
from fovtui.stimuli.labels.trials import Label, LabelFile, Labelled, enclosing
from fovtui.stimuli.tables import MAX_CSV_BYTES, read_table
from fovtui.stimuli.trial import SUFFIXES, target_name

_Id = int | str
_Side = Annotated[float, Meta(ge=0)] | None


class _CocoImage(Struct):
    id: _Id
    file_name: str
    width: _Side = None
    height: _Side = None


class _CvatAttributes(Struct):
    rotation: float = 0


class _CocoAnnotation(Struct):
    image_id: _Id
    category_id: _Id
    bbox: tuple[float, float, float, float]
    iscrowd: bool | None = None
    attributes: _CvatAttributes | None = None


class _CocoCategory(Struct):
    id: _Id
    name: str | int


class _CocoInstances(Struct):
    images: list[_CocoImage]
    annotations: list[_CocoAnnotation]
    categories: list[_CocoCategory]


def _coco(path: Path, data: dict[str, Any]) -> LabelFile:
    instances = msgspec.convert(data, _CocoInstances, strict=False)
    names = {str(category.id): target_name(str(category.name)) for category in instances.categories}
    pictures = {
        str(image.id): Labelled(image.file_name, _size(image.width, image.height)) for image in instances.images
    }
    problems = [
        f"the id {image.id} is that of both {image.file_name} and {pictures[str(image.id)].name}"
        for image in instances.images
        if pictures[str(image.id)].name != image.file_name
    ]
    problems += [
        f"the id {category.id} is that of both {category.name} and {names[str(category.id)]}"
        for category in instances.categories
        if names[str(category.id)] != target_name(str(category.name))
    ]
    # Some may name no image, since a subset is often made by cutting the list of images alone.
    if instances.annotations and not any(str(entry.image_id) in pictures for entry in instances.annotations):
        problems.append(f"no annotation's image_id, such as {instances.annotations[0].image_id!r}, is an image's id")
    for number, entry in enumerate(instances.annotations):
        if not (picture := pictures.get(str(entry.image_id))):
            continue
        # An annotation that is skipped would leave its object unlabelled, in a picture that then passes for absent.
        if not (name := names.get(str(entry.category_id))):
            problems.append(f"annotations[{number}]: no category has the id {entry.category_id}")
        elif not all(map(math.isfinite, entry.bbox)):
            problems.append(f"annotations[{number}]: its bbox is not a number")
        else:
            box = enclosing(Box(*entry.bbox), entry.attributes.rotation if entry.attributes else 0)
            # CVAT marks every mask as a crowd.
            picture.labels.append(Label(name, box, crowd=bool(entry.iscrowd) and entry.attributes is None))
    refuse(path, problems)
    return LabelFile(path, [*pictures.values()], upright="Label Studio" in str(data.get("info")))


@contextmanager
def _parsing(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(str(error) if str(path) in str(error) else f"{path}: {error}") from error
    except KeyError as error:
        raise InputError(f"{path} cannot be read as {kind} labels: it lacks {error}.") from error
    except (ParsingError, SyntaxError, yaml.YAMLError, ValueError, TypeError, AttributeError, AssertionError) as error:
        raise InputError(f"{path} cannot be read as {kind} labels: {str(error).rstrip('.')}.") from error


def _label(box: BoundingBox, rotation_deg: float = 0) -> Label:
    return Label(target_name(box.label), enclosing(Box(*map(float, box.ltwh)), rotation_deg))


def _outline(name: str, points: Any) -> Label:
    return _label(BoundingBox.from_labelme({"label": name, "points": [(float(x), float(y)) for x, y in points]}))


def _ellipse(name: str, x: float, y: float, across: float, down: float, radians: float = 0) -> Label:
    """From its centre and its radii."""
    cos, sin = math.cos(radians), math.sin(radians)
    across, down = math.hypot(across * cos, down * sin), math.hypot(across * sin, down * cos)
    return _outline(name, [(x - across, y - down), (x + across, y + down)])


def _size(width: Any, height: Any) -> tuple[float, float] | None:
    return (float(width), float(height)) if float(width or 0) > 0 and float(height or 0) > 0 else None


def _xml(path: Path) -> ElementTree.Element:
    check_size(path, MAX_JSON_BYTES)
    with _parsing(path, "XML"):
        return ElementTree.parse(path).getroot()


def _voc(path: Path) -> Labelled:
    root = _xml(path)
    with _parsing(path, "Pascal VOC"):
        # A renamed picture keeps its old name inside the file.
        beside = next((path.with_suffix(end).name for end in SUFFIXES if path.with_suffix(end).is_file()), None)
        size = _size(root.findtext("size/width"), root.findtext("size/height"))
        turn = "attributes/attribute[name='rotation']/value"  # CVAT's
        labels = [_label(BoundingBox.from_xml(node), float(node.findtext(turn) or 0)) for node in root.iter("object")]
        # CVAT writes a file for every picture, looked at or not.
        checked = root.findtext("source/annotation") != "Unknown"
        return Labelled(beside or root.findtext("filename") or f"{path.stem}.jpg", size, labels, checked)


def _cvat_label(shape: ElementTree.Element) -> Label:
    if shape.tag == "box":
        return _label(BoundingBox.from_cvat(shape), float(shape.get("rotation", 0)))
    name = shape.attrib["label"]
    if shape.tag == "polygon":
        return _outline(name, [point.split(",") for point in shape.attrib["points"].split(";")])
    if shape.tag == "ellipse":
        x, y, across, down = (float(shape.attrib[part]) for part in ("cx", "cy", "rx", "ry"))
        return _ellipse(name, x, y, across, down, math.radians(float(shape.get("rotation", 0))))
    if shape.tag == "mask":
        return Label(
            target_name(name), Box(*(float(shape.attrib[side]) for side in ("left", "top", "width", "height")))
        )
    return Label(target_name(name), None)


def _cvat(path: Path, root: ElementTree.Element) -> LabelFile:
    with _parsing(path, "CVAT"):
        pictures = [
            Labelled(image.attrib["name"], _size(image.get("width"), image.get("height")), [*map(_cvat_label, image)])
            for image in root.findall("image")
        ]
    return LabelFile(path, pictures, upright=True)


def _labelme_label(shape: dict[str, Any]) -> Label:
    if shape.get("shape_type") in ("rectangle", "polygon", "mask", None):
        return _outline(shape["label"], shape["points"])
    if shape["shape_type"] == "circle":
        (x, y), radius = shape["points"][0], math.dist(*shape["points"])
        return _ellipse(shape["label"], x, y, radius, radius)
    return Label(target_name(shape["label"]), None)


def _labelme(path: Path) -> Labelled:
    data = read_json(path)
    with _parsing(path, "LabelMe"):
        size = _size(data.get("imageWidth"), data.get("imageHeight"))
        return Labelled(str(data["imagePath"]), size, [*map(_labelme_label, data["shapes"])], checked=True)


def _via_label(region: dict[str, Any]) -> Label:
    attributes, shape = region["region_attributes"], region["shape_attributes"]
    keys = [key for key in attributes if key.lower() in ("label", "class", "name", "target")] or list(attributes)
    given = attributes[keys[0]] if len(keys) == 1 else {}
    names = [name for name, ticked in given.items() if ticked] if isinstance(given, dict) else [given]
    if len(names) != 1:
        raise ValueError("each region needs one attribute that names its object. Call it label")
    name = str(names[0])
    match shape["name"]:
        case "rect":
            return Label(target_name(name), Box(*(float(shape[side]) for side in ("x", "y", "width", "height"))))
        case "polygon":
            return _outline(name, zip(shape["all_points_x"], shape["all_points_y"], strict=True))
        case "circle":
            return _ellipse(name, shape["cx"], shape["cy"], shape["r"], shape["r"])
        case "ellipse":
            return _ellipse(name, shape["cx"], shape["cy"], shape["rx"], shape["ry"], shape.get("theta", 0))
    return Label(target_name(name), None)


def _via(path: Path, regions: Iterable[tuple[str, Any]]) -> LabelFile:
    """From each picture's name and regions, which VIA 1 wrote as an object."""
    listed = ((name, each.values() if isinstance(each, dict) else each) for name, each in regions)
    return LabelFile(path, [Labelled(name, None, [*map(_via_label, each)]) for name, each in listed], upright=True)


def _via_table(path: Path) -> LabelFile:
    columns = {name: [name] for name in ("filename", "region_shape_attributes", "region_attributes")}
    regions: dict[str, list[Any]] = defaultdict(list)
    with _parsing(path, "VIA"):
        for row in read_table(path, columns, list(columns)).rows():
            name, shape, attributes = row.cells.values()
            region = {"shape_attributes": json.loads(shape), "region_attributes": json.loads(attributes)}
            regions[name] += [region] if region["shape_attributes"] else []
        return _via(path, regions.items())


def _studio_labels(result: dict[str, Any]) -> Iterator[Label]:
    """Label Studio gives percentages of the picture, and turns a box about its top left corner."""
    value, width, height = result["value"], result["original_width"] / 100, result["original_height"] / 100
    points = [(x * width, y * height) for x, y in value.get("points", ())]
    if "height" in value:
        corner, turn = complex(value["x"] * width, value["y"] * height), math.radians(value.get("rotation", 0))
        offsets = [complex(x * width, y * height) for x in (0, value["width"]) for y in (0, value["height"])]
        points = [(each.real, each.imag) for each in (corner + offset * cmath.rect(1, turn) for offset in offsets)]
    for name in (name for key, names in value.items() if key.endswith("labels") for name in names):
        yield _outline(name, points) if points else Label(target_name(name), None)


def _studio(task: dict[str, Any]) -> Labelled:
    """Where several people labelled a picture, the last one's labels are read."""
    done = [each["result"] for each in task["annotations"] if not each.get("was_cancelled")]
    results = [result for each in done[-1:] for result in each if "original_width" in result]
    size = _size(results[0]["original_width"], results[0]["original_height"]) if results else None
    address = task["data"].get("image") or next(iter(task["data"].values()), "")
    labels = [label for result in results for label in _studio_labels(result)]
    return Labelled(unquote(address.rpartition("?d=")[2]), size, labels, checked=bool(done))


def _json(path: Path) -> LabelFile:
    # Outlines are most of a COCO file, and dropping them as they are read saves gigabytes.
    data = read_json(path, lambda entry: entry | {"segmentation": None} if "segmentation" in entry else entry)
    match data:
        case {"images": _}:
            with _parsing(path, "COCO"):
                return _coco(path, data)
        case {"shapes": _}:
            return LabelFile(path, [*map(_labelme, siblings(path))], upright=True)
        case [{"annotations": _, "data": _}, *_]:
            with _parsing(path, "Label Studio"):
                return LabelFile(path, [*map(_studio, data)], upright=True)
        case dict():
            with _parsing(path, "VIA"):
                entries = data.get("_via_img_metadata", data).values()
                if entries and all(isinstance(entry, dict) and "regions" in entry for entry in entries):
                    return _via(path, ((str(each["filename"]), each["regions"]) for each in entries))
    raise InputError(
        f"{path} is not a COCO instances, Label Studio, LabelMe or VIA file. If it holds scanpaths, use"
        " `fovtui import`."
    )


def _yolo_label(line: str, names: dict[str, str], has_keypoints: bool) -> Label:
    words = line.split()[:5] if has_keypoints else line.split()
    read = BoundingBox.from_yolo_seg if len(words) > 6 else BoundingBox.from_yolo_v5
    box = read(" ".join(words), image_size=(1, 1))
    if box.label not in names:
        raise ValueError(f"the class {box.label} has no name")
    if max(box.ltrb) > 1.5:
        raise ValueError("its boxes are not in fractions of the picture")
    box.label = names[box.label]
    return _label(box)


def _yolo(path: Path) -> LabelFile:
    is_names = path.suffix.lower() != ".txt" or path.name in YOLO_NAMES
    if not (listing := path if is_names else yolo_names(*path.absolute().parents[:3])):
        raise InputError(f"{path} holds YOLO labels. Put the data.yaml or classes.txt that names its classes above it.")
    with _parsing(listing, "YOLO"):
        text = read_text(listing, MAX_CSV_BYTES)
        listed = yaml.load(text, yaml.BaseLoader)["names"] if ".y" in listing.suffix.lower() else text.splitlines()
        names = listed if isinstance(listed, dict) else {str(number): name for number, name in enumerate(listed)}
    root = listing.absolute().parent
    root = root.parent if root.name == "labels" else root
    pictures = []
    for picture in (each.relative_to(root) for each in root.rglob("[!.]*") if each.suffix.lower() in SUFFIXES):
        beside = picture.with_suffix(".txt")
        apart = Path(*("labels" if part == "images" else part for part in beside.parts))
        if file := next(filter(Path.is_file, (root / apart, root / beside)), None):
            with _parsing(file, "YOLO"):
                lines = filter(str.strip, file.read_text(encoding="utf-8-sig").splitlines())
                labels = [_yolo_label(line, names, "kpt_shape" in text) for line in lines]
            pictures.append(Labelled(picture.as_posix(), (1, 1), labels, checked=True))
        else:
            pictures.append(Labelled(picture.as_posix(), (1, 1)))
    return LabelFile(listing, pictures, upright=True, in_fractions=True, folder=root)


def read_labels(path: Path) -> LabelFile:
    if path.suffix.lower() == ".json":
        return _json(path)
    if path.suffix.lower() == ".csv":
        return _via_table(path)
    if path.suffix.lower() != ".xml":
        return _yolo(path)
    root = _xml(path)
    if root.tag not in ("annotation", "annotations"):
        raise InputError(f"{path} is not a Pascal VOC or CVAT file.")
    return _cvat(path, root) if root.tag == "annotations" else LabelFile(path, [*map(_voc, siblings(path))])


def read_parts(folder: Path, paths: Sequence[Path]) -> LabelFile:
    """The parts of one export as one set. Names start from the folder, so that they stay the same when it moves."""
    parts = [*map(read_labels, paths)]
    pictures = [
        replace(picture, name=Path(os.path.relpath(part.locate(picture.name), folder)).as_posix())
        for part in parts
        for picture in part.pictures
    ]
    if len({picture.name for picture in pictures}) < len(pictures):
        names = ", ".join(path.name for path in paths)
        raise InputError(f"{folder} has several sets of labels for a picture: {names}. Pass one such file to ⟨scenes⟩.")
    return replace(parts[0], path=folder, pictures=pictures, folder=folder)
