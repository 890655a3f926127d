"""What a drawn scene is made from. A trial stores the recipe in place of the pixels."""

import json
from abc import ABC, abstractmethod
from dataclasses import astuple, dataclass
from typing import Self

from PIL import Image

from fovtui.hashing import key_of
from fovtui.stimuli.trial import Trial

# Part of every scene's identity. Raise it with any change to what is drawn, in the code, the catalog or the font.
EDITION = 1
_PREFIX = "drawn:"


def is_recipe(source: str) -> bool:
    return source.startswith(_PREFIX)


@dataclass(frozen=True)
class Recipe(ABC):
    """Its fields, in their order, are the scene's identity."""

    @property
    def source(self) -> str:
        return _PREFIX + json.dumps(astuple(self))

    @property
    def picture(self) -> str:
        return key_of(EDITION, *astuple(self))

    @property
    def image(self) -> str:
        return f"scene-{self.picture[:8]}.png"

    @classmethod
    def parse(cls, source: str) -> Self | None:
        """The recipe in a trial's source, or None if it is of another kind, or this version cannot draw it."""
        try:
            recipe = cls(*json.loads(source.removeprefix(_PREFIX)))
            return recipe if recipe.drawable() else None
        except (ValueError, TypeError):
            return None

    @abstractmethod
    def drawable(self) -> bool: ...

    @abstractmethod
    def paint(self) -> Image.Image: ...

    @abstractmethod
    def trial(self) -> Trial:
        """Without painting the scene. Its box is that of the target's visible pixels."""
