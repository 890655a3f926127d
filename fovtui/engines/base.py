"""What every engine takes and gives: a conversation in, a streamed reply out."""

import hashlib
import io
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from PIL import Image

from fovtui.errors import FovtuiError
from fovtui.options import GroupOptions


class EngineFault(FovtuiError):
    """This reply failed, but the engine can be asked again. The episode ends as `failed`."""


class ContextFull(EngineFault):
    """The conversation no longer fits."""


@dataclass(frozen=True, eq=False)
class Picture:
    """An RGB image in a conversation. Reuse the object: what an engine derives from it is computed once."""

    image: Image.Image
    encoded: bytes | None = None  # its JPEG, if that has been made

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(repr(self.image.size).encode() + self.image.tobytes()).hexdigest()

    @cached_property
    def jpeg(self) -> bytes:
        if self.encoded:
            return self.encoded
        buffer = io.BytesIO()
        self.image.save(buffer, "JPEG", quality=95)
        return buffer.getvalue()


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    text: str
    picture: Picture | None = None  # comes before the text


@dataclass(frozen=True)
class Request:
    messages: tuple[Message, ...]
    seed: int = 0
    temperature: float = GroupOptions.temperature
    # Every study records these three, so changing one splits groups.
    top_p: float = 0.95
    top_k: int = 20
    min_p: float = 0.0
    max_tokens: int = GroupOptions.max_tokens  # of the answer
    thinking_budget: int = 0  # tokens of reasoning before it is closed for the model; 0 turns thinking off
    grammar: str | None = None  # GBNF that the answer, not the reasoning, must follow


@dataclass(frozen=True)
class Reply:
    reasoning: str
    answer: str
    raw: str
    finish: Literal["stop", "length"]
    prompt_tokens: int
    reply_tokens: int
    seconds: dict[str, float] = field(default_factory=dict)  # total, and locally: encode, prefill, generate
    # images_encoded, images_reused, tokens_evaluated, tokens_reused
    reuse: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Probe:
    """What to read from a model's logits about one picture. Only the local engine can."""

    name: str  # of the thing to score each image token for
    questions: tuple[str, ...] = ()  # each to be answered yes or no
    at: tuple[float, float] | None = None  # where to read the likeliest words, in fractions of the picture


@dataclass(frozen=True)
class Percept:
    scores: list[list[float]]  # the name's logit at each image token, as a z-score over the vocabulary; by rows
    evidence: list[float]  # logit(Yes) - logit(No), for each question
    words: list[str]
    seconds: dict[str, float]


@dataclass(frozen=True)
class Event:
    """A sign of life while a reply is made: a piece of text, or what the engine is doing now."""

    kind: Literal["status", "reasoning", "answer"]
    text: str
    fault: str = ""  # what went wrong, if the engine is trying again


Listener = Callable[[Event], None]


def ignore(event: Event) -> None:
    """The listener for when nobody watches."""


class Engine(ABC):
    """Making one is cheap, and gives its identity. `load` does what is slow."""

    @property
    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """What defines the model, as JSON. Local files give `model_sha256`, `projector_sha256` and `quantization`."""

    @property
    @abstractmethod
    def provenance(self) -> dict[str, Any]:
        """How it runs, as JSON. `context_tokens` is the most that one conversation may grow to."""

    @abstractmethod
    def load(self, listen: Listener = ignore, cancel: threading.Event | None = None, jobs: int = 1) -> None:
        """Get ready for so many threads to ask at once. `provenance` may then give fewer `replies_at_once`."""

    @abstractmethod
    def reply(self, request: Request, listen: Listener = ignore, cancel: threading.Event | None = None) -> Reply:
        """Raises `Cancelled`, an `EngineFault`, or another `FovtuiError` when no later request can succeed either."""

    @abstractmethod
    def close(self) -> None: ...

    def picture(self, image: Image.Image) -> Picture:
        """A glimpse, in the form that is best kept for this engine."""
        return Picture(image)

    def shortfall(self, memory: int | None = None) -> str | None:
        """What to tell the user if the longest episode may not fit. `memory` is how many glimpses it keeps."""
        return None
