"""All that a model is given besides the glimpses, with nothing left to the catalog."""

from dataclasses import dataclass, fields
from typing import Any, Self

from fovtui.engines.base import Message, Request
from fovtui.engines.weights.catalog import KnownModel
from fovtui.options import THINKING_BUDGET, GroupOptions, ModelOptions
from fovtui.searchers.prompted.coordinates import Coordinates
from fovtui.searchers.prompted.prompts import Prompts

# Studies of format 1 hashed these whatever their value. Never add to them.
_SAMPLING = "temperature", "top_p", "top_k", "min_p"
_ALWAYS_RECORDED = *_SAMPLING, "max_tokens", "thinking", "memory", "grammar", "glimpse_size"


@dataclass(frozen=True, kw_only=True)
class Settings(GroupOptions):
    wording: Prompts = Prompts()  # noqa: RUF009
    coordinates: Coordinates = Coordinates()  # noqa: RUF009
    thinking: int = 0  # the budget in tokens; 0 is off
    top_p: float = Request.top_p
    top_k: int = Request.top_k
    min_p: float = Request.min_p

    def __post_init__(self) -> None:
        """They were checked as options."""

    @classmethod
    def of(cls, options: ModelOptions, wording: Prompts, entry: KnownModel | None = None) -> Self:
        thinks = options.thinking
        if thinks is None:
            thinks = bool(options.thinking_budget or (entry and entry.thinking))
        budget = options.thinking_budget or (entry and entry.thinking_budget) or THINKING_BUDGET
        coordinates = options.coordinates or (entry.coordinates if entry else "0-1")
        return cls(
            wording=wording,
            coordinates=Coordinates.named(coordinates, options.glimpse_size),
            thinking=budget if thinks else 0,
            **{field.name: getattr(options, field.name) for field in fields(GroupOptions)},
        )

    @property
    def prompts(self) -> Prompts:
        return self.wording.asking_in(self.coordinates)

    def recorded(self) -> dict[str, Any]:
        """The settings that define a group, as flat JSON in which equal values are spelled alike."""
        recorded = {"coordinates": str(self.coordinates)} | {name: getattr(self, name) for name in _ALWAYS_RECORDED}
        for field in fields(self):
            value = getattr(self, field.name)
            if field.name not in ("wording", "coordinates") and value != field.default:
                recorded[field.name] = value
            if field.name in recorded and isinstance(field.default, float):
                recorded[field.name] = value + 0.0  # 1 becomes 1.0, and -0.0 becomes 0.0
        return recorded | {"prompt": str(self.prompts)}

    def request(self, messages: tuple[Message, ...], seed: int, grammar: str | None = None) -> Request:
        sampling = {name: getattr(self, name) for name in _SAMPLING}
        return Request(
            messages, seed, max_tokens=self.max_tokens, thinking_budget=self.thinking, grammar=grammar, **sampling
        )
