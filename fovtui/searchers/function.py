"""A user's Python function as a searcher, and the built-in prompts and parser for one that asks a model."""

import json
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from fovtui.errors import InputError
from fovtui.hashing import canonical
from fovtui.options import ModelOptions
from fovtui.search.episode import NO_DIRECTIVE, Directive, Step
from fovtui.search.frame import GLIMPSE_SIZE
from fovtui.searchers.base import BrokeOff, Searcher, Turn
from fovtui.searchers.identity import Identity
from fovtui.searchers.prompted.coordinates import Coordinates
from fovtui.searchers.prompted.parser import read_directive
from fovtui.searchers.prompted.prompts import read_prompts, utterances

Decide = Callable[[Turn], Directive | Step | str]


class FunctionSearcher(Searcher):
    def __init__(self, function: Decide, name: str, settings: dict[str, Any] | None) -> None:
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"Give the searcher a name, as the second argument; not {name!r}.")
        try:
            given = json.loads(canonical(dict(settings or {})))
        except (TypeError, ValueError) as error:
            raise InputError(f"settings is a dictionary of values that JSON can hold: {error}.") from error
        self.identity = Identity(name, "program", given)
        self._function = function

    def decide(self, turn: Turn) -> Step:
        match self._function(turn):
            case Directive() as directive:
                return Step(directive)
            case str(text):
                step = reply(text)
            case Step() as step:
                pass
            case other:
                raise TypeError(
                    f"A searcher returns fovtui.look(x, y), found(x, y), absent(), reply(…) or a text, not {other!r}"
                )
        if not step.directive:
            raise BrokeOff("failed", f"{NO_DIRECTIVE} in the reply, or a point off the scale", step)
        return step


class ChatMessage(NamedTuple):
    role: str
    text: str
    image: Image.Image | None = None


def _scale(coordinates: str, glimpse_size: int) -> Coordinates:
    ModelOptions(coordinates=coordinates, glimpse_size=glimpse_size)  # checks them
    return Coordinates.named(coordinates, glimpse_size)


def conversation(
    turn: Turn, *, prompt: str | PathLike[str] | None = None, coordinates: str = "0-1", glimpse_size: int = GLIMPSE_SIZE
) -> list[ChatMessage]:
    """The messages that fovtui would give a model on this turn."""
    prompts = read_prompts(Path(prompt) if prompt else None).asking_in(_scale(coordinates, glimpse_size))
    return [
        ChatMessage(role, text, None if fixation is None else turn.glimpses[fixation].image(glimpse_size))
        for role, text, fixation in utterances(prompts, turn.target, turn.steps)
    ]


def reply(
    text: str,
    reasoning: str | None = None,
    *,
    directive: Directive | None = None,
    coordinates: str = "0-1",
    glimpse_size: int = GLIMPSE_SIZE,
) -> Step:
    """A model's words, for a searcher to return. Unless it is given, `.directive` is what fovtui reads in the text."""
    if not isinstance(text, str) or not isinstance(reasoning, str | None):
        raise InputError("A reply's text and its reasoning are strings.")
    scale = _scale(coordinates, glimpse_size)
    if not directive and (written := read_directive(text)):
        point = written.pair and scale.point(written.pair)
        directive = Directive(written.kind, point) if point or not written.pair else None
    return Step(directive, reasoning=reasoning or "", answer=text)
