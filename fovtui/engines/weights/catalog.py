"""The models known by name, and the settings that each wants."""

import tomllib
from dataclasses import dataclass
from functools import cache
from typing import Literal

from fovtui.engines import machine
from fovtui.files import bundled

_BESIDE_WEIGHTS_GB = 1.2  # what benchmarks/footprint.py finds at the size of Qwen3-VL-2B


@dataclass(frozen=True)
class KnownModel:
    name: str
    summary: str
    repository: str
    size_gb: float  # to download
    quantization: str = "Q4_K_M"
    projector: str = "F16"
    measured_gb: float | None = None  # of memory, with the real weights
    preference: int | None = None  # of the models that fit a machine, the lowest is recommended
    starter: bool = False  # published as safetensors, and packed here
    guided: bool = False  # too small to point, so the app guides it
    thinking: bool = False
    thinking_budget: int = 0
    coordinates: Literal["0-1", "0-1000", "0-1-yx", "0-1000-yx"] = "0-1"

    @property
    def memory_gb(self) -> float:
        """Through an episode of five glimpses."""
        return self.measured_gb or self.size_gb + _BESIDE_WEIGHTS_GB

    @property
    def fits(self) -> bool:
        """Whether this machine's main memory has room for it."""
        return self.memory_gb * 1e9 <= machine.usable_memory()


@cache
def entries() -> tuple[KnownModel, ...]:
    listing = tomllib.loads((bundled("models") / "catalog.toml").read_text(encoding="utf-8"))
    return tuple(KnownModel(**model) for model in listing["model"])


def recommended() -> KnownModel | None:
    """For prompted search on this machine."""
    fitting = {known.preference: known for known in entries() if known.preference and known.fits}
    return fitting[min(fitting)] if fitting else None


def entry(name: str) -> KnownModel | None:
    return next((known for known in entries() if known.name == name.strip().lower()), None)
