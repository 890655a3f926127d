"""The labels in a COCO instances file."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from fovtui.files import refuse
from fovtui.search.frame import Box
from fovtui.stimuli.names import target_name
from fovtui.stimuli.user.labels import Label, LabelFile, Labelled, enclosing


class _Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False, frozen=True)


class _Image(_Entry):
    id: str
    file_name: str
    width: Annotated[float, Field(ge=0)] | None = None
    height: Annotated[float, Field(ge=0)] | None = None


class _Attributes(_Entry):
    rotation: float = 0


class _Annotation(_Entry):
    image_id: str
    category_id: str
    bbox: tuple[float, float, float, float]
    iscrowd: bool = False
    attributes: _Attributes | None = None  # CVAT's


class _Category(_Entry):
    id: str
    name: str


class _Instances(_Entry):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


def read_instances(path: Path, data: dict[str, Any]) -> LabelFile:
    try:
        instances = _Instances.model_validate(data)
    except ValidationError as error:
        refuse(path, [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()])
        raise
    names = {category.id: target_name(category.name) for category in instances.categories}
    pictures = {
        image.id: Labelled(image.file_name, (image.width, image.height) if image.width and image.height else None)
        for image in instances.images
    }
    strays = []
    for number, entry in enumerate(instances.annotations):
        if entry.image_id not in pictures:
            continue
        # An annotation that names nothing would leave its object unlabelled, in a picture that then passes for absent.
        if entry.category_id not in names:
            strays.append(f"annotations.{number}: no category has the id {entry.category_id}")
            continue
        box = enclosing(Box(*entry.bbox), entry.attributes.rotation if entry.attributes else 0)
        # CVAT marks every mask as a crowd.
        crowd = entry.iscrowd and entry.attributes is None
        pictures[entry.image_id].labels.append(Label(names[entry.category_id], box, crowd))
    refuse(path, strays)
    return LabelFile(path, [*pictures.values()], upright="Label Studio" in str(data.get("info")))
